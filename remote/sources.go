package remote

import "embed"

// Sources is the tree below this directory, from which the agent is built for
// other platforms.
//
//go:embed measure self testbed
var Sources embed.FS

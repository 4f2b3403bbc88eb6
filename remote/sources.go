package remote

import "embed"

// Sources is the Go code of the packages below this one, from which the agent
// is built for other platforms. Patterns cannot exclude, so these spell out ways
// for a name not to end in _test.go. A test checks that the agent lacks nothing.
//
//go:embed */*[^t].go */*[^s]t.go */*[^e]st.go */*[^_]????.go
//go:embed */*/*[^t].go */*/*[^_]????.go
var Sources embed.FS

// Package deploy starts the agent on a host. Begin with [Agents.Start] or [Local].
package deploy

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"runexp/remote/sshconn"
)

// ErrNoRoot means that the login cannot become root without a password.
var ErrNoRoot = errors.New("cannot become root")

// Agents finds an agent for each platform. Use it by pointer; it is safe in parallel.
type Agents struct {
	Sources fs.FS        // the tree below remote/
	Log     func(string) // told of each step, if not nil
}

// Start runs the agent at the far end of c and returns its standard streams.
func (a *Agents) Start(context.Context, *sshconn.Conn, bool) (io.ReadWriteCloser, error) {
	return nil, errors.ErrUnsupported
}

// Local runs the agent on this machine.
func Local(context.Context, bool) (io.ReadWriteCloser, error) { return nil, errors.ErrUnsupported }

// Package sshconn connects wherever the ssh command does. Begin with [Dialer.Dial].
package sshconn

import (
	"context"
	"errors"
	"net/netip"
)

// ErrRefused marks a refused host key or login, which trying again cannot mend.
var ErrRefused = errors.New("refused")

// Dialer makes connections. Use it by pointer; it is safe in parallel.
type Dialer struct {
	Config   string       // an ssh_config to use in place of the user's
	Terminal bool         // whether questions may be put on /dev/tty
	Log      func(string) // told of each step, if not nil
}

// Conn is a connection that has logged in.
type Conn struct{}

// Dial connects to anything that ssh accepts as a destination.
func (d *Dialer) Dial(context.Context, string) (*Conn, error) { return nil, errors.ErrUnsupported }

// Address is the address that was dialled. It is invalid behind a proxy.
func (c *Conn) Address() netip.Addr { return netip.Addr{} }

// Secrets lists the host names, addresses, user names and key paths in use.
func (c *Conn) Secrets() []string { return nil }

// Close ends the connection.
func (c *Conn) Close() error { return nil }

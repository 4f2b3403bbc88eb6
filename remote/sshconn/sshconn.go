// Package sshconn connects wherever the ssh command does. Begin with [Dialer.Dial].
//
// The ssh command only reads the configuration; the protocol is x/crypto's.
package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// ErrRefused marks a refused destination, host key or login, which trying
// again cannot mend.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Dialer makes connections. It remembers what the user answered, so that a
// reconnection asks nothing. Use it by pointer; it is safe in parallel.
type Dialer struct {
	Config   string       // an ssh_config to use in place of the user's
	Terminal bool         // whether questions may be put on /dev/tty
	Log      func(string) // told of each step, if not nil

	mu     sync.Mutex // held throughout a question, so that they come one at a time
	memory memory
}

// memory is what a Dialer has been told.
type memory struct {
	hostKeys   map[string]ssh.PublicKey // by host and port
	signers    map[string]ssh.Signer    // unlocked keys, by file
	answers    map[string]string        // by login and question
	unattended bool                     // a question went unanswered
}

// Conn is a connection that has logged in.
type Conn struct {
	client  *ssh.Client
	address netip.Addr
	secrets []string
	jumps   int
	closers []io.Closer // nearest first, so that closing never waits on the network
}

// Dial connects to anything that ssh accepts as a destination. The context
// governs only the attempt, not the connection.
func (d *Dialer) Dial(ctx context.Context, dest string) (*Conn, error) {
	c := &Conn{}
	if err := d.connect(ctx, c, dest); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// attempt is one try at logging in to one host, be it the last or a jump host.
type attempt struct {
	*Dialer
	*config
	ctx      context.Context
	watchdog *time.Timer       // cancels ctx; stopped while the user is being asked
	tried    map[string]string // answers already given to this server
	hints    []string          // why some way of logging in was not open
}

// connect leaves c logged in to dest, through whatever its configuration puts between.
func (d *Dialer) connect(ctx context.Context, c *Conn, dest string, options ...string) error {
	cfg, err := resolve(ctx, d.Config, dest, options)
	if err != nil {
		return err
	}
	c.secrets = append(c.secrets, cfg.secrets()...)
	if cfg.get("proxyjump") != "" {
		if err := d.jump(ctx, c, cfg); err != nil {
			return err
		}
	}
	if d.Log != nil {
		d.Log("connecting to " + cfg.login() + " port " + cfg.get("port"))
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{Dialer: d, config: cfg, ctx: ctx, tried: map[string]string{}}
	a.watchdog = time.AfterFunc(cfg.timeout(), func() {
		cancel(fmt.Errorf("%s does not answer: timed out", cfg.endpoint()))
	})
	defer a.watchdog.Stop()

	transport, err := a.open(c)
	if err == nil {
		c.closers = append(c.closers, transport)
		nearest := c.closers[0]
		stop := context.AfterFunc(ctx, func() { _ = nearest.Close() })
		defer stop()
		c.client, err = a.handshake(transport)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (a *attempt) handshake(transport net.Conn) (*ssh.Client, error) {
	trust, err := a.loadTrust()
	if err != nil {
		return nil, err
	}
	conn, channels, requests, err := ssh.NewClientConn(transport, a.endpoint(), &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: a.list("ciphers"), KeyExchanges: a.list("kexalgorithms"), MACs: a.list("macs")},
		User:              a.get("user"),
		Auth:              a.methods(),
		HostKeyCallback:   trust.check,
		HostKeyAlgorithms: trust.algorithms(),
	})
	if err != nil {
		return nil, a.explain(err)
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// explain rewords a failed handshake. x/crypto tells a refused login by its text alone.
func (a *attempt) explain(err error) error {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return refuse("%s: %w", a.endpoint(), err)
	}
	switch text := err.Error(); {
	case strings.Contains(text, "Too many authentication failures"):
		return a.refused("too many keys or passwords were tried, so name the right key with IdentityFile and IdentitiesOnly")
	case strings.Contains(text, "unable to authenticate"):
		return a.refused()
	}
	return fmt.Errorf("%s: %w", a.endpoint(), err)
}

// NewSession opens a session. It blocks on a dead link until the connection is closed.
func (c *Conn) NewSession() (*ssh.Session, error) { return c.client.NewSession() }

// Address is the address that was dialled. It is invalid behind a proxy.
func (c *Conn) Address() netip.Addr { return c.address }

// Secrets lists the host names, addresses, user names and key paths in use, for
// scrubbing from errors.
func (c *Conn) Secrets() []string {
	return slices.DeleteFunc(slices.Clone(c.secrets), func(s string) bool { return s == "" })
}

// Close ends the connection and everything that waits on it. It may be called twice.
func (c *Conn) Close() error {
	for _, closer := range c.closers {
		_ = closer.Close() // once the nearest has closed, the rest can only complain of that
	}
	return nil
}

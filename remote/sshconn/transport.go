package sshconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"runexp/remote/tail"
)

const maxJumps = 16

// jump leaves c logged in to the last of cfg's jump hosts.
func (d *Dialer) jump(ctx context.Context, c *Conn, cfg *config) error {
	if c.jumps++; c.jumps > maxJumps {
		return refuse("ProxyJump goes round in a circle")
	}
	hops := strings.Split(cfg.tokens.Replace(cfg.get("proxyjump")), ",")
	earlier, last := hops[:len(hops)-1], hops[len(hops)-1]
	hop, err := url.Parse("ssh://" + strings.TrimPrefix(last, "ssh://"))
	if err != nil {
		return refuse("ProxyJump: %w", err)
	}
	var options []string
	for flag, value := range map[string]string{"-J": strings.Join(earlier, ","), "-l": hop.User.Username(), "-p": hop.Port()} {
		if value != "" {
			options = append(options, flag, value)
		}
	}
	return d.connect(ctx, c, hop.Hostname(), options...)
}

// open makes the byte stream that SSH will run over.
func (a *attempt) open(c *Conn) (net.Conn, error) {
	if c.client != nil {
		c.address = netip.Addr{}
		conn, err := c.client.DialContext(a.ctx, "tcp", a.endpoint())
		if err != nil {
			return nil, fmt.Errorf("the jump host cannot reach %s: %w", a.endpoint(), err)
		}
		return conn, nil
	}
	if command := a.get("proxycommand"); command != "" {
		return a.startProxy(a.tokens.Replace(command))
	}

	host := a.get("hostname")
	if _, err := netip.ParseAddr(host); err != nil && strings.Contains(host, ":") {
		return nil, refuse("%q is not a host: write ssh://HOST:PORT for a port, and an IPv6 address without brackets", host)
	}
	dialer := net.Dialer{Control: a.markLowDelay} // TCP_NODELAY is Go's default
	network := "tcp" + map[string]string{"inet": "4", "inet6": "6"}[a.get("addressfamily")]
	if bind := a.get("bindaddress"); bind != "" {
		local, err := net.ResolveTCPAddr(network, net.JoinHostPort(bind, "0"))
		if err != nil {
			return nil, refuse("BindAddress: %w", err)
		}
		dialer.LocalAddr = local
	}
	conn, err := dialer.DialContext(a.ctx, network, a.endpoint())
	if op, ok := errors.AsType[*net.OpError](err); ok {
		// The rest of the text would give away the address behind the name.
		return nil, fmt.Errorf("cannot connect to %s: %w", a.endpoint(), op.Err)
	} else if err != nil {
		return nil, err
	}
	c.address = conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	c.secrets = append(c.secrets, c.address.String(), conn.LocalAddr().(*net.TCPAddr).IP.String())
	return conn, nil
}

// markLowDelay lets heartbeats pass test traffic in queues that honour the mark.
// People turn it off with IPQoS where a router drops marked packets.
func (a *attempt) markLowDelay(network, _ string, raw syscall.RawConn) error {
	const lowDelay = 0x10
	if interactive, _, _ := strings.Cut(a.get("ipqos"), " "); slices.Contains([]string{"none", "cs0", "throughput"}, interactive) {
		return nil
	}
	level, option := syscall.IPPROTO_IP, syscall.IP_TOS
	if network == "tcp6" {
		level, option = syscall.IPPROTO_IPV6, syscall.IPV6_TCLASS
	}
	return raw.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), level, option, lowDelay) // the connection works unmarked
	})
}

// proxy is a connection through a ProxyCommand's standard streams.
type proxy struct {
	net.Conn
	kill   func()
	stderr tail.Buffer
}

func (a *attempt) startProxy(command string) (net.Conn, error) {
	// Ctrl-C must not end the proxy, since hosts are restored through it. So it
	// is detached from the terminal, unless it is ssh itself, which may have a
	// question to ask there and leaves an ignored signal ignored.
	program, _, _ := strings.Cut(command, " ")
	attached := a.interactive() && filepath.Base(program) == "ssh"
	cmd := exec.Command("/bin/sh", "-c", `trap '' INT; exec "$0" -c "exec $1"`, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !attached}
	if attached {
		a.watchdog.Reset(patience)
	}

	near, far := net.Pipe()
	p := &proxy{Conn: near}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = far, &p.stderr, time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	p.kill = func() {
		_ = stdin.Close()
		_ = cmd.Process.Signal(syscall.SIGHUP)
	}
	go func() { _, _ = io.Copy(stdin, far) }()
	go func() {
		_ = cmd.Wait()
		_ = far.Close()
	}()
	return p, nil
}

func (p *proxy) Read(b []byte) (int, error) {
	n, err := p.Conn.Read(b)
	return n, p.explain(err)
}

func (p *proxy) Write(b []byte) (int, error) {
	n, err := p.Conn.Write(b)
	return n, p.explain(err)
}

func (p *proxy) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the ProxyCommand ended: %s", cmp.Or(p.stderr.String(), "no reason given"))
}

func (p *proxy) Close() error {
	p.kill()
	return p.Conn.Close()
}

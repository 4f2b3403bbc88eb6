package sshconn

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultTimeout bounds a connection and its login, unless ConnectTimeout is set.
const defaultTimeout = 30 * time.Second

// config is what ssh would use for a destination.
type config struct {
	values map[string][]string // by lower-case keyword
	home   string
	tokens *strings.Replacer
}

// unsafeDest matches what ssh would take for an option, or a ProxyCommand for shell syntax.
var unsafeDest = regexp.MustCompile("^$|(^|@)-|[[:space:][:cntrl:]'\"`$;&<>|(){}]")

// resolve asks ssh about a destination.
func resolve(ctx context.Context, file, dest string, options []string) (*config, error) {
	if unsafeDest.MatchString(dest) {
		return nil, refuse("%q is not an SSH destination; write [USER@]HOST or ssh://[USER@]HOST[:PORT], and put options in ssh_config", dest)
	}
	args := append([]string{"-G", "-T"}, options...)
	if file != "" {
		args = append(args, "-F", file)
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", dest)...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("ssh -G %s: %w", dest, context.Cause(ctx))
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, refuse("ssh -G %s: %s", dest, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return nil, refuse("OpenSSH's client is needed to read its configuration: %w", err)
	}

	c := &config{values: map[string][]string{}}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value == "none" {
			value = ""
		}
		c.values[keyword] = append(c.values[keyword], value)
	}
	return c, c.defineTokens(dest)
}

// defineTokens follows the TOKENS section of ssh_config(5).
func (c *config) defineTokens(dest string) error {
	me, err := user.Current()
	if err != nil {
		return refusal{err}
	}
	local, err := os.Hostname()
	if err != nil {
		return err
	}
	short, _, _ := strings.Cut(local, ".")
	typed := cmp.Or(c.get("host"), dest[strings.LastIndex(dest, "@")+1:]) // older versions print no host
	host, port, login, jump := c.get("hostname"), c.get("port"), c.get("user"), c.get("proxyjump")
	c.home = me.HomeDir
	c.tokens = strings.NewReplacer("%%", "%", "%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+host+port+login+jump))),
		"%d", me.HomeDir, "%h", host, "%i", me.Uid, "%j", jump, "%k", cmp.Or(c.get("hostkeyalias"), typed),
		"%L", short, "%l", local, "%n", typed, "%p", port, "%r", login, "%u", me.Username)
	return nil
}

// get returns a keyword's value, which is empty if it is unset or "none".
func (c *config) get(keyword string) string { return cmp.Or(c.values[keyword]...) }

func (c *config) enabled(keyword string) bool {
	return !slices.Contains([]string{"no", "false"}, c.get(keyword))
}

func (c *config) number(keyword string) int {
	n, _ := strconv.Atoi(c.get(keyword)) // ssh has checked it, and unset is 0
	return n
}

func (c *config) list(keyword string) []string {
	return strings.FieldsFunc(c.get(keyword), func(r rune) bool { return r == ',' })
}

// path expands what ssh -G leaves in a file's name.
func (c *config) path(name string) string {
	name = os.ExpandEnv(c.tokens.Replace(name))
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return c.home + "/" + rest
	}
	return name
}

// nextPath finds where one path ends on a line of several, which ssh -G does not quote.
var nextPath = regexp.MustCompile(` ([/~.])`)

// paths lists the files that a keyword names.
func (c *config) paths(keyword string) []string {
	var paths []string
	for _, line := range c.values[keyword] {
		for name := range strings.Lines(nextPath.ReplaceAllString(line, "\n$1")) {
			paths = append(paths, c.path(strings.TrimSpace(name)))
		}
	}
	return paths
}

func (c *config) endpoint() string { return net.JoinHostPort(c.get("hostname"), c.get("port")) }
func (c *config) login() string    { return c.get("user") + "@" + c.get("hostname") }

func (c *config) timeout() time.Duration {
	return cmp.Or(time.Duration(c.number("connecttimeout"))*time.Second, defaultTimeout)
}

func (c *config) secrets() []string {
	return slices.Concat(
		[]string{c.tokens.Replace("%n"), c.get("hostname"), c.get("hostkeyalias"), c.get("user"), c.get("bindaddress")},
		c.paths("identityfile"), c.paths("certificatefile"), c.paths("userknownhostsfile"))
}

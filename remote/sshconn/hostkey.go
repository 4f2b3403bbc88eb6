package sshconn

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// trust decides whether a server's key is the one that the user knows.
type trust struct {
	*attempt
	db   *knownhosts.HostKeyDB
	name string // host:port, as known_hosts has it
	bare string // the same on port 22, whose entries ssh also accepts
}

func (a *attempt) loadTrust() (*trust, error) {
	// Like ssh, pass over a file that is missing or holds nothing usable.
	files := slices.DeleteFunc(append(a.paths("userknownhostsfile"), a.paths("globalknownhostsfile")...), func(file string) bool {
		_, err := xknownhosts.New(file)
		return err != nil
	})
	db, err := knownhosts.NewDB(files...)
	t := &trust{attempt: a, db: db, name: a.endpoint(), bare: net.JoinHostPort(a.get("hostname"), "22")}
	if alias := a.get("hostkeyalias"); alias != "" {
		t.name = net.JoinHostPort(alias, "22")
		t.bare = t.name
	}
	return t, err
}

// algorithms puts the types of key that are on record first, so that a host
// known by one of its keys presents that one.
func (t *trust) algorithms() []string {
	known := t.db.HostKeyAlgorithms(t.name)
	if len(known) == 0 {
		known = t.db.HostKeyAlgorithms(t.bare)
	}
	rank := func(algorithm string) int {
		// An authority may certify a key of any type.
		if slices.Contains(known, algorithm) || isCert(algorithm) && slices.ContainsFunc(known, isCert) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(t.list("hostkeyalgorithms")), func(a, b string) int { return rank(a) - rank(b) })
}

func isCert(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }

func (t *trust) lookup(name string, key ssh.PublicKey) error {
	return t.db.HostKeyCallback()(name, &net.TCPAddr{}, key)
}

func (t *trust) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	host := knownhosts.Normalize(t.name)
	plain, vouching := key, key
	if cert, ok := key.(*ssh.Certificate); ok {
		plain, vouching = cert.Key, cert.SignatureKey
	}
	for _, k := range []ssh.PublicKey{key, plain, vouching} {
		if _, marked := errors.AsType[*xknownhosts.RevokedError](t.lookup(t.name, k)); marked || t.listedAsRevoked(k) {
			return refuse("the host key of %s has been revoked", host)
		}
	}
	if t.lookup(t.name, key) == nil || t.lookup(t.name, plain) == nil {
		return nil
	}
	if slices.ContainsFunc(t.db.HostKeys(t.name), func(k knownhosts.PublicKey) bool { return !k.Cert }) {
		return changed(host, plain)
	}
	if t.lookup(t.bare, key) == nil || t.lookup(t.bare, plain) == nil {
		return nil
	}
	return t.admit(host, plain)
}

func changed(host string, key ssh.PublicKey) error {
	return refuse("the host key of %s has changed to %s, so this may be another machine; if it was reinstalled, run: ssh-keygen -R '%[1]s'",
		host, ssh.FingerprintSHA256(key))
}

// listedAsRevoked consults RevokedHostKeys. As for ssh, a list that cannot be read revokes every key.
func (t *trust) listedAsRevoked(key ssh.PublicKey) bool {
	if t.get("revokedhostkeys") == "" {
		return false
	}
	file := t.path(t.get("revokedhostkeys"))
	list, err := os.ReadFile(file)
	if bytes.HasPrefix(list, []byte("SSHKRL")) {
		query := exec.CommandContext(t.ctx, "ssh-keygen", "-Q", "-f", file, "/dev/stdin")
		query.Stdin = bytes.NewReader(ssh.MarshalAuthorizedKey(key))
		return query.Run() != nil
	}
	return err != nil || strings.Contains(string(list), base64.StdEncoding.EncodeToString(key.Marshal()))
}

// admit decides on a key that is not on record.
func (t *trust) admit(host string, key ssh.PublicKey) error {
	defer t.takeTurn()()
	if earlier, ok := t.memory.hostKeys[host]; ok {
		if !sameKey(earlier, key) {
			return changed(host, key)
		}
		return nil
	}
	fingerprint := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch policy := t.get("stricthostkeychecking"); {
	case policy == "accept-new" || !t.enabled("stricthostkeychecking"):
	case policy == "ask" && t.interactive():
		answer, err := t.ask(fmt.Sprintf("The host key of %s is not known. It is\n  %s\nTrust it (yes/no)? ", host, fingerprint), true)
		if err != nil {
			return err
		}
		if answer = strings.TrimSpace(answer); !strings.EqualFold(answer, "yes") && answer != ssh.FingerprintSHA256(key) {
			return refuse("the host key of %s was not accepted", host)
		}
	default:
		return refuse("the host key of %s is not known (%s); connect once with ssh to check and record it", host, fingerprint)
	}
	t.memory.hostKeys[host] = key
	if err := t.record(host, key); err != nil && t.Log != nil {
		t.Log("the host key is trusted only for now: " + err.Error())
	}
	return nil
}

func (t *trust) record(host string, key ssh.PublicKey) error {
	files := t.paths("userknownhostsfile")
	if len(files) == 0 {
		return nil
	}
	if t.enabled("hashknownhosts") {
		host = xknownhosts.HashHostname(host)
	}
	line := host + " " + string(ssh.MarshalAuthorizedKey(key))
	if text, _ := os.ReadFile(files[0]); len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(files[0]), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(files[0], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

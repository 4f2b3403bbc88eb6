package sshconn

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// publicKeys logs in with the agent's keys and the key files. A key that cannot
// even be offered without its passphrase waits until the others have failed.
func (a *attempt) publicKeys() ssh.AuthMethod {
	var opaque []string
	first := true
	return ssh.RetryableAuthMethod(ssh.PublicKeysCallback(func() (signers []ssh.Signer, _ error) {
		if first {
			first = false
			signers, opaque = a.keys()
			return a.certify(signers), nil
		}
		for _, file := range opaque {
			if signer, err := a.unlock(file); err == nil {
				signers = append(signers, signer)
			}
		}
		return a.certify(signers), nil
	}), 2)
}

// keys orders the keys as ssh does, which matters because a server allows few
// tries: those named in the configuration and held by the agent, the agent's
// others, and then the other files.
func (a *attempt) keys() (signers []ssh.Signer, opaque []string) {
	held := a.agentKeys()
	var files []ssh.Signer
	for _, file := range a.paths("identityfile") {
		signer, err := readPrivate(file, nil)
		locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
		public := cmp.Or(readPublic(file), readPublic(file+".pub"))
		if err == nil {
			public = signer.PublicKey()
		} else if isLocked && locked.PublicKey != nil {
			public = locked.PublicKey
		}
		other := func(s ssh.Signer) bool { return public == nil || !sameKey(plainKey(s.PublicKey()), plainKey(public)) }
		same := slices.DeleteFunc(slices.Clone(held), other)
		held = slices.DeleteFunc(held, func(s ssh.Signer) bool { return !other(s) })

		switch {
		case len(same) > 0:
			signers = append(signers, same...)
		case err == nil:
			files = append(files, signer)
		case isLocked && !a.interactive():
			a.hint("%s needs a passphrase, so add it to the agent with ssh-add", file)
		case isLocked && public == nil:
			opaque = append(opaque, file)
		case isLocked:
			files = append(files, lockedKey{a, file, public})
		case !errors.Is(err, fs.ErrNotExist):
			a.hint("%s cannot be used (%v), so add it to the agent with ssh-add", file, err)
		}
	}
	if a.enabled("identitiesonly") {
		held = nil
	}
	return slices.Concat(signers, held, files), opaque
}

// agentKeys asks ssh-agent, which stays connected as long as the attempt lasts.
func (a *attempt) agentKeys() []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if _, set := a.values["identityagent"]; set && a.get("identityagent") != "SSH_AUTH_SOCK" {
		socket = a.path(a.get("identityagent"))
	}
	if socket == "" {
		return nil
	}
	var signers []ssh.Signer
	conn, err := new(net.Dialer).DialContext(a.ctx, "unix", socket)
	if err == nil {
		context.AfterFunc(a.ctx, func() { _ = conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		a.hint("ssh-agent does not answer")
	}
	return signers
}

// certify adds the certificates that belong to the keys. They go first.
func (a *attempt) certify(signers []ssh.Signer) []ssh.Signer {
	files := a.paths("certificatefile")
	for _, file := range a.paths("identityfile") {
		files = append(files, strings.TrimSuffix(file, ".pub")+"-cert.pub")
	}
	var certified []ssh.Signer
	for _, file := range files {
		cert, ok := readPublic(file).(*ssh.Certificate)
		if !ok || slices.ContainsFunc(signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), cert) }) {
			continue
		}
		for _, signer := range signers {
			if signer, err := ssh.NewCertSigner(cert, signer); err == nil {
				certified = append(certified, signer)
			}
		}
	}
	return append(certified, signers...)
}

// lockedKey asks for its passphrase only once a server has shown interest in it.
type lockedKey struct {
	attempt *attempt
	file    string
	public  ssh.PublicKey
}

func (k lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k lockedKey) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(rand, data, "")
}

func (k lockedKey) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := k.attempt.unlock(k.file)
	if err != nil {
		return nil, err
	}
	return signer.(ssh.AlgorithmSigner).SignWithAlgorithm(rand, data, algorithm)
}

func (a *attempt) unlock(file string) (ssh.Signer, error) {
	defer a.takeTurn()()
	if signer, ok := a.memory.signers[file]; ok {
		return signer, nil
	}
	for range a.number("numberofpasswordprompts") {
		passphrase, err := a.ask("Passphrase for "+file+": ", false)
		if err != nil || passphrase == "" {
			break
		}
		signer, err := readPrivate(file, []byte(passphrase))
		if err == nil {
			a.memory.signers[file] = signer
			return signer, nil
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			a.hint("%s cannot be used (%v), so add it to the agent with ssh-add", file, err)
			break
		}
	}
	a.hint("%s was not unlocked", file)
	return nil, a.refused()
}

func readPrivate(file string, passphrase []byte) (ssh.Signer, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if passphrase == nil {
		return ssh.ParsePrivateKey(pem)
	}
	return ssh.ParsePrivateKeyWithPassphrase(pem, passphrase)
}

// readPublic returns nil unless the file holds a public key or a certificate.
func readPublic(file string) ssh.PublicKey {
	text, _ := os.ReadFile(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

// plainKey is a key less any certificate round it. The agent's keys come unparsed.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	if cert, ok := parsed.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

package sshconn

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
)

// patience is how long a question waits. It is as long as sshd waits for a login.
const patience = 2 * time.Minute

func (a *attempt) interactive() bool { return a.Terminal && !a.enabled("batchmode") }

// takeTurn gives this attempt the terminal and the Dialer's memory until the
// function returned is called. That time does not count against the server.
func (a *attempt) takeTurn() (done func()) {
	a.watchdog.Stop()
	a.mu.Lock()
	if a.memory.answers == nil {
		a.memory = memory{hostKeys: map[string]ssh.PublicKey{}, signers: map[string]ssh.Signer{}, answers: map[string]string{}}
	}
	return func() {
		a.mu.Unlock()
		a.watchdog.Reset(a.timeout())
	}
}

// ask puts a question on the terminal. The caller has taken its turn.
func (a *attempt) ask(question string, echo bool) (string, error) {
	unanswered := refuse("there was no answer on the terminal")
	if a.memory.unattended || a.ctx.Err() != nil {
		return "", unanswered
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", refusal{err}
	}
	fd := int(tty.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		_ = tty.Close()
		return "", refusal{err}
	}
	fmt.Fprint(tty, printable(question))

	answered := make(chan string, 1)
	go func() {
		defer close(answered)
		if echo {
			if line, err := bufio.NewReader(tty).ReadString('\n'); err == nil {
				answered <- strings.TrimSuffix(line, "\n")
			}
		} else if line, err := term.ReadPassword(fd); err == nil {
			fmt.Fprintln(tty)
			answered <- string(line)
		}
	}()
	ctx, cancel := context.WithTimeout(a.ctx, patience)
	defer cancel()
	select {
	case answer, ok := <-answered:
		_ = tty.Close()
		if ok {
			return answer, nil
		}
	case <-ctx.Done():
		// A read from a terminal cannot be called off everywhere. This one stays,
		// and would take the next answer, so nothing more is asked.
		a.memory.unattended = true
		_ = term.Restore(fd, state)
		fmt.Fprintln(tty)
	}
	return "", unanswered
}

// printable keeps a server's words from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}

package sshconn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// methods lists the ways to log in, in the order that ssh would try them.
func (a *attempt) methods() []ssh.AuthMethod {
	order := a.list("preferredauthentications")
	if len(order) == 0 {
		order = []string{"publickey", "keyboard-interactive", "password"}
	}
	tries := a.number("numberofpasswordprompts")
	var methods []ssh.AuthMethod
	for _, name := range order {
		switch {
		case name == "publickey" && a.enabled("pubkeyauthentication"):
			methods = append(methods, a.publicKeys())
		case tries == 0:
		case name == "keyboard-interactive" && a.enabled("kbdinteractiveauthentication"):
			methods = append(methods, ssh.RetryableAuthMethod(ssh.KeyboardInteractive(a.challenge), tries))
		case name == "password" && a.enabled("passwordauthentication"):
			password := func() (string, error) { return a.answer(fmt.Sprintf("%s's password: ", a.login()), false) }
			methods = append(methods, ssh.RetryableAuthMethod(ssh.PasswordCallback(password), tries))
		}
	}
	return methods
}

func (a *attempt) challenge(name, instruction string, questions []string, echos []bool) ([]string, error) {
	preamble := strings.TrimLeft(name+"\n"+instruction+"\n", "\n")
	answers := make([]string, len(questions))
	for i, question := range questions {
		var err error
		if answers[i], err = a.answer(fmt.Sprintf("%s(%s) %s", preamble, a.login(), question), echos[i]); err != nil {
			return nil, err
		}
		preamble = ""
	}
	return answers, nil
}

// answer replies to a server's question: from memory, unless that answer has
// just failed, and otherwise by asking the user.
func (a *attempt) answer(question string, echo bool) (string, error) {
	if !a.interactive() {
		return "", a.refused("a password can only be asked for on a terminal, so set up a key with ssh-copy-id")
	}
	defer a.takeTurn()()
	key := a.endpoint() + " " + question
	answer, known := a.memory.answers[key]
	if failed, tried := a.tried[key]; !known || tried && failed == answer {
		var err error
		if answer, err = a.ask(question, echo); err != nil {
			return "", err
		}
	}
	a.memory.answers[key], a.tried[key] = answer, answer
	return answer, nil
}

// hint notes why some way of logging in is closed, in case none proves open.
func (a *attempt) hint(format string, args ...any) {
	if hint := fmt.Sprintf(format, args...); !slices.Contains(a.hints, hint) {
		a.hints = append(a.hints, hint)
	}
}

// refused is the error for a login that failed, with all the hints.
func (a *attempt) refused(hints ...string) error {
	mend := cmp.Or(strings.Join(slices.Concat(a.hints, hints), "; "), "`ssh -v` to the same destination shows what is tried")
	return refuse("the login as %s was refused; %s", a.login(), mend)
}

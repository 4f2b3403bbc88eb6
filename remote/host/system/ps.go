package system

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// PS gives a [System] without /proc its Birth and Members, from ps(1).
type PS struct{}

// Birth is the process's starting time.
func (PS) Birth(pid int) (string, error) {
	out, err := ps("-o", "lstart=", "-p", strconv.Itoa(pid))
	return strings.TrimSpace(out), err
}

// Members lists the living processes of a process group.
func (PS) Members(group int) ([]Process, error) {
	out, err := ps("-A", "-o", "pid=", "-o", "pgid=", "-o", "ruid=", "-o", "state=")
	var members []Process
	for line := range strings.Lines(out) {
		var (
			p     Process
			in    int
			state string
		)
		if _, err := fmt.Sscan(line, &p.PID, &in, &p.UID, &state); err == nil && in == group && state[0] != 'Z' {
			members = append(members, p)
		}
	}
	return members, err
}

func ps(args ...string) (string, error) {
	cmd := exec.Command("/bin/ps", args...)
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("ps: %w", err)
	}
	return string(out), nil
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestResumeASpecFromAPipe(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	counting(d, fmt.Sprintf("test -e '%s' || exit 7", d.path("mended")), "repeats: 1")
	cmd := d.command("/dev/stdin", "--out", "out")
	cmd.Stdin = strings.NewReader(d.read("x.yaml"))
	d.exec(1, cmd)
	d.write("mended", "")
	d.run(0, "resume", "out")
}

func TestResumeAReproductionThatMovedToTheLab(t *testing.T) {
	t.Parallel()
	needLab(t)
	useLocal(t)
	d := newDesk(t)
	d.write("x.yaml", fmt.Sprintf("hosts: {client: {ssh: local}, server: }\nrepeats: 1\ntests: {t: {type: command, run: test -e %s}}", d.path("mended")))
	d.run(1, "x.yaml", "--out", "theirs", "--host", "server=local")
	d.run(1, "reproduce", "theirs", "--yes", "--out", "ours").says("client runs in the lab", "runexp resume ours")
	d.write("mended", "")
	d.run(0, "resume", "ours")
}

func TestInterruptTellsOfAFailedTeardown(t *testing.T) {
	t.Parallel()
	needLab(t)
	d := newDesk(t)
	d.write("x.yaml", fmt.Sprintf("hosts: {client: {teardown: echo stuck; false}}\ntests: {t: {type: command, run: echo > %s; sleep 600}}", d.path("fifo")))
	d.exec(0, exec.Command("mkfifo", d.path("fifo")))
	var stderr strings.Builder
	cmd := d.command("x.yaml", "--out", "out")
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	d.read("fifo") // the run has begun
	_ = cmd.Process.Signal(os.Interrupt)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !strings.Contains(stderr.String(), "client: teardown: exit status 1: stuck") {
		t.Errorf("%v, after:\n%s", cmd.ProcessState, &stderr)
	}
}

// Package skip lets a test stand down, aloud, when the machine lacks something
// that it needs. .ci/test lists these skips, and in CI turns them into failures.
package skip

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Without skips the test unless every program is on PATH. CI installs them.
func Without(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacking(t, program)
		}
	}
}

// UnlessRoot skips the test for an ordinary user.
func UnlessRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacking(t, "root")
	}
}

// Lacking skips the test for want of something that CI has.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("RUNEXP_TEST_STRICT") != "" {
		t.Fatalf("needs %s, and RUNEXP_TEST_STRICT forbids skipping", what)
	}
	Optional(t, what)
}

// Optional skips the test for want of something that even CI may lack.
func Optional(t testing.TB, what string) {
	t.Helper()
	if name := os.Getenv("RUNEXP_TEST_SKIPS"); name != "" {
		log, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = fmt.Fprintf(log, "%s: needs %s\n", t.Name(), what)
		_ = log.Close()
	}
	t.Skipf("needs %s", what)
}

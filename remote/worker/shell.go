package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"runexp/remote/testbed"
	"runexp/remote/wire"
)

// shell runs a setup or a teardown and returns the end of its output. What it
// leaves in the background goes on, and may go on printing, until the worker
// ends.
func shell(ctx context.Context, s testbed.Shell) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.ShellLimit)
	defer cancel()
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	var output tail
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&output, reader)
		close(drained)
	}()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", s.Text)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), s.Env...), writer, writer
	err = cmd.Run()
	_ = writer.Close()
	select {
	case <-drained:
	case <-time.After(20 * time.Millisecond):
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("not done within %v", wire.ShellLimit)
	}
	return output.bytes(), output.explain(err)
}

// tail keeps the last 64 KiB written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-64<<10):]
	return len(p), nil
}

func (t *tail) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.data)
}

// explain adds the last line of the output to err, if there is either.
func (t *tail) explain(err error) error {
	text := bytes.TrimSpace(t.bytes())
	if err == nil || len(text) == 0 {
		return err
	}
	return fmt.Errorf("%w: %.300s", err, text[bytes.LastIndexByte(text, '\n')+1:])
}

// makeScratch makes a folder in which a command's files can be run: a temporary
// one, or one in the user's home where that file system forbids programs.
func makeScratch() (string, error) {
	dir, err := os.MkdirTemp("", "runexp-")
	if err != nil {
		return "", err
	}
	probe := filepath.Join(dir, "probe")
	if err := os.WriteFile(probe, nil, 0o700); err != nil || unix.Access(probe, unix.X_OK) == nil {
		_ = os.Remove(probe)
		return dir, err
	}
	_ = os.RemoveAll(dir)
	return os.MkdirTemp(os.Getenv("HOME"), ".runexp-")
}

package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"runexp/remote/tail"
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
	output := tail.Buffer{Limit: 64 << 10}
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
	text := output.Bytes()
	return text, explain(err, text)
}

// explain adds the last line of the output to err, if there is either.
func explain(err error, output []byte) error {
	text := bytes.TrimSpace(output)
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

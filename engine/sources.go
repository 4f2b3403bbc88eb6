package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"runexp/engine/record"
	"runexp/remote/measure"
)

// maxFiles is the most that an experiment's commands may send along.
const maxFiles = 64 << 20

// readFiles reads every file that a command sends along, once, so that all runs
// get what the result folder records.
func (e *experiment) readFiles(dir string) error {
	e.files = map[string]measure.File{}
	room := int64(maxFiles)
	var problems []error
	for _, cell := range e.spec.Cells {
		for _, flow := range cell.Flows {
			if flow.Script == nil {
				continue
			}
			for _, name := range flow.Script.Files {
				if _, seen := e.files[name]; seen {
					continue
				}
				file, err := readFile(dir, name, room)
				if err != nil {
					problems = append(problems, fmt.Errorf("test %s: files: %w", cell.Test, err))
				}
				e.files[name] = file
				room -= int64(len(file.Data))
			}
		}
	}
	return errors.Join(problems...)
}

// readFile stays inside dir, so that a stranger's spec cannot send private
// files to a host through a link.
func readFile(dir, name string, room int64) (measure.File, error) {
	file, err := os.OpenInRoot(dir, filepath.FromSlash(name))
	if err != nil {
		return measure.File{}, fmt.Errorf("in %s: %w", dir, err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return measure.File{}, err
	}
	if info.Size() > room {
		return measure.File{}, fmt.Errorf("%s takes the files past their limit of %v in all", name, measure.Size(maxFiles))
	}
	data, err := io.ReadAll(file)
	return measure.File{Name: name, Data: data, Executable: info.Mode()&0o100 != 0}, err
}

// gitCommit finds the commit that holds a spec, if git tracks it.
func gitCommit(path string) *record.Git {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	git := func(args ...string) (string, error) {
		args = append([]string{"-C", filepath.Dir(path), "-c", "core.fsmonitor=false", "--literal-pathspecs"}, args...)
		out, err := exec.CommandContext(ctx, "git", args...).Output()
		return strings.TrimSpace(string(out)), err
	}
	if path == "" {
		return nil
	}
	committed, err := git("rev-parse", "HEAD", "HEAD:./"+filepath.Base(path))
	if err != nil {
		return nil
	}
	commit, blob, _ := strings.Cut(committed, "\n")
	present, _ := git("hash-object", "--", filepath.Base(path))
	return &record.Git{Commit: commit, Modified: present != blob}
}

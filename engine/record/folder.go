package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Folder is a result folder as read from disk.
type Folder struct {
	Dir      string
	Manifest Manifest
	Runs     []Run // the last attempt at each run, by ID
	Earlier  []Run // the attempts that those replaced, in the record's order

	whole int64 // the length of runs.jsonl without a torn last line
}

// ErrNoFolder marks a path that is not a result folder at all.
var ErrNoFolder = errors.New("not a result folder")

// Open reads the result folder at dir. A torn last line, which is what a crash
// leaves, is passed over; damage anywhere else is an error.
func Open(dir string) (*Folder, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, RunsFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	f := &Folder{Dir: dir, Manifest: manifest}
	place := map[int]int{}
	lines := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		var run Run
		if damage := json.Unmarshal(line, &run); damage != nil {
			if _, err := lines.Peek(1); errors.Is(err, io.EOF) {
				break
			}
			return nil, fmt.Errorf("%s:%d: damaged record: %w", file.Name(), number, damage)
		}
		f.whole += int64(len(line))
		if i, again := place[run.ID]; again {
			f.Earlier, f.Runs[i] = append(f.Earlier, f.Runs[i]), run
			continue
		}
		place[run.ID] = len(f.Runs)
		f.Runs = append(f.Runs, run)
	}
	slices.SortFunc(f.Runs, func(a, b Run) int { return a.ID - b.ID })
	return f, nil
}

func readManifest(dir string) (Manifest, error) {
	var m Manifest
	err := readJSON(filepath.Join(dir, ManifestFile), &m)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("%s is %w: it has no %s", dir, ErrNoFolder, ManifestFile)
	case errors.Is(err, syscall.ENOTDIR):
		return m, fmt.Errorf("%s is %w but a file: if it is a zip, unpack it first", dir, ErrNoFolder)
	case m.Format > Format:
		return m, fmt.Errorf("%s has format %d, and this runexp reads up to %d: use a later runexp", dir, m.Format, Format)
	case err == nil && m.Format < 1:
		return m, fmt.Errorf("%s is %w: its %s names no format", dir, ErrNoFolder, ManifestFile)
	}
	return m, err
}

// Spec returns the text of the folder's spec.
func (f *Folder) Spec() ([]byte, error) {
	if f.Manifest.Origin == Imported {
		return nil, fmt.Errorf("%s was imported from tool output and has no spec", f.Dir)
	}
	return os.ReadFile(filepath.Join(f.Dir, SpecFile))
}

// Private reads the folder's private.json.
func (f *Folder) Private() (Private, error) {
	var p Private
	err := readJSON(filepath.Join(f.Dir, PrivateFile), &p)
	return p, err
}

func readJSON[T any](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

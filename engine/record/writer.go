package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"runexp/remote/measure"
)

// Writer adds to a result folder, which it holds locked until Close.
type Writer struct {
	Dir      string
	Manifest Manifest // written by Save and Close

	runs *os.File
	size int64
}

// Vacant reports an error if a new result folder at dir would overwrite
// anything.
func Vacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and results are never overwritten: choose another --out", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Create starts a result folder at dir, which must be absent or empty. The
// files, such as the spec, are put there before the manifest.
func Create(dir string, m Manifest, files ...measure.File) (*Writer, error) {
	if err := Vacant(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	m.Format, m.Checksums = Format, map[string]string{}
	w, err := lock(dir, m, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err = w.put(file); err != nil {
			break
		}
		if file.Name != PrivateFile {
			w.Manifest.Checksums[file.Name] = sum(file.Data)
		}
	}
	if err == nil {
		err = w.Save()
	}
	if err != nil {
		return nil, errors.Join(err, w.runs.Close())
	}
	return w, nil
}

// Reopen reads the folder at dir and returns a Writer that goes on where it
// ends. It refuses a folder whose record no longer matches its checksums.
func Reopen(dir string) (*Writer, *Folder, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, nil, err
	}
	w, err := lock(dir, m, 0)
	if err != nil {
		return nil, nil, err
	}
	f, err := Open(dir)
	if err == nil {
		err = f.VerifySources()
	}
	if err != nil {
		return nil, nil, errors.Join(err, w.runs.Close())
	}
	w.Manifest, w.size = f.Manifest, f.whole
	return w, f, nil
}

func lock(dir string, m Manifest, flags int) (*Writer, error) {
	runs, err := os.OpenFile(filepath.Join(dir, RunsFile), os.O_RDWR|flags, 0o666)
	if err != nil {
		return nil, err
	}
	// Some network file systems have no locks; only a held lock stops us.
	if err := unix.Flock(int(runs.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another runexp is writing to %s", dir), runs.Close())
	}
	return &Writer{Dir: dir, Manifest: m, runs: runs}, nil
}

// Append adds runs to the record, and returns once they are on the disk.
func (w *Writer) Append(runs ...Run) error {
	if _, sealed := w.Manifest.Checksums[RunsFile]; sealed {
		delete(w.Manifest.Checksums, RunsFile)
		if err := w.Save(); err != nil {
			return err
		}
	}
	var lines bytes.Buffer
	if last := []byte{'\n'}; w.size > 0 {
		// A crash may have cut off just the newline of a whole record.
		if _, err := w.runs.ReadAt(last, w.size-1); err != nil {
			return err
		}
		if last[0] != '\n' {
			lines.WriteByte('\n')
		}
	}
	encoder := json.NewEncoder(&lines)
	for _, run := range runs {
		if err := encoder.Encode(run); err != nil {
			return fmt.Errorf("run %d: %w", run.ID, err)
		}
	}
	if err := w.runs.Truncate(w.size); err != nil { // drops a torn line
		return err
	}
	if _, err := w.runs.WriteAt(lines.Bytes(), w.size); err != nil {
		return err
	}
	w.size += int64(lines.Len())
	return w.runs.Sync()
}

// Raw keeps a run's tool output, beside that of any earlier attempt.
func (w *Writer) Raw(run int, files ...measure.File) error {
	if len(files) == 0 {
		return nil
	}
	dir := path.Join(RawDir, strconv.Itoa(run))
	for attempt := 2; Vacant(filepath.Join(w.Dir, dir)) != nil && attempt < 1000; attempt++ {
		dir = path.Join(RawDir, fmt.Sprintf("%d-attempt-%d", run, attempt))
	}
	for _, file := range files {
		if !filepath.IsLocal(file.Name) {
			return fmt.Errorf("output name %q leads out of the result folder", file.Name)
		}
		file.Name = path.Join(dir, file.Name)
		if err := w.put(file); err != nil {
			return err
		}
	}
	return nil
}

// File gives private.json, for [Create].
func (p Private) File() (measure.File, error) {
	data, err := json.MarshalIndent(p, "", "  ")
	return measure.File{Name: PrivateFile, Data: append(data, '\n')}, err
}

// Save writes the manifest.
func (w *Writer) Save() error {
	data, err := w.Manifest.Encode()
	if err != nil {
		return err
	}
	return replace(filepath.Join(w.Dir, ManifestFile), data, 0o666)
}

// Close seals the folder with the checksums of all that it now holds.
func (w *Writer) Close() error {
	err := w.seal()
	if err == nil {
		err = w.Save()
	}
	return errors.Join(err, w.runs.Close())
}

func (w *Writer) put(file measure.File) error {
	name := filepath.Join(w.Dir, filepath.FromSlash(file.Name))
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch {
	case file.Name == PrivateFile:
		return replace(name, file.Data, 0o600)
	case file.Executable:
		return replace(name, file.Data, 0o777)
	}
	return replace(name, file.Data, 0o666)
}

// replace writes a file so that a crash leaves either the old or the new text.
func replace(name string, data []byte, mode fs.FileMode) error {
	temporary := filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".new")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return os.Rename(temporary, name)
}

package record

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// blankSum stands for the manifest's own checksum while that is taken.
var blankSum = strings.Repeat("0", 2*sha256.Size)

// Encode gives the text of manifest.json, with its own checksum inside.
func (m Manifest) Encode() ([]byte, error) {
	sums := map[string]string{}
	maps.Copy(sums, m.Checksums)
	sums[ManifestFile] = blankSum
	m.Checksums = sums
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	text := string(data) + "\n"
	return []byte(strings.Replace(text, ownEntry(blankSum), ownEntry(sum([]byte(text))), 1)), nil
}

func ownEntry(sum string) string { return fmt.Sprintf("%q: %q", ManifestFile, sum) }

// Verify checks every file that the manifest lists, and returns their number.
// The error names each file that is missing or changed.
func Verify(dir string) (int, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return 0, err
	}
	return (&Folder{Dir: dir, Manifest: manifest}).Verify()
}

// Verify is [Verify] for a folder that is open.
func (f *Folder) Verify() (int, error) {
	err := f.verify(func(string) bool { return true })
	if _, sealed := f.Manifest.Checksums[RunsFile]; !sealed {
		err = multierror.Append(err, fmt.Errorf("%s has no checksum, as its experiment was cut off: `runexp resume` or `runexp report` seals it", RunsFile))
	}
	return len(f.Manifest.Checksums), err.ErrorOrNil()
}

// VerifySources checks the files from which all others derive, so that
// rebuilding a folder never blesses an edit to them.
func (f *Folder) VerifySources() error { return f.verify(isSource).ErrorOrNil() }

func isSource(name string) bool {
	return name == SpecFile || name == ManifestFile || name == RunsFile || strings.HasPrefix(name, FilesDir+"/")
}

func (f *Folder) verify(wanted func(name string) bool) *multierror.Error {
	problems := &multierror.Error{ErrorFormat: func(errs []error) string { return errors.Join(errs...).Error() }}
	if _, listed := f.Manifest.Checksums[ManifestFile]; !listed {
		problems = multierror.Append(problems, fmt.Errorf("%s has lost its checksums", ManifestFile))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Manifest.Checksums)) {
		if !wanted(name) {
			continue
		}
		want := f.Manifest.Checksums[name]
		switch got, err := sumFile(f.Dir, name, want); {
		case errors.Is(err, fs.ErrNotExist):
			problems = multierror.Append(problems, fmt.Errorf("%s is missing", filepath.Join(f.Dir, name)))
		case err != nil:
			problems = multierror.Append(problems, err)
		case got != want:
			problems = multierror.Append(problems, fmt.Errorf("%s has changed since it was recorded", filepath.Join(f.Dir, name)))
		}
	}
	return problems
}

// seal takes the checksums of all files but private.json and hidden ones.
// What was recorded keeps its first checksum; only derived files get new ones.
func (w *Writer) seal() error {
	recorded := func(name string) bool { return isSource(name) || strings.HasPrefix(name, RawDir+"/") }
	sums := w.Manifest.Checksums
	maps.DeleteFunc(sums, func(name, _ string) bool { return !recorded(name) })
	return fs.WalkDir(os.DirFS(w.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, done := sums[name]; err != nil || name == "." || done {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && entry.Type().IsRegular() && name != PrivateFile && name != ManifestFile {
			sums[name], err = sumFile(w.Dir, name, "")
		}
		return err
	})
}

// sumFile sums a file inside dir. For the manifest, own is the checksum that
// it claims for itself.
func sumFile(dir, name, own string) (string, error) {
	file, err := os.OpenInRoot(dir, filepath.FromSlash(name))
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if name == ManifestFile {
		data, err := io.ReadAll(file)
		return sum([]byte(strings.Replace(string(data), ownEntry(own), ownEntry(blankSum), 1))), err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func sum(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:])
}

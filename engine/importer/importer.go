// Package importer makes a result folder from saved or posted tool output.
// Begin with [Import].
package importer

import (
	"errors"

	"runexp/engine/record"
)

// Import reads the files and records what they hold in a new folder at out.
func Import(out string, files []string, set []string, version string, say func(string)) (*record.Writer, error) {
	return nil, errors.ErrUnsupported
}

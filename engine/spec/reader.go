package spec

import "errors"

// Read reads a spec's text.
func Read(string, []byte, Options) (*Spec, error) { return nil, errors.ErrUnsupported }

// Schema gives the JSON Schema of a spec.
func Schema() ([]byte, error) { return nil, errors.ErrUnsupported }

// Withhold drops ssh and address values from a spec or a hosts file.
func Withhold([]byte) (public []byte, withheld []string, err error) {
	return nil, nil, errors.ErrUnsupported
}

// Package endpoint makes and measures the built-in tests' traffic.
package endpoint

import (
	"context"
	"errors"

	"runexp/remote/measure"
)

// Driver is the [measure.Driver] of the built-in tests.
type Driver struct{}

// Check implements [measure.Driver].
func (Driver) Check(context.Context, measure.Job, measure.End) error { return errors.ErrUnsupported }

// Serve implements [measure.Driver].
func (Driver) Serve(context.Context, measure.Job) (measure.Listener, error) {
	return nil, errors.ErrUnsupported
}

// Drive implements [measure.Driver].
func (Driver) Drive(context.Context, measure.Job) (measure.Outcome, error) {
	return measure.Outcome{}, errors.ErrUnsupported
}

// Peer is the body of a process started as self.Peer.
func Peer([]string) error { return errors.ErrUnsupported }

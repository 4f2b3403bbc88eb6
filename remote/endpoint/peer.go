package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"runexp/remote/endpoint/sock"
	"runexp/remote/measure"
)

// The roles of a peer process.
const (
	leader   = "leader"
	follower = "follower"
)

// Peer is the body of a process started as self.Peer: one end of a test within
// a host. Its arguments are its role and the flow, and its descriptors from 3
// on are pairs to read and to write. A leader prints the outcome.
func Peer(args []string) error {
	var flow measure.Flow
	if len(args) != 2 || json.Unmarshal([]byte(args[1]), &flow) != nil {
		return errors.New("a peer needs a role and a flow")
	}
	if args[0] == follower {
		flow.Streams = 1
	}
	s, err := newSession(context.Background(), measure.Job{Flow: flow}, measure.Client)
	if err != nil {
		return err
	}
	var out measure.Outcome
	switch {
	case flow.Type == measure.Ctxsw:
		out, err = s.passToken(args[0] == leader)
	case args[0] == leader:
		out, err = s.askPeers()
	default:
		err = newDialogue(flow).answer(&link{Conn: inherited(0, true)}, int64(flow.Request))
	}
	if err := s.close(err); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

func inherited(pair int, direct bool) *sock.Conn {
	c := sock.Inherit(3+2*pair, 4+2*pair)
	c.Direct = direct
	return c
}

// askPeers is the client of rr over pipes or Unix sockets.
func (s *session) askPeers() (measure.Outcome, error) {
	d, t := newDialogue(s.flow), s.newTimings()
	err := s.all(s.streams, func(i int) error {
		c := inherited(i, s.streams == 1)
		if err := c.WriteAll(d.payload, d.request); err != nil {
			return err
		}
		return d.ask(s, c, i, t)
	})
	if err != nil {
		return measure.Outcome{}, err
	}
	return s.outcome(t)
}

// passToken is one process of ctxsw's ring. The whole ring shares one CPU, or
// it would time wake-ups across CPUs rather than switches.
func (s *session) passToken(leads bool) (measure.Outcome, error) {
	r := runner{token: make([]byte, 4), memory: bytes.Repeat([]byte{1}, int(s.flow.Footprint))}
	ring := inherited(0, true)
	err := sock.Confine()
	for !leads && err == nil {
		if err = r.take(ring); err == nil {
			err = r.pass(ring)
		}
	}
	if err == nil {
		err = r.lap(ring) // the cold one
	}
	if err != nil {
		return measure.Outcome{}, err
	}
	overhead, err := r.overhead()
	if err != nil {
		return measure.Outcome{}, err
	}
	t := s.newTimings()
	err = s.repeat(0, t, func(now time.Duration) (began, ended time.Duration, err error) {
		err = r.lap(ring)
		return now, s.now(), err
	})
	if err != nil {
		return measure.Outcome{}, err
	}
	out, err := s.outcome(t)
	if err != nil {
		return out, err
	}
	out.Result.Histogram = nil // of laps, not switches
	out.Result.Values[measure.LatencyMean] = t.mean()/float64(s.flow.Processes) - overhead.Seconds()
	if out.Result.Values[measure.LatencyMean] <= 0 {
		err = fmt.Errorf("a switch is lost in the %s that the work beside it takes: use a smaller footprint", seconds(overhead))
	}
	return out, err
}

// runner is the work that a process of the ring does with the token.
type runner struct {
	token, memory []byte
}

func (r *runner) take(c *sock.Conn) error {
	err := c.ReadAll(r.token, int64(len(r.token)))
	if bytes.IndexByte(r.memory, 0) >= 0 { // reads every byte
		return errors.New("the footprint's memory has changed")
	}
	return err
}

func (r *runner) pass(c *sock.Conn) error { return c.WriteAll(r.token, int64(len(r.token))) }

func (r *runner) lap(c *sock.Conn) error {
	if err := r.pass(c); err != nil {
		return err
	}
	return r.take(c)
}

// overhead is the time that the work takes with no switch: the median of
// batches of laps through a pipe that leads back to this process.
func (r *runner) overhead() (time.Duration, error) {
	var pipe [2]int
	if err := unix.Pipe(pipe[:]); err != nil {
		return 0, err
	}
	loop := sock.Inherit(pipe[0], pipe[1])
	loop.Direct = true
	var batches [31]time.Duration
	laps := max(1, (4<<20)/(len(r.memory)+8<<10))
	for i := range batches {
		start := time.Now()
		for range laps {
			if err := r.lap(loop); err != nil {
				return 0, err
			}
		}
		batches[i] = time.Since(start) / time.Duration(laps)
	}
	slices.Sort(batches[:])
	return batches[len(batches)/2], nil
}

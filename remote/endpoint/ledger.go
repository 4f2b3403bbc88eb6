package endpoint

import (
	"encoding/binary"
	"time"
)

// expiry is how long a request stays open at the least, where its serial
// number has room.
const expiry = 10 * time.Second

// entry is a request that has been sent.
type entry struct {
	at, due time.Duration // when it left, and from when its latency runs
	serial  uint32
	open    bool
	counts  bool
}

// ledger matches replies to requests by the serial number in their first
// bytes. A single byte soon wraps, so numbers still open are passed over: a
// late reply is never taken for that of a later request.
type ledger struct {
	entries []entry // indexed by the serial number's low bits
	width   int     // of a serial number, in bytes
	serial  uint32
}

func newLedger(width int, interval time.Duration) ledger {
	size := 256
	for width > 1 && interval > 0 && size < 1<<16 && time.Duration(size) < expiry/interval {
		size *= 2
	}
	return ledger{entries: make([]entry, size), width: width}
}

// issue numbers a request. With every nearby number open it reuses the oldest,
// or returns nil if that is not yet overdue.
func (g *ledger) issue(request []byte, now, overdue time.Duration) *entry {
	serial := g.serial + 1
	for try := serial; try != g.serial+257; try++ {
		e := g.at(try)
		if !e.open || now-e.at > max(expiry, overdue) {
			serial = try
			break
		}
		if e.at < g.at(serial).at {
			serial = try
		}
	}
	e := g.at(serial)
	if e.open && now-e.at < overdue {
		return nil
	}
	g.serial = serial
	var wire [4]byte
	binary.LittleEndian.PutUint32(wire[:], serial)
	copy(request, wire[:g.width])
	*e = entry{at: now, due: now, serial: g.read(request), open: true}
	return e
}

// settle closes the request that a reply answers. It returns nil for a
// duplicate, or a reply whose request has been forgotten.
func (g *ledger) settle(reply []byte) *entry {
	serial := g.read(reply)
	e := g.at(serial)
	if !e.open || e.serial != serial {
		return nil
	}
	e.open = false
	return e
}

func (g *ledger) at(serial uint32) *entry { return &g.entries[int(serial)&(len(g.entries)-1)] }

func (g *ledger) read(p []byte) uint32 {
	var wire [4]byte
	copy(wire[:g.width], p)
	return binary.LittleEndian.Uint32(wire[:])
}

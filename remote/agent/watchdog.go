package agent

import (
	"context"
	"sync"
	"time"

	"runexp/remote/testbed"
	"runexp/remote/wire"
)

// watchdog notices that the controller has fallen silent.
//
// A test that fills the link which SSH uses too can starve the heartbeats. For
// as long as such a test is meant to last, packets still moving through the
// host's interfaces therefore stand in for them. On a cut link they stop.
type watchdog struct {
	mu       sync.Mutex
	heard    time.Time
	excused  time.Time // until when
	counters func() (testbed.Counters, error)
}

// movingPackets is the fewest packets a second that count as a link in use.
const movingPackets = 5

func (d *watchdog) hear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard = time.Now()
}

func (d *watchdog) excuse(lasting time.Duration, counters func() (testbed.Counters, error)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.excused, d.counters = time.Now().Add(lasting), counters
}

// watch calls bark after [wire.Silence], unless ctx ends first.
func (d *watchdog) watch(ctx context.Context, bark func()) {
	d.hear()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var packets uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		d.mu.Lock()
		silence, excused, counters := time.Since(d.heard), time.Now().Before(d.excused), d.counters
		d.mu.Unlock()
		if silence >= wire.Silence {
			bark()
			return
		}
		before := packets
		if packets = 0; excused && silence > 2*time.Second {
			now, _ := counters()
			if packets = now.Packets; before > 0 && packets >= before+movingPackets {
				d.hear()
			}
		}
	}
}

package agent

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"runexp/remote/testbed"
	"runexp/remote/wire"
)

func TestWatchdog(t *testing.T) {
	for name, c := range map[string]struct {
		excused, moving time.Duration
		want            time.Duration // or up to four ticks less
	}{
		"silence":                    {0, 0, wire.Silence},
		"traffic that is not a test": {0, time.Hour, wire.Silence},
		"a cut link during a test":   {time.Hour, 0, wire.Silence},
		"a link cut later":           {time.Hour, time.Minute, time.Minute + wire.Silence},
		"a test that fills the link": {time.Minute, time.Hour, time.Minute + wire.Silence},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var d watchdog
			d.excuse(c.excused, func() (testbed.Counters, error) {
				return testbed.Counters{Packets: 1 + uint64(min(time.Since(began), c.moving).Milliseconds())}, nil
			})
			d.watch(t.Context(), func() {})
			if took := time.Since(began); took < c.want-4*time.Second || took > c.want {
				t.Errorf("%s: barked after %v, want %v", name, took, c.want)
			}
		})
	}
}

func TestLoad(t *testing.T) {
	before := testbed.Counters{CPUs: []testbed.Ticks{{Busy: 10, Total: 100}, {Busy: 10, Steal: 5, Total: 100}}}
	after := testbed.Counters{CPUs: []testbed.Ticks{{Busy: 100, Total: 200}, {Busy: 20, Steal: 25, Total: 200}}}
	if got, want := load(before, after), (testbed.Load{CPU: 0.5, Busiest: 0.9, Steal: 0.1}); *got != want {
		t.Errorf("got %+v, want %+v", *got, want)
	}
	if got := load(before, before); got != nil {
		t.Errorf("an instant has load %+v", *got)
	}
}

func TestChooseAddress(t *testing.T) {
	ip := netip.MustParseAddr
	control, test, public := ip("192.0.2.1"), ip("198.51.100.1"), ip("203.0.113.1")
	own := addresses{{control}, {test}}
	for name, c := range map[string]struct {
		hints wire.Hints
		want  wire.Address
	}{
		"the SSH address":  {wire.Hints{Dialled: control}, wire.Address{Listen: control, Dial: control}},
		"behind a proxy":   {wire.Hints{}, wire.Address{Listen: control, Dial: control}},
		"a forwarded port": {wire.Hints{Dialled: ip("127.0.0.1")}, wire.Address{Listen: control, Dial: control}},
		"behind NAT":       {wire.Hints{Dialled: public}, wire.Address{Listen: control, Dial: public}},
		"a test network":   {wire.Hints{Address: "198.51.100.1", Dialled: control}, wire.Address{Listen: test, Dial: test}},
		"somebody else's":  {wire.Hints{Address: "198.51.100.2", Dialled: control}, wire.Address{}},
	} {
		got, err := choose(t.Context(), c.hints, control, own)
		if got != c.want || (err == nil) != c.want.Dial.IsValid() {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

package remote

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runexp/remote/measure"
)

type values = map[measure.Metric]float64

func stream(name string, start, duration time.Duration, throughput float64, contest ...float64) Measured {
	return Measured{
		Flow:   measure.Flow{Name: name, Type: measure.Stream, From: "client", To: "server", Start: start, Duration: duration, Streams: max(len(contest), 1)},
		Result: measure.Result{Values: values{measure.Throughput: throughput}, Contest: contest},
	}
}

func totals(flows ...Measured) map[string]values {
	var plain []measure.Flow
	for _, flow := range flows {
		plain = append(plain, flow.Flow)
	}
	found := map[string]values{}
	for _, c := range contests(plain, "server") {
		if total, ok := c.settle(flows); ok {
			found[total.Flow.Name] = total.Result.Values
		}
	}
	return found
}

func TestContests(t *testing.T) {
	// On a link of 100, each had it to itself for half its time: their own
	// figures add up to 150.
	early, late := stream("early", 0, 10, 90, 80), stream("late", 5, 10, 60, 10, 10)
	down := stream("down", 0, 10, 7)
	down.Flow.Reverse = true
	want := map[string]values{
		measure.TotalUp:   {measure.Throughput: 100, measure.Fairness: 10000.0 / (3 * 6600)},
		measure.TotalDown: {measure.Throughput: 7, measure.Fairness: 1},
	}
	if diff := cmp.Diff(want, totals(early, late, down)); diff != "" {
		t.Error(diff)
	}
	if got := late.Result.Values[measure.Share]; got != 0.2 {
		t.Errorf("share is %v, want 0.2", got)
	}
	if got := totals(stream("a", 0, 5, 100, 100), stream("b", 5, 5, 100, 100)); len(got) != 0 {
		t.Errorf("streams that never meet have totals: %v", got)
	}
	if got := totals(stream("a", 0, 5, 0, 0)); !cmp.Equal(got[measure.TotalUp], values{measure.Throughput: 0}) {
		t.Errorf("a starved stream has totals %v", got)
	}
}

func TestScrub(t *testing.T) {
	standIns := map[string]string{"left": "client", "left.lab.example": "client", "192.0.2.1": "client", "2001:db8::2": "server", "ada": "USER"}
	for text, want := range map[string]string{
		"dial 192.0.2.1:5001: refused, from 192.0.2.10":         "dial client:5001: refused, from ADDRESS",
		"[2001:db8::2]:80 and 2001:db8::3, not ::1":             "[server]:80 and ADDRESS, not ::1",
		"ada@LEFT.lab.example is left; leftover adapter":        "USER@client is client; leftover adapter",
		"open /home/ada/work/x.sh: 12:30:45 /proc/sys/net/ipv4": "open .../x.sh: 12:30:45 /proc/sys/net/ipv4",
		"create ‘/srv/acme/x’, [/srv/acme/y] at a:/srv/acme/z":  "create ‘.../x’, [.../y] at a:.../z",
		"/dev/null,/srv/acme/x file:///srv/acme/y ./run/a/x.sh": "/dev/null,.../x file://.../y ./run/a/x.sh",
		"peer:2001:db8::3 source:2001:db8::4 2001:db8::5.5001":  "peer:ADDRESS source:ADDRESS ADDRESS.5001",
		"::ffff:192.0.2.10 and 2001:db8:0:1:2:3:4:5: down":      "ADDRESS and ADDRESS: down",
		"100 Mbit/s over 127.0.0.1":                             "100 Mbit/s over 127.0.0.1",
	} {
		if got := scrub(text, standIns); got != want {
			t.Errorf("scrub(%q)\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestScrubKnowsAHostByItsShortName(t *testing.T) {
	server := &role{Role: Role{Name: "server"}, machine: &machine{hostname: "node7.lab.example"}}
	f := &Fleet{options: Options{Roles: []Role{server.Role}}, roles: map[string]*role{"server": server}}
	if got := f.Scrub("node7 is down"); got != "server is down" {
		t.Errorf("got %q", got)
	}
}

func TestBothTeardownsRunAndEitherFails(t *testing.T) {
	for _, c := range []struct {
		first, second string
		ok            bool
	}{{"echo a", "echo b # comment", true}, {"echo a; exit 1", "echo b", false}, {"echo a", "echo b; false", false}} {
		out, err := exec.Command("/bin/sh", "-c", bothRun(c.first, c.second)).Output()
		if string(out) != "a\nb\n" || (err == nil) != c.ok {
			t.Errorf("%+v: printed %q, %v", c, out, err)
		}
	}
}

func TestHostErrorSaysEachThingOnce(t *testing.T) {
	err := &hostError{"server", errors.New("no such sysctl\nno such sysctl\nnot restored:\n  put a back")}
	if want := "server: no such sysctl\nserver: not restored:\n  put a back"; err.Error() != want {
		t.Errorf("got %q", err)
	}
}

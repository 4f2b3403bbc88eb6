package diagnose

import (
	"cmp"
	"time"

	"runexp/remote/measure"
	"runexp/remote/testbed"
	"runexp/reports/analysis"
)

// path is what is known of the way that a flow's data took. A zero field is
// unknown.
type path struct {
	rtt time.Duration // when idle
	testbed.Direction
	back testbed.Direction
}

func sender(f measure.Flow) string {
	if f.Reverse {
		return f.To
	}
	return f.From
}

func pathOf(e *analysis.Experiment, c *analysis.Cell) path {
	f, run := c.Flow, c.Good[0].Run
	if f.To == "" || f.From == f.To {
		return path{}
	}
	if lab := run.Path; lab != nil {
		switch hub := hubOf(e); {
		case hub != f.From && hub != f.To:
			return path{}
		case hub == sender(f):
			return path{rtt: lab.RTT[f.From] + lab.RTT[f.To], Direction: lab.Down, back: lab.Up}
		default:
			return path{rtt: lab.RTT[f.From] + lab.RTT[f.To], Direction: lab.Up, back: lab.Down}
		}
	}
	var p path
	bed := e.Testbed(run)
	p.Rate = min(bed.Hosts[f.From].NIC.Speed, bed.Hosts[f.To].NIC.Speed)
	for _, trip := range bed.Trips {
		if trip.From == f.From && trip.To == f.To || trip.From == f.To && trip.To == f.From {
			p.rtt = trip.RTT
		}
	}
	// The round trips were taken before netem, which may be on any interface.
	for role, host := range run.Hosts {
		for _, shape := range host.Asked.Shape {
			p.rtt = 0
			if role == sender(f) && len(host.Asked.Shape) == 1 {
				p.Rate, p.Loss = cmp.Or(shape.Rate, p.Rate), shape.Loss
			}
		}
	}
	for _, socket := range c.Good[0].Result.Sockets {
		p.rtt = cmp.Or(p.rtt, socket.MinRTT)
	}
	return p
}

func hubOf(e *analysis.Experiment) string {
	if len(e.Design.Roles) == 0 {
		return ""
	}
	return testbed.Hub(e.Design.Roles)
}

// socket is what the kernel said, in the cell's first good run, of the flow's
// end on a role.
func socket(c *analysis.Cell, role string) measure.Socket {
	for _, s := range c.Good[0].Result.Sockets {
		if s.End == measure.Client && role == c.Flow.From || s.End == measure.Server && role == c.Flow.To {
			return s
		}
	}
	return measure.Socket{}
}

func congestion(c *analysis.Cell, role string) string {
	return cmp.Or(socket(c, role).Congestion, c.Flow.Congestion)
}

package remote

import (
	"math"
	"time"

	"runexp/remote/measure"
)

// contest is the named streams of a test that go the same way, with the time on
// the test's clock in which all of them are measuring.
type contest struct {
	measure.Span
	name  string // the reserved flow that sums them up
	flows []int
}

// contests finds at most one contest each way. Streams that never all run
// together have none, nor have those of a fixed size, whose end is not known.
func contests(flows []measure.Flow, hub string) (found []contest) {
	for _, name := range []string{measure.TotalUp, measure.TotalDown} {
		c := contest{name: name, Span: measure.Span{To: time.Duration(math.MaxInt64)}}
		for i, flow := range flows {
			if flow.Type == measure.Stream && flow.Name != "" && upward(flow, hub) == (name == measure.TotalUp) {
				c.flows = append(c.flows, i)
				c.From = max(c.From, flow.Start+flow.Warmup)
				c.To = min(c.To, flow.Start+flow.Warmup+flow.Duration)
			}
		}
		if c.flows != nil && c.From < c.To {
			found = append(found, c)
		}
	}
	return found
}

// upward reports whether a stream's data goes towards the server.
func upward(flow measure.Flow, hub string) bool {
	fromHub := flow.From == hub && flow.To != hub
	return fromHub == flow.Reverse
}

// settle gives each stream of the contest its share, and returns their total.
// It goes by the contest's time alone: a sum of rates from different times could
// exceed the link's.
func (c contest) settle(flows []Measured) (total Measured, ok bool) {
	rates := make([]float64, len(c.flows))
	var sum float64
	var connections []float64
	allKnown := true
	for n, i := range c.flows {
		flow, result := flows[i].Flow, flows[i].Result
		switch {
		case flow.Duration == c.To-c.From:
			rates[n] = result.Values[measure.Throughput]
		case result.Contest == nil:
			return total, false
		default:
			for _, rate := range result.Contest {
				rates[n] += rate
			}
		}
		sum += rates[n]
		switch {
		case flow.Streams == 1:
			connections = append(connections, rates[n])
		case result.Contest == nil:
			allKnown = false
		default:
			connections = append(connections, result.Contest...)
		}
	}
	total.Flow = measure.Flow{Name: c.name, Type: measure.Stream, Start: c.From, Duration: c.To - c.From}
	total.Result.Values = map[measure.Metric]float64{measure.Throughput: sum}
	if sum == 0 {
		return total, true
	}
	for n, i := range c.flows {
		flows[i].Result.Values[measure.Share] = rates[n] / sum
	}
	if allKnown {
		total.Result.Values[measure.Fairness] = jain(connections)
	}
	return total, true
}

// jain is Jain's fairness index: 1 when all are equal, 1/n when one has all.
func jain(rates []float64) float64 {
	var sum, squares float64
	for _, rate := range rates {
		sum += rate
		squares += rate * rate
	}
	return sum * sum / (float64(len(rates)) * squares)
}

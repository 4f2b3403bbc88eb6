package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"runexp/remote/measure"
	"runexp/remote/testbed"
	"runexp/reports/analysis"
	"runexp/reports/words"
)

// Inert gives a sentence for each factor that varies a sysctl which could not
// act on one of the test's flows.
func Inert(e *analysis.Experiment, t *analysis.Test) []string {
	type claim struct{ flow, factor, sysctl, role, reason string }
	var order []claim
	places, compared := map[claim][]string{}, map[[2]string]int{}
	for _, c := range e.Comparisons {
		base, cell := c.Baseline.Cell, c.Candidate.Cell
		if cell.Test != t || c.Candidate != cell.Samples[0] || analysis.Total(cell.Flow.Name) {
			continue
		}
		factor := t.Factors[c.Factor].Name
		compared[[2]string{words.Flow(cell), factor}]++
		hosts := cell.Good[0].Run.Hosts
		for _, role := range slices.Sorted(maps.Keys(hosts)) {
			if role != cell.Flow.From && role != cell.Flow.To {
				continue
			}
			for _, name := range varied(base.Good[0].Run.Hosts[role].Asked.Sysctl, hosts[role].Asked.Sysctl) {
				reason := hindrance(e, cell, role, name)
				if reason == "" || hindrance(e, base, role, name) == "" {
					continue
				}
				key := claim{flow: words.Flow(cell), factor: factor, sysctl: name, role: role, reason: reason}
				if places[key] == nil {
					order = append(order, key)
				}
				places[key] = append(places[key], words.Cell(cell, c.Factor))
			}
		}
	}
	var sentences []string
	for _, key := range order {
		where := ""
		if at := places[key]; len(at) < compared[[2]string{key.flow, key.factor}] {
			where = words.After(" at ", words.List(slices.Compact(at), "and"))
		}
		sentences = append(sentences, fmt.Sprintf("The factor %s sets %s on %s, which could not act on %s%s: %s.",
			key.factor, key.sysctl, key.role, key.flow, where, key.reason))
	}
	return sentences
}

// varied names the sysctls on which two settings disagree.
func varied(a, b []testbed.Sysctl) []string {
	var names []string
	for _, s := range slices.Concat(a, b) {
		if (!slices.Contains(a, s) || !slices.Contains(b, s)) && !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// hindrance says why a sysctl on a role cannot touch a cell, if that is certain.
func hindrance(e *analysis.Experiment, c *analysis.Cell, role, sysctl string) string {
	f := c.Flow
	name, ofTCP := strings.CutPrefix(sysctl, "net.ipv4.tcp_")
	switch {
	case !ofTCP || f.Type == measure.Command:
		return ""
	case f.Protocol != measure.TCP && f.Protocol != measure.RPCTCP:
		return "it does not use TCP"
	case name == "congestion_control" && f.Congestion != "":
		return "its sockets chose " + f.Congestion + " themselves"
	case (name == "rmem" || name == "wmem" || name == "moderate_rcvbuf") && f.Window > 0:
		return "a fixed window turns autotuning off"
	case name == "slow_start_after_idle":
		return noRestart(e, c, role)
	default:
		return ""
	}
}

// noRestart says why a role's congestion window cannot have restarted. Linux
// restarts it when more than the RTO has passed since it last sent data.
func noRestart(e *analysis.Experiment, c *analysis.Cell, role string) string {
	f, rto := c.Flow, socket(c, role).RTO
	gap := max(f.Interval, f.Idle+pathOf(e, c).rtt)
	switch {
	case strings.HasPrefix(congestion(c, role), "bbr"):
		return "BBR ignores it"
	case f.Type == measure.Connect:
		return "each exchange has a new connection"
	case f.Type == measure.Stream && f.Rate == 0, f.Type == measure.RR && f.Idle+f.Interval == 0:
		return "its connection is never idle"
	case f.Type == measure.RR && gap < rto:
		return fmt.Sprintf("its idle gap of %s is shorter than the retransmission timeout (RTO)", duration(max(f.Idle, f.Interval)))
	default:
		return ""
	}
}

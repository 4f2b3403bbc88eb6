package analysis

import (
	"math"
	"slices"

	"runexp/engine/design"
	"runexp/remote/measure"
)

// Claim is one of the spec's claims with its test in each cell that it matches.
type Claim struct {
	design.Claim
	Checks []Check
}

// Check is a claim's test in one cell.
type Check struct {
	Cell *Cell
	// Value is the mean, or its ratio to the other cell's. It is NaN if either
	// cell has no good run, or both means are zero.
	Value float64
	Unit  measure.Unit // of the metric
	Met   bool
}

// Met reports whether the claim matches a cell and holds in all that it matches.
func (c Claim) Met() bool {
	return len(c.Checks) > 0 && !slices.ContainsFunc(c.Checks, func(k Check) bool { return !k.Met })
}

func (e *Experiment) check(claim design.Claim) Claim {
	checked := Claim{Claim: claim}
	for _, t := range e.Tests {
		if claim.Test != "" && claim.Test != t.Name {
			continue
		}
		for _, c := range t.Cells {
			if claim.Flow != "" && claim.Flow != c.Flow.Name || !c.has(claim.Where) {
				continue
			}
			value, applies := c.mean(claim.Metric)
			if applies && len(claim.Versus) > 0 {
				var other float64
				base := c.sibling(claim.Versus)
				if applies = base != nil && base != c; applies {
					other, applies = base.mean(claim.Metric)
				}
				value /= other
			}
			if applies {
				unit, _ := c.Flow.Describe(claim.Metric)
				checked.Checks = append(checked.Checks, Check{Cell: c, Value: value, Unit: unit, Met: Holds(claim, value)})
			}
		}
	}
	return checked
}

func (c *Cell) has(levels design.Levels) bool {
	for name, text := range levels {
		if c.Levels[name] != text {
			return false
		}
	}
	return true
}

// mean gives NaN for a metric that the cell would have had if a run had been
// good or any packet had arrived, and false for one that its kind of flow or
// its tool does not yield.
func (c *Cell) mean(m measure.Metric) (float64, bool) {
	if s := c.Sample(m); s != nil {
		return s.Mean, true
	}
	loss := c.Sample(measure.Loss)
	nothing := len(c.Good) == 0 || loss != nil && loss.Mean == 1
	return math.NaN(), nothing && (c.Flow.Type == "" || slices.Contains(c.Flow.Metrics(), m))
}

// Holds reports whether a value lies within a claim's bounds.
func Holds(claim design.Claim, value float64) bool {
	switch {
	case claim.Above != nil && claim.Below != nil:
		return value >= *claim.Above && value <= *claim.Below
	case claim.Above != nil:
		return value > *claim.Above
	default:
		return claim.Below != nil && value < *claim.Below
	}
}

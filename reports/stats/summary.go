// Package stats summarises and compares small samples of independent
// observations. Begin with [Summarise] and [Compare]. A figure that the data
// cannot give, such as the spread of one value, is NaN.
package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the error rate of every test, and Confidence the level of every
// interval for which no other was asked.
const (
	Alpha      = 0.05
	Confidence = 1 - Alpha
)

// Summary describes one sample.
type Summary struct {
	N                              int
	Mean, Median, Min, Max, StdDev float64
	Margin                         float64 // the half-width of the mean's interval
}

// Low is the lower end of the mean's interval.
func (s Summary) Low() float64 { return s.Mean - s.Margin }

// High is the upper end of the mean's interval.
func (s Summary) High() float64 { return s.Mean + s.Margin }

// Summarise describes one or more values, with Student's interval.
func Summarise(values []float64, confidence float64) Summary {
	m := measure(values)
	deviation := math.Sqrt(m.variance)
	return Summary{
		N: len(values), Mean: m.mean, Median: Median(values),
		Min: slices.Min(values), Max: slices.Max(values), StdDev: deviation,
		Margin: tabulated(confidence, len(values)) * deviation / math.Sqrt(m.n),
	}
}

// Median is the middle one of one or more values, or the mean of the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Unbounded is the number of runs that stands for "no number is known to do".
const Unbounded = math.MaxInt32

// SteinRuns is the number of runs in all, the pilot's included, after which
// Stein's interval has a half-width of within times the pilot's mean. It is
// [Unbounded] for a pilot of fewer than two values, or one that scatters round
// zero.
func SteinRuns(pilot []float64, confidence, within float64) int {
	if len(pilot) < 2 {
		return Unbounded
	}
	m := measure(pilot)
	if m.variance == 0 {
		return len(pilot)
	}
	root := SteinMargin(pilot, 1, confidence) / (within * m.mean)
	return max(len(pilot), int(min(math.Ceil(root*root), Unbounded)))
}

// SteinMargin is the half-width of Stein's interval for the mean of n runs. It
// keeps the pilot's spread and degrees of freedom: taking them from all n runs
// would favour samples that are tight by luck.
func SteinMargin(pilot []float64, n int, confidence float64) float64 {
	m := measure(pilot)
	return tabulated(confidence, len(pilot)) * math.Sqrt(m.variance/float64(n))
}

type moments struct{ n, mean, variance float64 }

func measure(values []float64) moments {
	n := float64(len(values))
	if n > 1 && slices.Min(values) == slices.Max(values) {
		return moments{n: n, mean: values[0]} // free of rounding error
	}
	mean, variance := stat.MeanVariance(values, nil)
	return moments{n: n, mean: mean, variance: variance}
}

// table keeps critical values, which are slow to find, by confidence and size.
var table sync.Map

// tabulated is the critical value for the mean of n observations.
func tabulated(confidence float64, n int) float64 {
	key := [2]float64{confidence, float64(n)}
	t, known := table.Load(key)
	if !known {
		t = critical(1-confidence, float64(n-1))
		table.Store(key, t)
	}
	return t.(float64)
}

// critical is the value that |t| exceeds with probability alpha.
func critical(alpha, freedom float64) float64 {
	if freedom <= 0 {
		return math.NaN()
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - alpha/2)
}

// tails is the probability of a |t| at least this large.
func tails(t, freedom float64) float64 {
	return 2 * distuv.StudentsT{Sigma: 1, Nu: freedom}.Survival(math.Abs(t))
}

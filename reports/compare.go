package reports

import (
	"io"

	"runexp/engine/record"
	"runexp/reports/analysis"
	"runexp/reports/sheet"
)

// Comparison sets result folder B against result folder A.
type Comparison struct {
	b   *analysis.Experiment
	all []*analysis.Comparison
}

// Compare compares two folders, cell by cell.
func Compare(a, b *record.Folder) (*Comparison, error) {
	ea, err := analysis.Analyse(a)
	if err != nil {
		return nil, err
	}
	eb, err := analysis.Analyse(b)
	if err != nil {
		return nil, err
	}
	return &Comparison{b: eb, all: eb.Against(ea)}, nil
}

// Write writes the comparison for a terminal.
func (c *Comparison) Write(w io.Writer) error { return c.WriteCSV(w) }

// WriteCSV writes the comparison of every metric.
func (c *Comparison) WriteCSV(w io.Writer) error { return sheet.WriteBetween(w, c.b, c.all) }

// Worse counts the cells in which B is worse.
func (c *Comparison) Worse() int { return c.count((*analysis.Comparison).Worse) }

// Different counts the cells in which B is higher or lower.
func (c *Comparison) Different() int {
	return c.count(func(x *analysis.Comparison) bool { return x.Verdict.Differs() })
}

func (c *Comparison) count(is func(*analysis.Comparison) bool) int {
	n := 0
	for _, x := range c.all {
		if x.Candidate == x.Candidate.Cell.Samples[0] && is(x) {
			n++
		}
	}
	return n
}

package reports

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"runexp/engine/record"
	"runexp/remote/measure"
	"runexp/reports/analysis"
	"runexp/reports/conditions"
	"runexp/reports/diagnose"
	"runexp/reports/document"
	"runexp/reports/scale"
	"runexp/reports/sheet"
	"runexp/reports/stats"
	"runexp/reports/words"
)

// Comparison sets result folder B against result folder A. Its verdicts are on
// each cell's headline metric and on those that a claim names; the CSV has all.
type Comparison struct {
	a, b *analysis.Experiment
	all  []*analysis.Comparison
	key  []*analysis.Comparison // in the order of B's cells
	lost []*analysis.Cell       // B's cells without a good run, which A measured
}

// Compare compares two folders, cell by cell. It refuses folders that have no
// measured cell in common.
func Compare(a, b *record.Folder) (*Comparison, error) {
	before, errA := analysis.Analyse(a)
	after, errB := analysis.Analyse(b)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	c := &Comparison{a: before, b: after, all: after.Against(before)}
	claimed := map[*analysis.Sample]bool{}
	for _, claim := range slices.Concat(before.Claims, after.Claims) {
		for _, check := range claim.Checks {
			claimed[check.Cell.Sample(claim.Metric)] = true
		}
	}
	for i, x := range c.all {
		first := i == 0 || c.all[i-1].Candidate.Cell != x.Candidate.Cell
		if first && !echoes(x.Candidate.Cell) || claimed[x.Baseline] || claimed[x.Candidate] {
			c.key = append(c.key, x)
		}
	}
	for _, t := range after.Tests {
		for _, cell := range t.Cells {
			if base := before.Match(cell); len(cell.Good) == 0 && base != nil && len(base.Good) > 0 {
				c.lost = append(c.lost, cell)
			}
		}
	}
	if len(c.all)+len(c.lost) == 0 {
		return nil, fmt.Errorf("%s and %s have no measured cell in common: cells match by test, flow and levels", a.Dir, b.Dir)
	}
	return c, nil
}

// Worse counts the cells in which B is worse, or has only failed runs.
func (c *Comparison) Worse() int { return len(c.lost) + c.count((*analysis.Comparison).Worse) }

// Different counts the cells in which B is higher or lower, or has only failed runs.
func (c *Comparison) Different() int {
	return len(c.lost) + c.count(func(x *analysis.Comparison) bool { return x.Verdict.Differs() })
}

func (c *Comparison) count(is func(*analysis.Comparison) bool) int {
	cells := map[*analysis.Cell]bool{}
	for _, x := range c.key {
		if is(x) {
			cells[x.Candidate.Cell] = true
		}
	}
	return len(cells)
}

// WriteCSV writes the comparison of every metric that the folders share.
func (c *Comparison) WriteCSV(w io.Writer) error { return sheet.WriteBetween(w, c.b, c.all) }

// Write writes the differences in the results and in the environment, for a
// terminal.
func (c *Comparison) Write(w io.Writer) error {
	d := document.Document{document.List{Items: []document.Item{{Lead: "A", Text: introduce(c.a)}, {Lead: "B", Text: introduce(c.b)}}}}
	for _, t := range c.b.Tests {
		var metrics []measure.Metric
		by := map[measure.Metric][]*analysis.Comparison{}
		for _, x := range c.key {
			if m := x.Candidate.Metric; x.Candidate.Cell.Test == t {
				if by[m] == nil {
					metrics = append(metrics, m)
				}
				by[m] = append(by[m], x)
			}
		}
		for _, m := range metrics {
			d = append(d, c.table(by[m]))
		}
	}
	if slices.ContainsFunc(c.key, skewed) {
		d = append(d, document.Paragraph("A and B are means, but a relative change is that of the geometric means."))
	}
	d = append(d, c.unmatched(), c.environment(), document.Paragraph(c.tally()))
	_, err := io.WriteString(w, d.Text(document.Terminal))
	return err
}

// introduce names a folder, and warns of doubts about its headline figures.
func introduce(e *analysis.Experiment) string {
	doubts := slices.DeleteFunc(diagnose.Doubts(e), func(d diagnose.Doubt) bool { return d.Metrics != nil })
	if len(doubts) == 0 {
		return e.Dir
	}
	return fmt.Sprintf("%s (its report has %s about these figures)", e.Dir, words.Count(len(doubts), "doubt"))
}

func (c *Comparison) table(rows []*analysis.Comparison) document.Table {
	var samples []*analysis.Sample
	var cells []*analysis.Cell
	for _, x := range rows {
		samples, cells = append(samples, x.Baseline, x.Candidate), append(cells, x.Candidate.Cell)
	}
	flows := group(cells, dimension{index: flowIndex})
	unit, dimensions := scaleOf(samples), dimensionsOf(having(cells[0].Test.Cells, func(c *analysis.Cell) bool {
		return slices.ContainsFunc(flows, func(f []*analysis.Cell) bool { return f[0].Flow.Name == c.Flow.Name })
	}))
	t := document.Table{
		Caption: subject(cells, dimensions) + ": " + unit.Heading(words.Metric(samples[0].Metric)),
		Columns: append(labelColumns(dimensions), number("A"), number("B"), number("change"), number("95% interval"),
			document.Column{Heading: "verdict"}, number(repeats(c.a)+" needed")),
	}
	for _, x := range rows {
		value, interval := change(x, unit)
		said := string(x.Verdict)
		if x.Worse() {
			said += " (worse)"
		} else if x.Verdict.Differs() && x.Candidate.Better != "" {
			said += " (better)"
		}
		t.Rows = append(t.Rows, append(labels(x.Candidate.Cell, dimensions), digits(x.Baseline, unit), digits(x.Candidate, unit), value, interval, said, needed(x)))
	}
	return t
}

func digits(s *analysis.Sample, unit scale.Scale) string { return unit.Digits(s.Mean, s.Margin) }

// unmatched lists the cells that could not be compared.
func (c *Comparison) unmatched() document.List {
	var list document.List
	tell := func(lead string, cells []*analysis.Cell) {
		names := make([]string, len(cells))
		for i, cell := range cells {
			names[i] = words.Flow(cell) + words.After(" at ", words.Cell(cell))
		}
		if len(names) > 0 {
			list.Items = append(list.Items, document.Item{Lead: lead, Text: words.List(names, "and")})
		}
	}
	compared := map[*analysis.Cell]bool{}
	for _, x := range c.all {
		compared[x.Baseline.Cell], compared[x.Candidate.Cell] = true, true
	}
	for _, cell := range c.lost {
		compared[c.a.Match(cell)] = true
	}
	alone := func(e *analysis.Experiment) (cells []*analysis.Cell) {
		for _, t := range e.Tests {
			cells = append(cells, having(t.Cells, func(cell *analysis.Cell) bool { return len(cell.Samples) > 0 && !compared[cell] })...)
		}
		return cells
	}
	tell("Every run failed in B (worse)", c.lost)
	tell("Measured in A only", alone(c.a))
	tell("Measured in B only", alone(c.b))
	return list
}

func (c *Comparison) environment() document.Block {
	t := document.Table{Caption: "Differences in the environment:",
		Columns: []document.Column{{Heading: "of"}, {Heading: "what"}, {Heading: "A", Kind: document.Prose}, {Heading: "B", Kind: document.Prose}}}
	if a, b := c.a.Manifest.Version, c.b.Manifest.Version; a != b {
		t.Rows = append(t.Rows, []string{"runexp", "version", a, b})
	}
	for _, d := range conditions.Differences(conditions.Of(c.a), conditions.Of(c.b)) {
		t.Rows = append(t.Rows, []string{d.Subject, d.Name, d.A, d.B})
	}
	if len(t.Rows) == 0 {
		return document.Paragraph("The recorded environments do not differ.")
	}
	return t
}

func (c *Comparison) tally() string {
	total := len(c.lost) + c.count(func(*analysis.Comparison) bool { return true })
	notSame := c.count(func(x *analysis.Comparison) bool { return x.Verdict != stats.Same }) + len(c.lost)
	return fmt.Sprintf("Of %s: %d the same within %s, %d different (%d worse in B), %d inconclusive.",
		words.Count(total, "cell"), total-notSame, tolerance(c.a), c.Different(), c.Worse(), notSame-c.Different())
}

// Package reports turns a result folder into what people read: CSV files, a
// report in Markdown and in plain text, and figures and tables for a paper.
// Begin with [Build], or with [Compare] for two folders. Nothing here contacts
// a host or reads the clock, so the same record always gives the same bytes.
package reports

import (
	"errors"
	"fmt"
	"io"
	"os"

	"runexp/engine/record"
	"runexp/reports/analysis"
	"runexp/reports/sheet"
)

// Report is all that derives from one result folder.
type Report struct{ e *analysis.Experiment }

// Build analyses a folder and words its report. It touches no file.
func Build(f *record.Folder) (*Report, error) {
	e, err := analysis.Analyse(f)
	return &Report{e: e}, err
}

// Write puts the derived files in dir.
func (r *Report) Write(dir string) error {
	for _, f := range sheet.Files {
		out, err := os.Create(dir + "/" + f.Name)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Write(out, r.e), out.Close()); err != nil {
			return err
		}
	}
	return nil
}

// WriteSummary writes the headline figures and the claims, for a terminal.
func (r *Report) WriteSummary(w io.Writer) error {
	_, err := fmt.Fprintf(w, "%d runs, %d claims missed\n", len(r.e.Runs), r.ClaimsMissed())
	return err
}

// ClaimsMissed counts the spec's claims that do not hold.
func (r *Report) ClaimsMissed() int {
	missed := 0
	for _, c := range r.e.Claims {
		if !c.Met() {
			missed++
		}
	}
	return missed
}

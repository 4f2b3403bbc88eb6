package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"runexp/engine/record"
	"runexp/reports"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "report DIR",
		Short:             "Rebuild every table and figure from the recorded runs",
		Example:           "  runexp report results/wan/20270104T101500Z",
		Args:              takes(1, 1),
		ValidArgsFunction: completeFolders,
		RunE: func(_ *cobra.Command, args []string) error {
			_, err := a.publish(args[0])
			return err
		},
	}
}

// tally is what went wrong in an experiment, and what mending that would take.
type tally struct {
	failed, runs, missed int
	reboots              bool
}

func (t tally) verdict() error {
	var problems []error
	if t.failed > 0 {
		problems = append(problems, fmt.Errorf("%d of %d runs failed", t.failed, t.runs))
	}
	if t.missed > 0 {
		problems = append(problems, fmt.Errorf("%d of the spec's claims did not hold", t.missed))
	}
	return errors.Join(problems...)
}

// publish derives a folder's tables and reports, and prints the summary.
func (a *app) publish(dir string) (t tally, err error) {
	// The record can be large but has few pointers, so collecting often is cheap.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	w, folder, err := record.Reopen(dir)
	if err != nil {
		return t, err
	}
	report, err := reports.Build(folder)
	if err == nil {
		err = report.Write(dir)
	}
	if err = errors.Join(err, w.Close()); err != nil {
		return t, err
	}
	t.runs, t.missed = len(folder.Runs), report.ClaimsMissed()
	t.reboots = folder.Manifest.Design.Boots > 0
	for _, run := range folder.Runs {
		if run.Status != record.OK {
			t.failed++
		}
	}
	if err := report.WriteSummary(a.out); err != nil {
		return t, err
	}
	_, err = fmt.Fprintf(a.out, "\nReport: %s\n", filepath.Join(dir, reports.MarkdownFile))
	return t, err
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"runexp/engine/record"
	"runexp/reports"
)

func (a *app) compareCommand() *cobra.Command {
	var failOn failRule
	var csv bool
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare two result folders, cell by cell",
		Long:  "Compare sets result folder B against A, cell by cell, and shows how their\nenvironments differ.",
		Example: `  runexp compare results/before results/after
  runexp compare --fail-on worse baseline results/nightly`,
		Args:              takes(2, 2),
		ValidArgsFunction: completeFolders,
		RunE: func(_ *cobra.Command, args []string) error {
			return a.compare(args[0], args[1], failOn, csv)
		},
	}
	failOn.add(cmd)
	cmd.Flags().BoolVar(&csv, "csv", false, "print every metric, as CSV")
	return cmd
}

func (a *app) compare(dirA, dirB string, failOn failRule, csv bool) error {
	first, err := record.Open(dirA)
	if err != nil {
		return err
	}
	second, err := record.Open(dirB)
	if err != nil {
		return err
	}
	c, err := reports.Compare(first, second)
	if err != nil {
		return err
	}
	write := c.Write
	if csv {
		write = c.WriteCSV
	}
	if err := write(a.out); err != nil {
		return err
	}
	cells := map[failRule]int{failOnWorse: c.Worse(), failOnDifferent: c.Different()}[failOn]
	if cells > 0 {
		return failure{fmt.Errorf("%s is %s in %d of its cells", dirB, failOn, cells)}
	}
	return nil
}

// failRule says which differences make a comparison fail.
type failRule string

const (
	failOnWorse     failRule = "worse"
	failOnDifferent failRule = "different"
)

func (r *failRule) add(cmd *cobra.Command) {
	cmd.Flags().Func("fail-on", "exit with status 1 if any cell is `worse`, or different", func(text string) error {
		if *r = failRule(text); *r != failOnWorse && *r != failOnDifferent {
			return fmt.Errorf("write %s or %s", failOnWorse, failOnDifferent)
		}
		return nil
	})
}

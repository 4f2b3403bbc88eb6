package main

import (
	"github.com/spf13/cobra"

	"runexp/engine/plan"
)

func (a *app) planCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:               "plan SPEC",
		Short:             "List the runs, settings, commands, reboots and time; connect to nothing",
		Example:           "  runexp plan wan.yaml --set window=64KiB,1MiB --seed 7",
		Args:              takes(1, 1),
		ValidArgsFunction: completeSpecs,
		RunE: func(_ *cobra.Command, args []string) error {
			r, err := f.load(args[0])
			if err != nil {
				return err
			}
			p, err := plan.Make(r.Spec, plan.Options{Seed: r.ChooseSeed(), Shard: r.Shard})
			if err != nil {
				return err
			}
			return p.Write(a.out, r.Spec)
		},
	}
	f.addHosts(cmd)
	f.addPlan(cmd)
	f.acceptRest(cmd)
	return cmd
}

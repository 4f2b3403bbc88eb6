package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"runexp/engine"
)

func (a *app) restoreCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "restore SPEC",
		Short: "Undo what a killed agent left on the spec's hosts",
		Long: `Restore undoes what a killed agent left on the spec's hosts. With --allow-reboot
it also boots the normal system on a host that is on an experiment's boot.`,
		Example:           "  runexp restore wan.yaml --hosts testbed.yaml",
		Args:              takes(1, 1),
		ValidArgsFunction: completeSpecs,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := f.load(args[0])
			if err != nil {
				return err
			}
			if r.Spec.Emulated() {
				_, err = fmt.Fprintln(a.out, "This spec runs in the lab, which leaves nothing to restore. For real hosts, give the same --host or --hosts as for the run.")
				return err
			}
			if err := engine.Restore(cmd.Context(), r.Spec, a.options(&f)); err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.out, "Every host is as it was found.")
			return err
		},
	}
	f.addHosts(cmd)
	f.addSSH(cmd)
	f.addReboot(cmd)
	f.acceptRest(cmd)
	return cmd
}

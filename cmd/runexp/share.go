package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"runexp/engine/exchange"
)

func (a *app) shareCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "share DIR",
		Short: "Pack a result folder as a zip, without private details",
		Long: `Share packs a result folder without private.json, raw/ and the spec's ssh and
address values, and lists what it withheld. Unpacked, the zip verifies and
reproduces.`,
		Example:           "  runexp share results/wan/20270104T101500Z --out wan.zip",
		Args:              takes(1, 1),
		ValidArgsFunction: completeFolders,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" {
				dir, err := filepath.Abs(args[0])
				if err != nil {
					return err
				}
				out = dir + ".zip"
			}
			withheld, err := exchange.Share(args[0], out)
			if err != nil {
				return err
			}
			for _, item := range withheld {
				fmt.Fprintln(a.out, "Withheld:", printable(item))
			}
			_, err = fmt.Fprintln(a.out, "Wrote", out)
			return err
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "write the zip to `FILE`, which must be new (default DIR.zip)")
	return cmd
}

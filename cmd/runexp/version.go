package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"runexp/engine/record"
)

// version is set by the linker in a release.
var version string

// buildVersion is the release, or else what the Go tool knows of the checkout.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of runexp and of its result format",
		Args:  takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.out, "runexp %s (result format %d, %s, %s/%s)\n",
				buildVersion(), record.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

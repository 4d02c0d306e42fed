package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/workflows"
)

// version is set by the linker.
var version string

func versionName() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func versionCommand(a *app) *cobra.Command {
	return a.reporting(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs},
		func(context.Context, []string) error {
			if a.json {
				return printJSON(a, struct {
					Version string         `json:"version"`
					Go      string         `json:"go"`
					Formats map[string]int `json:"formats"`
				}{versionName(), runtime.Version(), map[string]int{"target": ledger.Format, "hash": batch.HashFormat, "state": workflows.NewestFormat}})
			}
			a.print(fmt.Sprintf("tidemark %s (%s %s/%s)", versionName(), runtime.Version(), runtime.GOOS, runtime.GOARCH))
			return nil
		})
}

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/othertool"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func adoptCommand(a *app) *cobra.Command {
	var dryRun bool
	c := a.reporting(&cobra.Command{
		Use:   "adopt TABLE",
		Short: "Take over a table that another tool filled",
		Long: `Take over a table that another tool filled: check its types and duplicates, add Tidemark's columns in
place, compare it by value, repair what differs, and go live. Stop the other tool first. The deleted flag
and the sync time of Fivetran, Airbyte, dlt and PeerDB are kept true from then on.`,
		Args: oneTable,
	}, func(ctx context.Context, names []string) error {
		tables, err := a.tables(ctx, names)
		if err != nil {
			return err
		}
		request := job.Request{Kind: job.Adopt, Actor: actor("")}
		if dryRun {
			return a.preview(ctx, tables, request)
		}
		return a.perform(ctx, tables, workflows.Ask{Request: request}, func(r result) string { return "adopted: " + describeLoad(r) })
	})
	c.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing; print which columns are kept true, and the differences; exit 4 if there are any")
	return c
}

// describeColumns has a line for each column that a copy has of its own.
func describeColumns(columns othertool.Columns) (text string) {
	for _, c := range columns {
		fate := "left alone"
		if c.Kept {
			fate = "kept true"
		}
		text += fmt.Sprintf("\n  %-10s  %s  (%s)", fate, c.Name, c.Describe())
	}
	return text
}

package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/report"
)

const reportedRuns = 200

func reportCommand(a *app) *cobra.Command {
	var out string
	c := a.command(&cobra.Command{Use: "report [TABLE...]", Short: "Write one HTML page of status, runs and charts"},
		func(ctx context.Context, names []string) error {
			tables, err := a.tables(ctx, names)
			if err != nil {
				return err
			}
			statuses, err := a.statuses(ctx, tables)
			if err != nil {
				return err
			}
			runs, err := a.runs(ctx, tables, reportedRuns)
			if err != nil {
				return err
			}
			page := report.Page{Pipeline: a.config.Name, Timezone: a.config.Timezone, At: time.Now()}
			for i := range tables {
				page.Tables = append(page.Tables, report.Table{Status: statuses[i], Runs: runs[i]})
			}
			if err := writeFile(out, func(w io.Writer) error { return report.Runs(w, page) }); err != nil {
				return err
			}
			a.print("wrote " + out)
			return nil
		})
	c.Flags().StringVar(&out, "out", "report.html", "the `FILE` to write")
	return c
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func syncCommand(a *app) *cobra.Command {
	var from, to string
	request := job.Request{Kind: job.Sync}
	c := a.reporting(&cobra.Command{
		Use:   "sync [TABLE...]",
		Short: "Backfill new tables, and load the others' changes",
		Example: `  tidemark sync
  tidemark sync bookings --from 2026-03-01 --to 2026-03-02`,
	}, func(ctx context.Context, names []string) error {
		tables, err := a.tables(ctx, names)
		if err != nil {
			return err
		}
		if request.From, request.FromID, err = a.cursorFlag("from", from); err != nil {
			return err
		}
		if request.To, request.ToID, err = a.cursorFlag("to", to); err != nil {
			return err
		}
		switch {
		case to != "" && from == "":
			return usage("--to without --from would read the table from its beginning", "give --from too")
		case to != "" && (request.FromID == nil) != (request.ToID == nil):
			return usage("one of --from and --to is an id, and the other a time", "give two ids for a sequence, and two times for any other cursor")
		case request.ToID != nil && *request.FromID >= *request.ToID, !request.To.IsZero() && !request.From.Before(request.To):
			return usage("--from is not before --to", "swap them; --to itself is left out of the range")
		}
		a.warnOfExclusions()
		return a.perform(ctx, tables, workflows.Ask{Request: request}, describeLoad)
	})
	c.Flags().StringVar(&from, "from", "", "re-read the rows whose cursor is at or after `TIME`, or an id for a sequence, and leave the watermark")
	c.Flags().StringVar(&to, "to", "", "with --from, stop before `TIME`")
	c.Flags().BoolVar(&request.Force, "force", false, "rewrite rows even if their hash is equal")
	return a.summarising(c)
}

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func reseedCommand(a *app) *cobra.Command {
	var watermark, reason string
	var fromTarget bool
	request := job.Request{Kind: job.Reseed}
	c := a.reporting(&cobra.Command{
		Use:   "reseed TABLE (--from-target | --watermark TIME)",
		Short: "Set a table's watermark, without reading rows",
		Args:  oneTable,
	}, func(ctx context.Context, names []string) error {
		if fromTarget == (watermark != "") {
			return usage("give exactly one of --from-target and --watermark", "--from-target resumes where the target's receipts end")
		}
		tables, err := a.tables(ctx, names)
		if err != nil {
			return err
		}
		if request.Watermark, request.WatermarkID, err = a.cursorFlag("watermark", watermark); err != nil {
			return err
		}
		request.Actor = actor(reason)
		submissions := submissionsFor(tables, workflows.Ask{Request: request})
		if err := a.submit(ctx, submissions, nil); err != nil {
			return err
		}
		results := resultsOf(submissions)
		for i, e := range submissions {
			if outcome := e.outcome.Load(); outcome.Ending == job.Succeeded {
				results[i].NextRows = &outcome.Estimate
			}
		}
		return a.report(results, func(r result) string {
			if r.NextRows == nil {
				return "reseeded" // A member that the config's patterns no longer find.
			}
			from := "its last receipt"
			if r.State == job.Backfilling {
				from = "its unfinished backfill"
			}
			if r.WatermarkID != nil {
				from = fmt.Sprint("id ", *r.WatermarkID)
			} else if r.Watermark != nil {
				from = words.Instant(*r.Watermark)
			}
			return fmt.Sprintf("reseeded at %s; the next sync will read about %s", from, words.Rows(*r.NextRows))
		})
	})
	c.Flags().BoolVar(&fromTarget, "from-target", false, "resume where the target's receipts end")
	c.Flags().StringVar(&watermark, "watermark", "", "resume from `TIME`, or after an id for a sequence")
	c.Flags().StringVar(&reason, "reason", "", "`TEXT` for the audit table")
	c.Flags().BoolVar(&request.TakeOver, "take-over", false, "take the table from another Temporal")
	c.Flags().BoolVar(&request.AcceptSource, "accept-source", false, "accept another, or a restored, source database")
	return c
}

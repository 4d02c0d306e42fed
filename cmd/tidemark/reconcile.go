package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/fragment"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

func reconcileCommand(a *app) *cobra.Command {
	var level, where string
	var dryRun bool
	c := a.reporting(&cobra.Command{
		Use:   "reconcile [TABLE...]",
		Short: "Find and repair what a cursor cannot see",
		Long: `Find and repair what a cursor cannot see. Only the rows that differ are written.

  quick    deletes, and writes that bypassed the cursor
  hashes   any difference between the source and what was loaded
  values   also edits made in the warehouse`,
	}, func(ctx context.Context, names []string) error {
		request := job.Request{Kind: job.Reconcile, Level: job.Level(strings.ToLower(level)), Where: strings.TrimSpace(where)}
		if !request.Level.Offered() {
			return usage(fmt.Sprintf("--level %q is not a level", level), "choose quick, hashes or values")
		}
		if err := fragment.Check(request.Where); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		tables, err := a.tables(ctx, names)
		if err != nil {
			return err
		}
		if dryRun {
			return a.preview(ctx, tables, request)
		}
		return a.perform(ctx, tables, workflows.Ask{Request: request}, func(r result) string {
			if r.Inserted+r.Updated+r.Deleted == 0 {
				return "no differences"
			}
			return "repaired: " + describeWrites(r)
		})
	})
	c.Flags().StringVar(&level, "level", string(job.Hashes), "how deep to look: quick, hashes or values")
	levels := cobra.FixedCompletions([]string{string(job.Quick), string(job.Hashes), string(job.Values)}, cobra.ShellCompDirectiveNoFileComp)
	_ = c.RegisterFlagCompletionFunc("level", levels) // The flag exists.
	c.Flags().StringVar(&where, "where", "", "compare only the rows that match `SQL`, which both sides must understand")
	c.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing; print the differences, and exit 4 if there are any")
	return c
}

// preview runs a dry run in this process.
func (a *app) preview(ctx context.Context, tables []config.Table, request job.Request) error {
	statuses, err := a.statuses(ctx, tables)
	if err != nil {
		return err
	}
	results := make([]result, len(tables))
	err = a.withPipeline(ctx, load.ReadOnly, func(ctx context.Context, p *load.Pipeline) error {
		for i, table := range tables {
			r := resultOf(table, workflows.Outcome{Ending: job.Succeeded, Status: statuses[i]})
			preview, err := reconcile.DryRun(ctx, p, starter.SettingsOf(a.config, table), request)
			r.DryRun, r.Samples, r.Warnings, r.Columns = true, preview.Samples, preview.Warnings, preview.Columns
			r.count(preview.Counts)
			if err != nil {
				r.Outcome, r.Error, r.class = job.Failed, a.redactor.String(err.Error()), fault.ClassOf(err)
			} else if preview.Hold != nil {
				r.Outcome, r.Hold, r.Error = job.Held, preview.Hold, preview.Hold.Describe(table.ID())
			}
			results[i] = r
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return a.report(results, describePreview)
}

func describePreview(r result) string {
	if r.code() == exitDone {
		return "no differences" + describeColumns(r.Columns)
	}
	text := fmt.Sprintf("would insert %s, update %s and delete %s; nothing was changed", words.Number(r.Inserted), words.Number(r.Updated), words.Number(r.Deleted))
	for _, s := range r.Samples {
		text += fmt.Sprintf("\n  %-10s  %s", s.Difference, s.Key)
		if len(s.Columns) > 0 {
			text += "  (" + strings.Join(s.Columns, ", ") + ")"
		}
	}
	return text + describeColumns(r.Columns)
}

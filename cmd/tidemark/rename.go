package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func renameCommand(a *app) *cobra.Command {
	var reason string
	request := job.Request{Kind: job.Reseed}
	c := a.reporting(&cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Follow a table that the source has renamed, without reading rows",
		Long: `Follow a table that the source has renamed, without reading rows. If the config names OLD, change that to NEW first.
The replica takes the name that the config gives NEW; set "as" to keep the one that it has. It is safe to repeat.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("rename takes a table's old name and its new one")
			}
			return nil
		},
	}, func(ctx context.Context, names []string) error {
		former, table, err := a.tablesToRename(ctx, names[0], names[1])
		if err != nil {
			return err
		}
		request.RenamedFrom, request.Actor = former.ID(), actor(reason)
		renaming := submissionsFor([]config.Table{table}, workflows.Ask{Request: request})
		var was *job.Status
		err = a.submit(ctx, renaming, func(link *cluster.Link) (err error) {
			was, err = a.formerStatus(ctx, link, former)
			return err
		})
		results := resultsOf(renaming)
		if err == nil && results[0].Outcome == job.Succeeded {
			err = a.retire(ctx, former, was, table, request.Actor)
		}
		if err != nil {
			return err
		}
		return a.report(results, func(result) string {
			return "renamed from " + former.ID() + "; its replica is " + table.As + ", and the next sync carries on from there"
		})
	})
	c.Flags().StringVar(&reason, "reason", "", "`TEXT` for the audit table")
	c.Flags().BoolVar(&request.TakeOver, "take-over", false, "take the table from another Temporal")
	return c
}

func (a *app) tablesToRename(ctx context.Context, from, to string) (former, table config.Table, err error) {
	if former.Schema, former.Name, err = config.SplitName(from); err != nil {
		return former, table, err
	}
	if table.Schema, table.Name, err = config.SplitName(to); err != nil {
		return former, table, err
	}
	if former.Name == "*" || table.Name == "*" || former.ID() == table.ID() {
		return former, table, usage("rename takes two different names, and no pattern", "run it once for each table, as in: tidemark rename orders sales.orders")
	}
	if _, err = a.tables(ctx, nil); err != nil {
		return former, table, err
	}
	a.leftOut = nil // Only the named table is reported.
	if a.config.HasEntry(former) {
		return former, table, usage("the config still names "+former.ID()+", so nothing was changed", "change that name to "+table.ID()+" in "+a.configPath+", then run this again")
	}
	if at := slices.IndexFunc(a.config.Tables, func(t config.Table) bool { return t.ID() == table.ID() }); at >= 0 {
		return former, a.config.Tables[at], nil
	}
	if out := a.config.LeftOutOf([]string{table.ID()}); len(out) > 0 {
		return former, table, out[0].Err
	}
	return former, table, usage("the config has no table "+table.ID()+", so nothing was changed", "check that the source has it; if no pattern matches it, add it to "+a.configPath)
}

// formerStatus is nil if no workflow has the old name.
func (a *app) formerStatus(ctx context.Context, link *cluster.Link, former config.Table) (*job.Status, error) {
	e := &submission{table: former}
	if found, err := a.findUnconfigured(ctx, link, e); err != nil || !found {
		return nil, err
	}
	return link.Status(ctx, e.table)
}

// retire moves the old name's schedules and pause to the new one, and ends whatever workflow still has the old.
func (a *app) retire(ctx context.Context, former config.Table, was *job.Status, table config.Table, by job.Actor) error {
	var submissions []*submission
	if was != nil && slices.Contains(was.Attention, job.AttentionPaused) {
		pause := workflows.Ask{Order: workflows.Pause, Request: job.Request{Actor: by}}
		if !was.PausedUntil.IsZero() {
			pause.For = max(time.Until(was.PausedUntil), time.Second)
		}
		submissions = submissionsFor([]config.Table{table}, pause)
	}
	old := &submission{table: former, ask: workflows.Ask{Order: workflows.HandOver}}
	err := a.withTemporal(ctx, func(link *cluster.Link) error {
		found, err := a.findUnconfigured(ctx, link, old)
		if old.table.IsMember() {
			old.ask = workflows.Ask{Request: job.Request{Kind: job.Remove, Actor: by}}
		}
		if found && !slices.Contains(submissions, old) {
			submissions = append(submissions, old)
		}
		if err != nil {
			return err
		}
		return link.MoveSchedules(ctx, former, table)
	})
	// One at a time, since those for one group would be merged.
	for i := 0; err == nil && i < len(submissions); i++ {
		if err = a.submit(ctx, submissions[i:i+1], nil); err != nil {
			break
		}
		if r := resultsOf(submissions[i : i+1])[0]; r.Outcome != job.Succeeded {
			err = errors.New("the replica has been renamed, but " + r.Table + " did not follow: " + r.Error + "\n  run this command again")
		}
	}
	return err
}

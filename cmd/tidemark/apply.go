package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

// inspection finds a reason to hold a table, such as lost state, before any tick does.
var inspection = workflows.Ask{Request: job.Request{Kind: job.Inspect}}

func applyCommand(a *app) *cobra.Command {
	var dryRun bool
	c := a.reporting(&cobra.Command{
		Use:   "apply",
		Short: "Make Temporal's schedules and table workflows match the config",
		Long:  "Make Temporal's schedules and table workflows match the config. It reads no rows, and is safe to repeat.",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		if _, err := a.tables(ctx, nil); err != nil {
			return err
		}
		if err := starter.CheckSchedules(a.config); err != nil {
			return err
		}
		for _, l := range a.leftOut {
			a.say(l.Err.Error())
		}
		a.warnOfExclusions()
		if dryRun {
			return a.previewApply(ctx)
		}
		return a.apply(ctx)
	})
	c.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing; print how the schedules would change")
	return c
}

// applied is what apply prints.
type applied struct {
	DryRun    bool             `json:"dry_run"`
	Schedules []starter.Change `json:"schedules"`
	Tables    []result         `json:"tables"`
	// Unconfigured are the tables that have left the config, and wait to be removed.
	Unconfigured []string `json:"unconfigured,omitempty"`
}

func (a *app) previewApply(ctx context.Context) error {
	out := applied{DryRun: true, Schedules: starter.ChangesFrom(a.config, nil)}
	err := a.withTemporal(ctx, func(link *cluster.Link) (err error) {
		if link.Client == nil {
			return nil
		}
		if out.Schedules, err = link.ScheduleChanges(ctx); err == nil {
			out.Unconfigured, err = link.Unconfigured(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.printApplied(out)
}

func (a *app) apply(ctx context.Context) error {
	var out applied
	var present bool
	submissions := submissionsFor(a.config.Tables, inspection)
	link, err := a.connect(ctx, cluster.Work)
	if err != nil {
		return err
	}
	if out.Schedules, err = link.ApplyConfig(ctx); err == nil {
		out.Unconfigured, err = link.Unconfigured(ctx)
	}
	if err == nil && link.Embedded == nil {
		present, err = link.HasWorker(ctx)
	}
	switch {
	case err != nil:
	case link.Embedded == nil && !present:
		a.say("no worker is polling the task queue " + a.config.Temporal.TaskQueue + "; nothing runs until `tidemark worker` does")
		err, submissions = inspectLater(ctx, link), nil
	case link.Hosting() && len(out.Schedules) > 0:
		a.say("schedules fire while `tidemark worker` runs")
	}
	if err = errors.Join(err, link.Close()); err == nil && submissions != nil {
		err = a.submit(ctx, submissions, nil)
	}
	if err != nil {
		return err
	}
	out.Tables = resultsOf(submissions)
	return a.printApplied(out)
}

// inspectLater asks for each table's inspection, and does not wait.
func inspectLater(ctx context.Context, link *cluster.Link) error {
	for _, table := range link.Config.Units() {
		if _, err := link.Ask(ctx, table, inspection); err != nil {
			return err
		}
	}
	return nil
}

// printApplied does not count a held table against apply, which has done its part.
func (a *app) printApplied(out applied) error {
	code := exitDone
	var notes []digest.Note
	for _, r := range out.Tables {
		if r.Outcome == job.Failed {
			code = worse(code, r.code())
			notes = append(notes, digest.Note{Table: r.Table, Text: r.Table + " was applied, but its jobs will fail: " + r.Error})
		} else if r.Hold != nil {
			notes = append(notes, digest.Note{Table: r.Table, Text: r.Hold.Describe(r.Table)})
		}
	}
	a.sayNotes(notes, len(out.Tables))
	for _, table := range out.Unconfigured {
		a.say(table + " is no longer in the config, but its workflow remains, and any slot keeps WAL\n  retire it:  " + job.Command("remove", table))
	}
	if a.json {
		out.Schedules, out.Tables = append([]starter.Change{}, out.Schedules...), append([]result{}, out.Tables...)
		return cmp.Or(printJSON(a, out), code.orNil())
	}
	for _, change := range out.Schedules {
		verb := change.Action + "d"
		if out.DryRun {
			verb = "would " + change.Action
		}
		a.print(strings.TrimSuffix(fmt.Sprintf("%s the schedule %s: %s", verb, change.ID, change.When), ": "))
	}
	if len(out.Schedules) == 0 {
		a.print("the schedules match the config")
	}
	return code.orNil()
}

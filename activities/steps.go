package activities

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/control"
	"github.com/tidemark-dev/tidemark/internal/cut"
	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// registerSteps says which function carries out each of a job's activities.
func (a *activities) registerSteps(r worker.ActivityRegistry) {
	register(a, r, step.PlanBackfill, forJob(a, load.PlanBackfill))
	register(a, r, step.ApplySchemaChanges, forJob(a, load.ApplySchemaChanges))
	register(a, r, step.PlanChanges, forJob(a, load.PlanChanges))
	register(a, r, step.PlanDeletes, forJob(a, load.PlanDeletes))
	register(a, r, step.PlanComparison, forJob(a, reconcile.PlanComparison))
	register(a, r, step.PlanClose, forJob(a, closing.PlanClose))

	register(a, r, step.LoadChunk, forBatch(a, load.Chunk))
	register(a, r, step.FinishPass, forBatch(a, load.FinishPass))
	register(a, r, step.CompareRange, forBatch(a, reconcile.CompareRange))
	register(a, r, step.ApplyDeletes, forBatch(a, load.ApplyDeletes))
	register(a, r, step.ClosePeriod, forBatch(a, closing.ClosePeriod))

	register(a, r, step.Reseed, forJob(a, control.Reseed))
	register(a, r, step.Signoff, forJob(a, closing.Signoff))
	register(a, r, step.Accept, forJob(a, closing.Accept))
	register(a, r, step.Remove, forJob(a, control.Remove))
	register(a, r, step.FindHold, forJob(a, inspect.FindHold))
	register(a, r, step.Discard, forJob(a, control.Discard))

	register(a, r, step.Cut, forGroup(a, cut.Run))
	register(a, r, step.ControlGroup, forGroup(a, cut.Control))
	register(a, r, step.PlanListing, forJob(a, reconcile.PlanListing))
	register(a, r, step.ListRange, forBatch(a, reconcile.ListRange))
	register(a, r, step.CheckGate, forJob(a, checkGate))
	register(a, r, step.RecordEnd, a.recordEnd)
	r.RegisterActivityWithOptions(forJob(a, load.MeasureSlot), activity.RegisterOptions{Name: workflows.SlotActivity})
}

func register[In, Out any](a *activities, r worker.ActivityRegistry, s step.Activity[In, Out], work func(context.Context, In) (Out, error)) {
	a.spans[s.Name] = s.Span
	r.RegisterActivityWithOptions(work, activity.RegisterOptions{Name: s.Name})
}

func checkGate(ctx context.Context, p *load.Pipeline, j job.Job) (bool, error) {
	return p.Source.Gate(ctx, j.Settings.Table.WaitFor.SQL)
}

// recordEnd records how a job ended, and lets go of the target.
func (a *activities) recordEnd(ctx context.Context, e job.End) (struct{}, error) {
	j, took := e.Job, time.Since(e.Job.AskedAt)
	if err := refuseReset(ctx, j); err != nil {
		return struct{}{}, err
	}
	metrics(j).Job(ctx, j.Request.Name(), e.Ending, took)
	slog.Info("job ended", "table", j.Settings.Table.ID(), "job", j.ID, "kind", j.Request.Name(), "outcome", string(e.Ending), "seconds", took.Seconds(),
		"rows_read", j.Counts.RowsRead, "inserted", j.Counts.Inserted, "updated", j.Counts.Updated, "deleted", j.Counts.Deleted, "cause", e.Error)
	return struct{}{}, a.run(ctx, j, func(ctx context.Context) (err error) {
		if e.Record {
			// The target may be the reason for the failure, and must not delay the news of it.
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			err = inspect.RecordEnding(ctx, a.pipeline.Store, j, e.Ending, e.Error)
		}
		return errors.Join(err, a.pipeline.Store.Release())
	})
}

// Package reconcile compares a table with its replica, one key range at a time, and repairs the rows that differ.
package reconcile

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// PlanComparison starts a comparison, or goes on with the job's.
func PlanComparison(ctx context.Context, p *load.Pipeline, j job.Job) (job.Plan, error) {
	return p.Plan(ctx, j, job.PartComparison, func(t *load.Table, ctx context.Context, step plan.Step) (job.Plan, error) {
		switch c := j.Comparison; {
		case step.Do == plan.StartComparison:
			return start(ctx, t, step.Level)
		case c.Next < c.Ranges:
			return job.Plan{Action: job.Compare, Comparison: c}, nil
		default:
			return job.Plan{Action: job.ApplyDeletes, Comparison: c}, nil
		}
	})
}

func start(ctx context.Context, t *load.Table, level job.Level) (job.Plan, error) {
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Plan{}, err
	}
	c, bounds, err := Split(ctx, t, level)
	if err != nil {
		return job.Plan{}, err
	}
	a := t.Attempt
	if len(bounds) > 0 {
		a.SetList(load.RangesList(a.Job), bounds)
	}
	// An unfinished comparison's list would count against this one's deletes.max.
	if list := load.ComparedList(a.Job); t.Ledger.PendingDeletes[list] > 0 {
		a.SetList(list, nil)
		a.Add(ledger.SetPendingDeletes{List: list})
	}
	if len(a.Batch.Lists) > 0 {
		err = t.Save(ctx)
	}
	return job.Plan{Action: job.Compare, Comparison: &c}, err
}

// Split divides the table into ranges and decides how deep to look. It changes nothing.
func Split(ctx context.Context, t *load.Table, level job.Level) (c job.Comparison, bounds []schema.Key, err error) {
	band := plan.RowFilter(*t.Job)
	if band != "" {
		if err := t.Replica.CheckBand(ctx, band); err != nil {
			return c, nil, err
		}
	}
	level, warnings := plan.LeastLevel(t.Facts(), level)
	t.Attempt.Warn(warnings...)
	c = job.Comparison{Level: level, Seq: t.Survey.Seq(), At: t.Seen.Clock}
	err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
		if c.Baseline, err = snapshot.Baseline(ctx); err != nil {
			return err
		}
		bounds, c.Rows, err = Ranges(ctx, t.Attempt, snapshot, postgres.Filter{Since: t.Ledger.Scope.ComparedSince(), Band: band})
		return err
	})
	c.Ranges = len(bounds) + 1
	c, warnings = plan.Depth(t.Facts(), c, postgres.SweepGap(t.Ledger.Baseline, c.Baseline, t.Ledger.Verified.Writes))
	t.Attempt.Warn(warnings...)
	return c, bounds, err
}

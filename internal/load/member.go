package load

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// IsSmall reports whether reading so many of the table's rows takes no longer than an ordinary sync.
func (t *Table) IsSmall(rows int64) bool { return rows <= longRows && !isSlow(t.Config, rows) }

// Prepare does for a member, before a cut, all that a job does before it reads: it finds holds, records the facts,
// applies schema changes, and starts a backfill if startsBackfill agrees. It returns the step that is left.
func Prepare(ctx context.Context, t *Table, watermark job.Mark, startsBackfill func(*Table) bool) (_ *Table, step plan.Step, err error) {
	for range maxSchemaChanges {
		t.groupWatermark, t.inCut = watermark, true
		if step, err = plan.Next(t.Facts()); err != nil {
			return t, step, err
		}
		if step, err = t.followSource(ctx, step); err != nil {
			return t, step, err
		}
		switch {
		case step.StartsOver() && startsBackfill(t):
			return t, plan.Step{Do: plan.ResumePass}, t.startFullPass(ctx, step)
		case step.Do != plan.ApplySchemaChanges:
			return t, step, nil
		}
		if err := t.applySchemaChanges(ctx); err != nil {
			return t, step, err
		}
		next, err := t.Pipeline.GatherFacts(ctx, *t.Job)
		if err != nil {
			return t, step, err
		}
		next.Attempt.Warnings, t = t.Attempt.Warnings, next
	}
	return t, step, fault.New(fault.Transient, t.Config.ID()+" keeps changing its columns", "run the command again once its migrations have ended")
}

const maxSchemaChanges = 20

// Join makes the table's receipts its group's. It accepts nothing else: any hold but that of lost state remains.
func (t *Table) Join(ctx context.Context, group job.Position) (err error) {
	a, from := t.Attempt, t.Job.Position
	mark, _ := plan.Watermark(t.Facts())
	if a.Lease.Epoch, err = t.Replica.TakeEpoch(ctx, t.Survey); err != nil {
		return err
	}
	a.Job.Position = group
	a.Begin("join")
	// The name of an older slot comes from the owner, which this receipt replaces.
	a.Add(ledger.NameSlot{Name: t.ownLog(), LSN: t.Ledger.LSN})
	a.Audit("join", fmt.Sprintf("the group %s, from %s", t.Config.Group, from.Owner), job.Actor{})
	if t.Ledger.Complete && mark.Before(t.Ledger.Mark) {
		a.Batch.Mark = mark
	}
	_, err = a.Commit(ctx)
	return err
}

// OwnLog returns the slot that the table has to itself, or nil.
func (t *Table) OwnLog() *postgres.Log {
	if t.ownLog() == "" {
		return nil
	}
	return t.log
}

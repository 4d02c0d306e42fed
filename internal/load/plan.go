package load

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// behindWarning is how far a standby may be behind before a job says so.
const behindWarning = time.Minute

// BehindWarnings warns of a standby that is far behind.
func BehindWarnings(source postgres.Identity) []string {
	if source.Behind <= behindWarning {
		return nil
	}
	return []string{"the source is a standby that has replayed nothing after " + source.Clock.Format(time.RFC3339) + ", and is behind its primary or cut off from it"}
}

// Plan checks the table, and asks the planner for the job's next step. If that belongs to the given part, prepare
// plans it, and the plan gets an epoch. Otherwise it answers with a hold, or with the part that must come first.
func (p *Pipeline) Plan(ctx context.Context, j job.Job, part job.Part, prepare func(*Table, context.Context, plan.Step) (job.Plan, error)) (job.Plan, error) {
	t, err := p.GatherFacts(ctx, j)
	if err != nil {
		return job.Plan{}, err
	}
	// This comes before all else, because the application is failing.
	if t.LogState.Harm != "" {
		if err := t.updatePublication(ctx); err != nil {
			return job.Plan{}, err
		}
	}
	step, err := plan.Next(t.Facts())
	if err != nil {
		return job.Plan{}, err
	}
	// These steps record the facts themselves.
	if (step.StartsOver() || step.Do == plan.ApplySchemaChanges) && step.Part() != part {
		return job.Plan{First: step.Part()}, nil
	}
	if step, err = t.followSource(ctx, step); err != nil || step.Hold != nil {
		return job.Plan{Action: job.Done, Report: job.Report{Hold: step.Hold}}, err
	}
	planned := job.Plan{First: step.Part()}
	if step.Do == plan.Done {
		planned.Action = job.Done
	} else if step.Part() == part {
		if planned, err = prepare(t, ctx, step); err != nil || planned.Report.Hold != nil {
			return planned, err
		}
	}
	return planned, t.complete(ctx, &planned)
}

// followSource takes the watermark, records the facts, and brings the slot in line with the receipts. Recording
// the facts may call for a comparison, so it returns the step anew.
func (t *Table) followSource(ctx context.Context, step plan.Step) (plan.Step, error) {
	if step.Hold != nil {
		return step, nil
	}
	if f := t.Facts(); f.Source.Standby && f.Rewound() && len(plan.Holds(f)) == 0 {
		t.Pipeline.Source.Reconnect()
		return step, ErrStandbyBehind
	}
	t.TakeWatermark()
	if !t.Config.IsMember() {
		t.Attempt.Warn(BehindWarnings(t.Seen)...)
	}
	if step.StartsOver() {
		return step, nil
	}
	// The facts are recorded before the slot is advanced, since a slot that is behind is one of them.
	for _, follow := range []func(context.Context) error{t.updatePublication, t.followToolColumns, t.recordChangedFacts, t.StartSlot, t.advanceSlot} {
		if err := follow(ctx); err != nil {
			return step, err
		}
	}
	if step.Do == plan.ApplySchemaChanges {
		return step, nil
	}
	return plan.NextRead(t.Facts()), nil
}

// TakeWatermark sets the watermark that the job starts from.
func (t *Table) TakeWatermark() {
	mark, warning := plan.Watermark(t.Facts())
	if t.Job.Position.Mark = mark; warning != "" {
		t.Attempt.Warn(warning)
	}
}

// complete adds the lease, if there are steps to run, and where the table stands.
func (t *Table) complete(ctx context.Context, planned *job.Plan) error {
	if planned.Action != "" && planned.Action != job.Done {
		if err := t.TakeEpoch(ctx); err != nil {
			return err
		}
		planned.Lease = t.Lease()
		planned.Lease.Long = t.isLong(*planned)
	}
	report := &planned.Report
	report.Standing, report.Warnings, report.RetainedWAL = t.Survey.Head.Standing(), t.Attempt.Warnings, t.LogState.Retained
	if report.Mark.At.IsZero() && t.Ledger.Complete {
		report.Mark = t.Job.Position.Mark
	}
	return nil
}

// Package control carries out an operator's decisions about a table. None of them reads rows.
package control

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/job"
)

// Reseed sets the table's position as the operator asks.
func Reseed(ctx context.Context, p *load.Pipeline, j job.Job) (job.Report, error) {
	if j.Request.RenamedFrom != "" {
		report, _, err := Rename(ctx, p, j)
		return report, err
	}
	t, err := p.GatherFacts(ctx, j)
	if err != nil {
		return job.Report{}, err
	}
	return ReseedTable(ctx, t)
}

// ReseedTable is Reseed for a table whose facts have been gathered.
func ReseedTable(ctx context.Context, t *load.Table) (report job.Report, _ error) {
	f := t.Facts()
	r, hold, err := plan.Reseed(f)
	if hold != nil || err != nil {
		return job.Report{Hold: hold}, err
	}
	if err := refuseFutureID(ctx, t); err != nil {
		return report, err
	}
	if r.ReadMark {
		mark, err := t.FirstWatermark(ctx)
		if err != nil {
			return report, err
		}
		r.SetMark(f, mark)
	}
	// Nothing may fail the job once the reseed has committed, or it would be reported as not done.
	estimate, err := t.EstimateSync(ctx, r.Mark, plan.ReadsAll(f) || r.Reseed.Compares())
	if err == nil {
		err = commitReseed(ctx, t, r)
	}
	if err != nil {
		return report, err
	}
	if t.StartSlot(ctx) != nil {
		r.Warnings = append(r.Warnings, "the new slot is not ready; the next sync makes it, or says why it cannot")
	}
	return job.Report{Standing: t.Survey.Head.Standing(), Mark: r.Mark, Estimate: estimate, Warnings: r.Warnings}, nil
}

// refuseFutureID keeps a watermark from hiding rows that are yet to be written, which no reconciliation before them could find.
func refuseFutureID(ctx context.Context, t *load.Table) error {
	id := t.Job.Request.WatermarkID
	if id == nil {
		return nil
	}
	highest, _, err := t.Pipeline.Source.HighestID(ctx, t.Relation, t.Seen)
	if highest = max(highest, 0); err != nil || *id <= highest {
		return err
	}
	return fault.New(fault.Usage, fmt.Sprintf("the watermark %d is ahead of the source, whose highest id is %d", *id, highest),
		"give an id up to which the replica is known to be right, or use --from-target")
}

func commitReseed(ctx context.Context, t *load.Table, r plan.Reseeding) error {
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	a := t.Attempt
	if !r.Reseed.Compares() {
		a.Add(r.Slot)
	} else if err := t.NameSlot(ctx, r.Slot); err != nil {
		return err
	}
	a.Batch.Kind, a.Batch.Mark = "reseed", r.Mark
	watermark := r.Mark.At.Format(time.RFC3339Nano)
	if r.Mark.Sequence != nil {
		watermark = fmt.Sprint("id ", r.Mark.Sequence.ID)
	}
	a.Audit("reseed", fmt.Sprintf("watermark %s, from %s", watermark, t.Ledger.Owner), t.Job.Request.Actor)
	return t.Save(ctx, r.Reseed)
}

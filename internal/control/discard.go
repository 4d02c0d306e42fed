package control

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/job"
)

// Discard drops what a cancelled job left for later jobs.
func Discard(ctx context.Context, p *load.Pipeline, j job.Job) (job.Report, error) {
	t, err := p.GatherFacts(ctx, j)
	if err != nil {
		return job.Report{}, err
	}
	cancel, due := plan.Cancel(t.Facts())
	if !due {
		return job.Report{}, nil
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Report{}, err
	}
	t.Attempt.Batch.Kind = "cancel"
	t.Attempt.Audit("cancel", "", j.Request.Actor)
	for list := range t.Ledger.PendingDeletes {
		if cancel.Drops(list) {
			t.Attempt.SetList(list, nil)
		}
	}
	if err := t.Save(ctx, cancel); err != nil {
		return job.Report{}, err
	}
	return job.Report{Standing: t.Survey.Head.Standing()}, nil
}

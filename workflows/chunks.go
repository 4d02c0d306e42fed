package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// loadChunks loads a pass's chunks, several at once, and then commits the receipt that ends the pass.
func (t *tableJob) loadChunks(ctx workflow.Context, plan job.Plan) error {
	pass := plan.Pass
	// The ledger remembers the passes that any job must finish; a large window is the job's to remember.
	if pass.Chunks > 1 && (pass.Kind.IsWindow() || pass.Kind == job.Rerun) {
		t.Job.Pass = pass
	}
	chunks := &batches{
		activity: step.LoadChunk, step: job.Step{Lease: plan.Lease, Pass: pass}, todo: plan.Todo,
		progress: job.Progress{Stage: string(pass.Kind), Rows: pass.Rows, Steps: pass.Chunks, Done: pass.Chunks - plan.Left},
	}
	if _, err := t.runBatches(ctx, chunks); err != nil || chunks.last.Again {
		return err
	}
	if plan.Left > len(plan.Todo) {
		return errYield
	}
	if pass.Chunks > 1 {
		chunks.step.Lease.Long = false // It reads nothing.
		if _, err := t.runBatch(ctx, step.FinishPass, chunks.step); err != nil {
			return err
		}
	}
	if plan.Own {
		t.Job.Pass, t.Job.Loaded = nil, true
	}
	if pass.Kind.IsWindow() {
		t.Window = &job.Volume{Rows: pass.Rows, Span: pass.Span()}
		if pass.Chunks == 1 {
			t.Window.Rows = chunks.last.Counts.RowsRead // The plan's figure may count a row once for each update.
		}
	}
	return nil
}

// deleteInRounds runs each round just after the gate was seen open.
func (t *tableJob) deleteInRounds(ctx workflow.Context, lease job.Lease) error {
	lease.Long = false // It reads by key.
	for round := 0; ; round++ {
		report, err := t.runBatch(ctx, step.ApplyDeletes, job.Step{Lease: lease, Index: round})
		if err != nil {
			return err
		}
		if t.steps++; !report.Again {
			return nil
		}
		if err := t.awaitGate(ctx); err != nil {
			return err
		}
	}
}

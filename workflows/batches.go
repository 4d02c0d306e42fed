package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// progress is what a job tells its table.
type progress struct {
	job.Progress
	Counts   job.Counts    `json:"counts,omitzero"`
	Standing *job.Standing `json:"standing,omitempty"`
}

// showProgress does not wait: progress that is lost costs nothing.
func (t *tableJob) showProgress(ctx workflow.Context, p job.Progress) {
	info := workflow.GetInfo(ctx)
	p.Name, p.Workflow = t.Job.Request.Name(), info.WorkflowExecution.ID
	if parent := info.ParentWorkflowExecution; parent != nil {
		workflow.SignalExternalWorkflow(ctx, parent.ID, "", progressSignal, progress{p, t.Job.Counts, t.Standing})
	}
}

// batches is a set of like steps, several of which run at once.
type batches struct {
	activity step.Batch
	step     job.Step
	todo     []int
	progress job.Progress
	// last is the report of the step that finished last. Its Again is set if any step's was: no more start then.
	last job.Report
}

// runBatch runs one step under a plan's lease.
func (t *tableJob) runBatch(ctx workflow.Context, activity step.Batch, s job.Step) (job.Report, error) {
	s.Job = t.Job
	report, err := call(onQueue(ctx, s.Lease), t, activity, s)
	t.applyReport(report, false)
	return report, t.orHeld(err)
}

// runBatches returns the steps that did not finish. It checks the gate before each.
func (t *tableJob) runBatches(ctx workflow.Context, b *batches) (unfinished []int, err error) {
	work, abandon := workflow.WithCancel(ctx)
	defer abandon()
	unfinished = slices.Clone(b.todo)
	selector, running := workflow.NewSelector(ctx), 0
	started, doneBefore := workflow.Now(ctx), b.progress.Done
	t.showEstimatedEnd(ctx, b, started, doneBefore)
	for next := 0; next < len(b.todo) || running > 0; {
		if next < len(b.todo) && err == nil && t.Hold == nil && !b.last.Again && running < t.Job.Settings.Table.Backfill.Parallel {
			if next > 0 {
				if err = t.awaitGate(ctx); err != nil {
					continue
				}
			}
			s, activity := b.step, b.activity
			s.Job, s.Index = t.Job, b.todo[next]
			activity.Summary = b.summary(s.Index)
			selector.AddFuture(start(onQueue(work, s.Lease), t, activity, s), func(f workflow.Future) {
				running--
				var report job.Report
				if failure := f.Get(ctx, &report); failure != nil {
					if work.Err() == nil || err == nil {
						err = failure
					}
					abandon()
					return
				}
				t.applyReport(report, false)
				if report.Hold == nil {
					unfinished = slices.DeleteFunc(unfinished, func(i int) bool { return i == s.Index })
					t.steps++
				}
				if report.Hold == nil && !report.Again {
					b.progress.Done++
				}
				report.Again = report.Again || b.last.Again
				b.last = report
				if len(unfinished) > 0 {
					t.showEstimatedEnd(ctx, b, started, doneBefore)
				}
			})
			next, running = next+1, running+1
			continue
		}
		if running == 0 {
			break
		}
		selector.Select(ctx)
	}
	t.measureRate(ctx, b, started, doneBefore)
	return unfinished, t.orHeld(err)
}

// summary reads like "Load the backfill, 3 of 12" or "Compare hashes".
func (b *batches) summary(index int) string {
	what, compares := strings.CutPrefix(b.progress.Stage, "compare ")
	if !compares {
		what = "the " + what
	}
	if b.progress.Steps > 1 {
		what += fmt.Sprintf(", %d of %d", index+1, b.progress.Steps)
	}
	return b.activity.Summary + " " + what
}

// showEstimatedEnd tells the table when the batches should end: by their own pace, or at first by the last one known.
func (t *tableJob) showEstimatedEnd(ctx workflow.Context, b *batches, started time.Time, doneBefore int) {
	p, now := b.progress, workflow.Now(ctx)
	left, rate := float64(p.Steps-p.Done), t.Job.Rate
	if limit := float64(t.Job.Settings.Table.MaxRowsPerSecond); limit > 0 && (rate == 0 || limit < rate) {
		rate = limit
	}
	// The first steps run side by side, so the pace shows only once they are all in.
	if done := p.Done - doneBefore; done >= t.Job.Settings.Table.Backfill.Parallel {
		p.EndsAt = now.Add(time.Duration(float64(now.Sub(started)) * left / float64(done)))
	} else if rate > 0 {
		p.EndsAt = started.Add(time.Duration(float64(p.Rows) * float64(p.Steps-doneBefore) / float64(p.Steps) / rate * float64(time.Second)))
	}
	t.showProgress(ctx, p)
}

// measureRate keeps the pace of a pass that was long enough for fixed costs not to matter.
func (t *tableJob) measureRate(ctx workflow.Context, b *batches, started time.Time, doneBefore int) {
	const enoughRows = 100_000
	if pass := b.step.Pass; pass != nil && pass.Pages.KeysSplit {
		return // These chunks scan the table for a few rows.
	}
	rows := float64(b.progress.Rows) * float64(b.progress.Done-doneBefore) / float64(b.progress.Steps)
	if took := workflow.Now(ctx).Sub(started); b.activity == step.LoadChunk && rows >= enoughRows && took > 0 {
		t.Job.Rate = rows / took.Seconds()
	}
}

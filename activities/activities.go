// Package activities adapts a job's steps to Temporal: heartbeats, traces, and errors that say
// whether to retry.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/semaphore"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cut"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/hook"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/redact"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// activities is what every activity shares. Secrets come from the worker's config, never from Temporal.
type activities struct {
	config   *config.Config
	pipeline *load.Pipeline
	redactor *redact.Redactor
	hooks    *hook.Runner
	// spans names the span of each activity that does not go by its own name.
	spans map[string]string
	// running has one taken for each step under way.
	running *semaphore.Weighted
	// target is this worker's. So is source, which is nil until a job has needed it.
	target config.TargetEnd
	source atomic.Pointer[config.SourceEnd]
}

// Register registers the activities under their fixed names, and those of alerts and hooks apart from the rest.
// The function that it returns waits until no step is under way, and lets no further one start.
func Register(r, alerts worker.ActivityRegistry, c *config.Config, p *load.Pipeline) (drain func(context.Context) error) {
	a := &activities{config: c, pipeline: p, redactor: redact.New(c.SecretValues()), running: semaphore.NewWeighted(math.MaxInt32), target: load.TargetOf(c)}
	a.spans, a.hooks = map[string]string{}, hook.NewRunner(c, p.Store)
	a.registerSteps(r)
	a.registerRelease1Steps(r)
	a.registerAlerts(alerts)
	alerts.RegisterActivityWithOptions(a.runHook, activity.RegisterOptions{Name: step.RunHook.Name})
	r.RegisterActivityWithOptions(trace, activity.RegisterOptions{Name: workflows.TraceActivity})
	return func(ctx context.Context) error { return a.running.Acquire(ctx, math.MaxInt32) }
}

func forJob[Out any](a *activities, work func(context.Context, *load.Pipeline, job.Job) (Out, error)) func(context.Context, job.Job) (Out, error) {
	return func(ctx context.Context, j job.Job) (out Out, err error) {
		err = a.run(ctx, j, func(ctx context.Context) (err error) {
			if err := a.refuseOtherSource(ctx, j); err != nil {
				return err
			}
			out, err = work(ctx, a.pipeline, j)
			return err
		})
		return out, err
	}
}

// forGroup is forJob for a step whose members' errors are part of its report.
func forGroup(a *activities, work func(context.Context, *load.Pipeline, job.Job, cut.Redact) (job.Report, error)) func(context.Context, job.Job) (job.Report, error) {
	return forJob(a, func(ctx context.Context, p *load.Pipeline, j job.Job) (job.Report, error) {
		return work(ctx, p, j, a.message)
	})
}

func forBatch(a *activities, work func(context.Context, *load.Pipeline, job.Step) (job.Report, error)) func(context.Context, job.Step) (job.Report, error) {
	return func(ctx context.Context, s job.Step) (job.Report, error) {
		s.Retry = activity.GetInfo(ctx).Attempt > 1
		return forJob(a, func(ctx context.Context, p *load.Pipeline, _ job.Job) (job.Report, error) {
			report, err := work(ctx, p, s)
			if held, ok := errors.AsType[*load.HeldError](err); ok {
				return job.Report{Hold: &held.Hold, Counts: report.Counts}, nil
			}
			return report, err
		})(ctx, s.Job)
	}
}

// run is the edge of every activity that works on a table.
func (a *activities) run(ctx context.Context, j job.Job, work func(context.Context) error) error {
	if err := refuseReset(ctx, j); err != nil {
		return err
	}
	if j.Settings.Pipeline != a.config.Name {
		return a.classify(ctx, fault.New(fault.Setup, fmt.Sprintf("a worker for the pipeline %q took a job of %q", a.config.Name, j.Settings.Pipeline),
			"give each pipeline its own temporal.task_queue"))
	}
	if err := a.refuseOtherTarget(j); err != nil {
		return a.classify(ctx, err)
	}
	if err := a.running.Acquire(ctx, 1); err != nil {
		return a.classify(ctx, err)
	}
	defer a.running.Release(1)
	ctx, stop := heartbeat(observe.Continue(ctx, j.Trace))
	defer stop()
	info := activity.GetInfo(ctx)
	stepName := cmp.Or(a.spans[info.ActivityType.Name], info.ActivityType.Name)
	err := observe.Span(ctx, stepName, work)
	if err == nil {
		return nil
	}
	// Any step may be the first to find the table gone, and only the first failure alerts.
	if table := j.Settings.Table; fault.ClassOf(err) == fault.Usage && !table.IsGroup() {
		err = cmp.Or(a.pipeline.WhyMissing(ctx, table), err)
	}
	if _, ok := errors.AsType[*warehouse.RolledBack](err); ok {
		metrics(j).Rollback(ctx)
	}
	if ctx.Err() == nil {
		slog.Warn("step failed", "table", j.Settings.Table.ID(), "job", j.ID, "step", stepName, "attempt", info.Attempt, "error", a.redactor.String(err.Error()))
	}
	return a.classify(ctx, err)
}

// refuseReset stops a job's workflow that was reset in Temporal. It would run outside its table's queue and
// pauses, and repeat an operator's request.
func refuseReset(ctx context.Context, j job.Job) error {
	if j.Run == "" || j.Run == activity.GetInfo(ctx).WorkflowExecution.RunID {
		return nil
	}
	return temporal.NewNonRetryableApplicationError("this job was reset in Temporal, so it does nothing\n  if its table still needs it, the table starts it again", step.WasReset, nil)
}

func metrics(j job.Job) observe.Table {
	return observe.Table{Pipeline: j.Settings.Pipeline, Name: j.Settings.Table.ID()}
}

func trace(ctx context.Context, t workflows.Trace) error {
	observe.RootSpan(ctx, t.Parent, t.Name, t.Start, t.End, t.Table, t.Failed)
	return nil
}

package workflows

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	testPipeline = "test"
	testTable    = "public.items"
)

var quietLog = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func testState(table config.Table) State {
	table.Schema, table.Name, table.Backfill = "public", "items", config.Backfill{ChunkRows: 1_000_000, Parallel: 3}
	return State{Format: StateFormat, Settings: job.Settings{Pipeline: testPipeline, Timezone: "Europe/Paris", Table: table}}
}

// world is what the fake activities find.
type world struct {
	// rows is a window's size, span the time that it covers, and pin how far its watermark trails the clock.
	rows      int64
	span, pin time.Duration
	// chunks is how many a pass has, if more than one.
	chunks      int
	counts      job.Counts
	retainedWAL int64
	hold        *job.Hold
	gateClosed  bool
	mismatch    bool
	// report is what a cut says of testTable.
	report job.MemberReport
	// These fail every attempt.
	planErr, chunkErr, finishErr, notifyErr, hookErr error
}

// fake stands for the activities. It hands out chunks as the planner does, and records what it is asked.
type fake struct {
	mu sync.Mutex
	world
	seq      int64
	finished map[int]bool
	// loads counts the chunks run, and jobs lists the requests planned or controlled.
	loads  int
	jobs   []job.Request
	alerts []job.Alert
	// incidents are those that alerts have opened and not resolved.
	incidents []string
	// measured is the last job that asked for the slot's WAL.
	measured job.Job
	written  job.Written
	hooks    []job.HookCall
}

func newFake(r worker.ActivityRegistry) *fake {
	f := &fake{world: world{rows: 100, span: time.Hour}, finished: map[int]bool{}}
	offer(r, f, step.CheckGate.Name, func(job.Job) (bool, error) { return !f.gateClosed, nil })
	for _, planner := range []step.Planner{step.PlanBackfill, step.PlanChanges, step.PlanComparison, step.PlanClose} {
		offer(r, f, planner.Name, f.plan)
	}
	offer(r, f, step.LoadChunk.Name, f.chunk)
	offer(r, f, step.FinishPass.Name, func(s job.Step) (job.Report, error) { return f.commit(s.Pass.Mark), f.finishErr })
	offer(r, f, step.CompareRange.Name, func(job.Step) (job.Report, error) { return job.Report{Counts: f.counts}, nil })
	offer(r, f, step.ApplyDeletes.Name, func(job.Step) (job.Report, error) { return f.commit(job.Mark{}), nil })
	offer(r, f, step.ClosePeriod.Name, f.closePeriod)
	for _, control := range []step.Control{step.Reseed, step.Signoff, step.Remove, step.FindHold, step.Discard} {
		offer(r, f, control.Name, f.control)
	}
	offer(r, f, step.Cut.Name, f.cut)
	offer(r, f, SlotActivity, func(j job.Job) (int64, error) {
		f.measured = j
		return f.retainedWAL, nil
	})
	offer(r, f, step.RecordEnd.Name, func(End) (bool, error) { return true, nil })
	offer(r, f, step.RunHook.Name, func(call job.HookCall) (bool, error) {
		f.hooks = append(f.hooks, call)
		return true, f.hookErr
	})
	offer(r, f, TraceActivity, func(Trace) (bool, error) { return true, nil })
	offer(r, f, AnnounceActivity, func(job.Alert) (int, error) { return 1, nil })
	offer(r, f, DeliverActivity, func(d Delivery) (bool, error) {
		if !d.Alert.Quiet {
			f.alerts = append(f.alerts, d.Alert)
		}
		if d.Alert.Incident != "" {
			f.incidents = append(f.incidents, d.Alert.Incident)
		}
		for _, incident := range d.Alert.Resolves {
			f.incidents = without(f.incidents, incident)
		}
		return true, f.notifyErr
	})
	return f
}

func offer[In, Out any](r worker.ActivityRegistry, f *fake, name string, work func(In) (Out, error)) {
	r.RegisterActivityWithOptions(func(_ context.Context, in In) (Out, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return work(in)
	}, activity.RegisterOptions{Name: name})
}

func (f *fake) plan(j job.Job) (job.Plan, error) {
	if !j.Begun {
		f.jobs, f.finished = append(f.jobs, j.Request), map[int]bool{}
	}
	switch {
	case f.planErr != nil:
		return job.Plan{}, f.planErr
	case f.hold != nil && !j.Approval.Volume && j.Approval.Deletes < max(f.hold.Rows, 1):
		return job.Plan{Action: job.Done, Report: job.Report{Hold: f.hold}}, nil
	case j.Settings.Table.FromLog && !j.Loaded:
	case j.Request.Kind == job.Reconcile:
		return job.Plan{Action: job.Compare, Comparison: &job.Comparison{Level: j.Request.Level, Ranges: 1}}, nil
	case j.Request.Kind == job.Close:
		return job.Plan{Action: job.ClosePeriod}, nil
	}
	const mostTodo = 250
	pass := job.Pass{ID: j.ID, Kind: job.Window, From: j.AskedAt.Add(-f.span), Rows: f.rows, Chunks: max(f.chunks, 1)}
	pass.Mark = job.Mark{Clock: j.AskedAt, At: j.AskedAt.Add(-f.pin)}
	if f.pin > 0 {
		pass.Mark.PinnedBy = "session 42"
	}
	if pass.Chunks > 1 {
		pass.Kind = job.Backfill
	}
	plan := job.Plan{Action: job.RunPass, Pass: &pass, Own: true, Left: pass.Chunks - len(f.finished), Report: job.Report{RetainedWAL: f.retainedWAL}}
	for i := 0; i < pass.Chunks && len(plan.Todo) < mostTodo; i++ {
		if !f.finished[i] {
			plan.Todo = append(plan.Todo, i)
		}
	}
	return plan, nil
}

func (f *fake) commit(mark job.Mark) job.Report {
	f.seq++
	return job.Report{Mark: mark, Standing: &job.Standing{Seq: f.seq, Complete: true, Written: f.written}}
}

func (f *fake) chunk(s job.Step) (report job.Report, _ error) {
	if f.chunkErr != nil {
		return report, f.chunkErr
	}
	f.finished[s.Index] = true
	f.loads++
	f.written = f.written.After(strconv.Itoa(f.loads), f.counts)
	if report = f.commit(s.Pass.Mark); s.Pass.Chunks > 1 {
		report.Mark, report.More, report.Standing.Complete = job.Mark{}, true, false
	}
	report.Counts = f.counts
	report.Counts.RowsRead = s.Pass.Rows / int64(s.Pass.Chunks)
	return report, nil
}

func (f *fake) cut(j job.Job) (job.Report, error) {
	report, member := f.commit(job.Mark{}), f.report
	member.Schema, member.Name, member.Chosen = "public", "items", len(j.Chosen) == 0 || j.Chosen[0].Table == testTable
	report.Members = []job.MemberReport{member}
	return report, nil
}

func (f *fake) closePeriod(s job.Step) (job.Report, error) {
	report := f.commit(job.Mark{})
	report.Closed = &job.Closed{Period: s.Job.Request.Period, Revision: 1, Hash: "0123456789abcdef", Matched: !f.mismatch}
	return report, nil
}

func (f *fake) control(j job.Job) (job.Report, error) {
	f.jobs = append(f.jobs, j.Request)
	report := f.commit(job.Mark{At: j.Request.Watermark, Clock: j.Request.Watermark})
	if j.Request.Kind == job.Signoff {
		report.Closed = &job.Closed{Period: j.Request.Period}
	}
	return report, nil
}

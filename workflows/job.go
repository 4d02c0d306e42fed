package workflows

import (
	"cmp"
	"errors"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// process is what a kind of job does to one table. It is run again from the top after the job has yielded, or a
// step has found its plan outdated, so it goes by what the job and the receipts say is done.
type process func(workflow.Context, *tableJob) error

// tableJob is one table's share of a job, while it runs.
type tableJob struct {
	Result
	interrupted *interruption
	// steps counts the chunks and ranges that this workflow has finished, and schemaChanges its changes of schema.
	steps, schemaChanges int
	// hasWork and hasDeletes say that the latest receipt leaves work for this job, and deletes among it.
	hasWork, hasDeletes bool
	// release1 says that the first release began the workflow.
	release1 bool
}

// These end a process early, and are no failure.
var (
	errYield    = errors.New("the job yields")
	errHeld     = errors.New("the table is held")
	errFinished = errors.New("nothing is left to do")
)

// maxRestarts bounds how often a job plans again after a step found its plan outdated.
const maxRestarts = 3

// forEachTable runs a process on each of a job's tables. One table's failure does not stop the others, but it
// fails the workflow, with every table's Result as the error's details.
func forEachTable[T any](ctx workflow.Context, request job.Request, tables []job.Job, run process, result func(*tableJob) T) (results []T, _ error) {
	work, interrupted := listenForInterruptions(ctx)
	var all jobResult
	var failure *Failure
	for _, j := range tables {
		j.Request, j.Run = request, workflow.GetInfo(ctx).OriginalRunID
		t := &tableJob{Result: Result{Job: j}, interrupted: interrupted}
		t.end(ctx, t.runWithRestarts(work, run))
		results, all.Tables, failure = append(results, result(t)), append(all.Tables, t.Result), cmp.Or(failure, t.Failure)
	}
	if failure != nil {
		return nil, temporal.NewNonRetryableApplicationError(failure.Message, string(failure.Class), nil, all)
	}
	return results, nil
}

func (t *tableJob) runWithRestarts(ctx workflow.Context, run process) error {
	for restarts := 0; ; restarts++ {
		t.hasWork = true
		err := run(ctx, t)
		if err == nil || errors.Is(err, errFinished) {
			return nil
		}
		switch class := failureOf(err).Class; {
		case class == step.WasReset:
			// Its table has either moved on, or starts the job again in its turn.
			return errYield
		case restarts == maxRestarts, !t.Job.Request.Kind.ReadsRows():
			return err
		case class == fault.Crowded:
			t.Job.Comparison, t.Job.Narrow = nil, true
		case class != fault.Fenced && class != fault.Reshaped:
			return err
		}
		t.Job.Position.LastRead = nil // A batch may have committed with no report.
	}
}

// finished spares a last plan that would find nothing left to do.
func (t *tableJob) finished() bool {
	j := t.Job
	if t.hasWork || j.Comparison != nil {
		return false
	}
	if j.Request.Kind == job.Reconcile || j.Request.Kind == job.Close {
		return j.Compared
	}
	return j.Loaded
}

// applyReport takes in a report. Chunks finish in any order, so only a plan or a reseed may move the position back.
func (t *tableJob) applyReport(report job.Report, authoritative bool) {
	position := &t.Job.Position
	t.Job.Counts.Add(report.Counts)
	if s := report.Standing; s != nil && (authoritative || s.Seq >= position.Seq) {
		t.Standing, position.Seq, position.LSN, position.Slot, position.Choice = s, s.Seq, s.LSN, s.Slot, s.Choice
		t.hasWork, t.hasDeletes = report.More, report.Deletes
	}
	position.LastRead = cmp.Or(report.LastRead, position.LastRead.After(report.Counts, t.Job.AskedAt))
	if !report.Mark.At.IsZero() {
		position.Mark = report.Mark
	}
	t.Hold, t.Closed = cmp.Or(report.Hold, t.Hold), cmp.Or(report.Closed, t.Closed)
	t.Estimate, t.RetainedWAL = max(t.Estimate, report.Estimate), max(t.RetainedWAL, report.RetainedWAL)
	t.Accepted, t.Warnings = cmp.Or(report.Accepted, t.Accepted), mergeWarnings(t.Warnings, report.Warnings)
}

func mergeWarnings(known, more []string) []string {
	const most = 20
	for _, warning := range more {
		if len(known) < most && !slices.Contains(known, warning) {
			known = append(known, warning)
		}
	}
	return known
}

// orHeld stops a process whose last step has held the table.
func (t *tableJob) orHeld(err error) error {
	if err == nil && t.Hold != nil {
		return errHeld
	}
	return err
}

package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// Result is how a table's share of a job ended, as the table's workflow reads it from any kind of job.
type Result struct {
	// Job is as it now stands. If Yielded, starting it again carries on.
	Job      job.Job       `json:"job"`
	Yielded  bool          `json:"yielded,omitempty"`
	Ending   job.Ending    `json:"ending,omitempty"`
	Standing *job.Standing `json:"standing,omitempty"`
	Hold     *job.Hold     `json:"hold,omitempty"`
	Failure  *Failure      `json:"failure,omitempty"`

	Warnings    []string    `json:"warnings,omitempty"`
	Closed      *job.Closed `json:"closed,omitempty"`
	Accepted    *int64      `json:"accepted,omitempty"`
	Estimate    int64       `json:"estimate,omitempty"`
	RetainedWAL int64       `json:"retained_wal,omitempty"`
	// Window is the volume of the window that was loaded, if one was.
	Window *job.Volume `json:"window,omitempty"`
	// Members is set by a group's job.
	Members packed.List[job.MemberReport] `json:"members,omitempty"`
}

// jobResult decodes the result of every job's workflow.
type jobResult struct {
	Tables []Result `json:"tables"`
}

// tableResult is the part of Result that every kind of job has.
type tableResult struct {
	Ending   job.Ending    `json:"ending,omitempty"`
	Yielded  bool          `json:"yielded,omitempty"`
	Hold     *job.Hold     `json:"hold,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	Standing *job.Standing `json:"standing,omitempty"`
	Job      job.Job       `json:"job"`
}

func (t *tableJob) result() tableResult {
	return tableResult{t.Ending, t.Yielded, t.Hold, t.Warnings, t.Standing, t.Job}
}

// end works out how the table's process ended, and has that recorded.
func (t *tableJob) end(ctx workflow.Context, err error) {
	end := job.End{Job: t.Job, Record: t.Job.Request.Kind.ReadsRows() && t.Job.Position.Seq > 0}
	switch {
	case err == nil && t.Hold == nil:
		t.Ending, end.Record = job.Succeeded, false
	case *t.interrupted == stop || ctx.Err() != nil:
		t.Ending, t.Hold = job.Cancelled, nil
	case t.Hold != nil:
		t.Ending, end.Error = job.Held, t.Hold.Cause
		end.Record = end.Record && t.Hold.Reason != t.Job.Held && t.Hold.Reason != job.OtherOwner
	case errors.Is(err, errYield):
		t.Yielded = true
		return
	default:
		t.Ending, t.Failure = job.Failed, failureOf(err)
		end.Error = t.Failure.Message
	}
	end.Ending = t.Ending
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: step.RecordEnd.Summary, StartToCloseTimeout: time.Minute, HeartbeatTimeout: defaultHeartbeatTimeout / 4,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	_ = workflow.ExecuteActivity(ctx, nameOf(t, step.RecordEnd), end).Get(ctx, nil) // The target may be why the job failed.
}

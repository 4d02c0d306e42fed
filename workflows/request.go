package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
)

// Order is an operator's control, which takes effect at once instead of joining the queue.
type Order string

// The orders.
const (
	Pause   Order = "pause"
	Resume  Order = "resume"
	Cancel  Order = "cancel"
	Approve Order = "approve"
	// HandOver is a group's to the workflow of a table that joins it, and a rename's to that of the old name.
	HandOver Order = "hand_over"
	// PickUp is a worker's to a table that a pattern newly matches.
	PickUp Order = "pick_up"
)

// Ask is a request or an order on its way to a table.
type Ask struct {
	Format   int    `json:"format,omitempty"`
	Pipeline string `json:"pipeline"`
	Table    string `json:"table"`
	// Chosen are the members that it is about, if Table is a config.GroupID. None means the whole group.
	Chosen packed.List[job.Chosen] `json:"chosen,omitempty"`
	// Request is the job to run or, with an Order, holds only its Actor.
	Request job.Request `json:"request"`
	Order   Order       `json:"order,omitempty"`
	// For is a pause's length; Wait delays its answer until no job is reading.
	For  time.Duration `json:"for,omitempty"`
	Wait bool          `json:"wait,omitempty"`
	// NewTables are those that a PickUp alerts of. Of the tables that come at once, one is sent them all.
	NewTables packed.List[string] `json:"new_tables,omitempty"`
	// Scheduled marks a tick.
	Scheduled bool `json:"scheduled,omitempty"`
	// Inherit says that a job that is running already has lost its command, so this one reports the rest of it.
	Inherit bool `json:"inherit,omitempty"`

	// Reply is the workflow that waits for the Outcome. A signal typed by a person has none.
	Reply string `json:"reply,omitempty"`
	Trace string `json:"trace,omitempty"`
	// Reminder only asks whether the table still knows of the request.
	Reminder bool `json:"reminder,omitempty"`
}

// Outcome is a table's answer.
type Outcome struct {
	Ending job.Ending `json:"ending"`
	Error  string     `json:"error,omitempty"`
	Class  job.Class  `json:"class,omitempty"`
	Status job.Status `json:"status"`
	Counts job.Counts `json:"counts,omitzero"`
	// Warnings are things that the operator should know, and Alerts the workflows that deliver alerts.
	Warnings []string    `json:"warnings,omitempty"`
	Alerts   []string    `json:"alerts,omitempty"`
	Estimate int64       `json:"estimate,omitempty"`
	Closed   *job.Closed `json:"closed,omitempty"`
	// Accepted counts the changes to a closed period that were accepted.
	Accepted *int64 `json:"accepted,omitempty"`
	// Members are the chosen tables of a group, which For picks from.
	Members packed.List[job.MemberReport] `json:"members,omitempty"`
	// Position answers HandOver.
	Position *job.Position `json:"position,omitempty"`
	// NoWorkflow says that the table has no workflow to answer.
	NoWorkflow bool `json:"no_workflow,omitempty"`
}

// Trace is the root span of a request, which is emitted once its end is known.
type Trace struct {
	Parent, Name, Table string
	Start, End          time.Time
	Failed              bool
}

// Request asks a table's workflow for something and waits, so that a schedule or a command shows the
// true outcome. It never starts a table's workflow: a tick must not invent state.
func Request(ctx workflow.Context, ask Ask) (Outcome, error) {
	info := workflow.GetInfo(ctx)
	ask.Reply, ask.Trace = info.WorkflowExecution.ID, observe.TraceParent(originalRunID(ctx))
	// A request that was reset has been sent already. This changes only a payload, which a replay does not compare.
	ask.Reminder = info.WorkflowExecution.RunID != originalRunID(ctx)
	outcome := await(ctx, ask)
	if outcome.NoWorkflow && ask.Scheduled {
		alertNoWorkflow(ctx, ask)
	}

	trace := Trace{Parent: ask.Trace, Name: "request", Table: ask.Table, Start: info.WorkflowStartTime, End: workflow.Now(ctx), Failed: outcome.Ending != job.Succeeded}
	if ask.Scheduled {
		trace.Name = "tick"
	}
	_ = workflow.ExecuteLocalActivity(locally(ctx), TraceActivity, trace).Get(ctx, nil) // Telemetry never fails a job.

	if outcome.Ending == job.Succeeded {
		return outcome, nil
	}
	return Outcome{}, temporal.NewNonRetryableApplicationError(outcome.Error, string(outcome.Ending), nil, outcome)
}

// await sends the ask, and reminders that end the wait if the table's workflow is terminated.
func await(ctx workflow.Context, ask Ask) (outcome Outcome) {
	replies := workflow.GetSignalChannel(ctx, replySignal)
	for patience := time.Minute; ; patience = min(2*patience, time.Hour) {
		err := workflow.SignalExternalWorkflow(ctx, TableID(ask.Pipeline, ask.Table), "", askSignal, ask).Get(ctx, nil)
		if err != nil {
			if replies.ReceiveAsync(&outcome) {
				return outcome
			}
			return Outcome{Ending: job.Failed, NoWorkflow: true, Error: ask.Table + " has no workflow in Temporal\n  " + RestartAdvice(ask.Table)}
		}
		if ok, _ := replies.ReceiveWithTimeout(ctx, patience, &outcome); ok {
			return outcome
		}
		if ctx.Err() != nil {
			return Outcome{Ending: job.Cancelled, Error: "the wait was cancelled; the job carries on"}
		}
		ask.Reminder = true
	}
}

// OutcomeOf recovers the Outcome from the error of a Request workflow that did not succeed.
func OutcomeOf(err error) (outcome Outcome, ok bool) {
	e, ok := errors.AsType[*temporal.ApplicationError](err)
	return outcome, ok && e.HasDetails() && e.Details(&outcome) == nil
}

package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// HooksWorkflow is the registered name of the workflow that runs the hooks of a table, or of a group and its members.
const HooksWorkflow = "tidemark.hooks"

// HooksID is the id of that workflow. There is one for each table or group, so Temporal never runs two at once.
// It does not start with TableID, because any ending could be part of another table's name.
func HooksID(pipeline, table string) string { return "tidemark-hooks/" + pipeline + "/" + table }

const (
	// loadsSignal carries further loads from a table, and hooksSignal a hookReport back.
	loadsSignal = "loads"
	hooksSignal = "hooks"
	// loadsPerReport spares a large group a signal for each member.
	loadsPerReport = 20
	maxHookEvents  = 2000
	// hookAttempts bounds how often workers may die under one hook. The activity bounds its failures.
	hookAttempts = 20
)

// hooksInput is the workflow's input, and the payload of loadsSignal.
type hooksInput struct {
	// Unit is the workflow of the table or the group.
	Unit             string                   `json:"unit"`
	Target           config.TargetEnd         `json:"target,omitzero"`
	HeartbeatTimeout time.Duration            `json:"heartbeat_timeout,omitempty"`
	Backlog          packed.List[pendingLoad] `json:"backlog"`
}

type pendingLoad struct {
	Load  job.Load          `json:"load"`
	Kinds []config.HookKind `json:"kinds"`
}

// hookReport tells a table how its hooks ended.
type hookReport struct {
	Results []hookResult `json:"results"`
}

type hookResult struct {
	Table string `json:"table"`
	Error string `json:"error,omitempty"`
	// Kept is the load that failed, unless a later one has taken it over.
	Kept *job.Load `json:"kept,omitempty"`
}

// runHooks runs each load's hooks in order, and ends when no load is left. It fails like a Request if a hook still does.
func runHooks(ctx workflow.Context, in hooksInput) (Outcome, error) {
	outcome := Outcome{Ending: job.Succeeded}
	var failures []hookResult
	// No signal may be left unread, and nothing blocks between reading them and a return.
	for in.receive(ctx); len(in.Backlog) > 0; in.receive(ctx) {
		if info := workflow.GetInfo(ctx); ctx.Err() == nil && (info.GetCurrentHistoryLength() > maxHookEvents || info.GetContinueAsNewSuggested()) {
			return Outcome{}, workflow.NewContinueAsNewError(ctx, HooksWorkflow, in)
		}
		var report hookReport
		for range min(len(in.Backlog), loadsPerReport) {
			result := in.runNext(ctx)
			report.Results = append(report.Results, result)
			if failures = slices.DeleteFunc(failures, func(r hookResult) bool { return r.Table == result.Table }); result.Error != "" {
				failures = append(failures, result)
			}
		}
		outcome.Alerts = append(outcome.Alerts, in.report(ctx, report)...)
	}
	if len(failures) == 0 {
		return outcome, nil
	}
	outcome.Ending, outcome.Error = job.Failed, describeFailures(failures)
	return Outcome{}, temporal.NewNonRetryableApplicationError(outcome.Error, string(outcome.Ending), nil, outcome)
}

// receive keeps one waiting load for each table, however slow its hooks are.
func (in *hooksInput) receive(ctx workflow.Context) {
	for _, more := range drain[hooksInput](ctx, loadsSignal) {
		in.Target, in.HeartbeatTimeout = more.Target, more.HeartbeatTimeout
		for _, next := range more.Backlog {
			if waiting := in.waiting(next.Load.Table); waiting != nil {
				*waiting = pendingLoad{mergeLoads(waiting.Load, next.Load), next.Kinds}
			} else {
				in.Backlog = append(in.Backlog, next)
			}
		}
	}
}

func (in *hooksInput) waiting(table string) *pendingLoad {
	if at := slices.IndexFunc(in.Backlog, func(p pendingLoad) bool { return p.Load.Table == table }); at >= 0 {
		return &in.Backlog[at]
	}
	return nil
}

// runNext runs the hooks of the oldest load, up to the first that fails.
func (in *hooksInput) runNext(ctx workflow.Context) hookResult {
	next := in.Backlog[0]
	in.Backlog = in.Backlog[1:]
	result := hookResult{Table: next.Load.Table}
	for i, kind := range next.Kinds {
		call := job.HookCall{Load: next.Load, Kinds: next.Kinds, Index: i, Target: in.Target}
		err := workflow.ExecuteActivity(in.withHook(ctx, i, kind), step.RunHook.Name, call).Get(ctx, nil)
		if in.receive(ctx); err == nil {
			continue
		}
		result.Error = fmt.Sprintf("hook %d (%s) of %s failed: %s", i+1, kind, result.Table, hookFailure(err))
		if later := in.waiting(result.Table); later != nil {
			later.Load = mergeLoads(next.Load, later.Load)
		} else {
			result.Kept = &next.Load
		}
		break
	}
	return result
}

func (in *hooksInput) withHook(ctx workflow.Context, index int, kind config.HookKind) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: AlertQueue(workflow.GetInfo(ctx).TaskQueueName), Summary: fmt.Sprintf("%s %d: %s", step.RunHook.Summary, index+1, kind),
		StartToCloseTimeout: stepTimeout, HeartbeatTimeout: cmp.Or(in.HeartbeatTimeout, defaultHeartbeatTimeout), WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 5 * time.Second, BackoffCoefficient: 4, MaximumInterval: 5 * time.Minute, MaximumAttempts: hookAttempts},
	})
}

func hookFailure(err error) string {
	switch {
	case temporal.IsCanceledError(err):
		return "its workflow was cancelled in Temporal\n  nothing, if that was intended"
	case temporal.IsTimeoutError(err):
		return "its worker stopped answering at every attempt\n  check that the worker has memory to spare"
	default:
		return failureOf(err).Message
	}
}

// report waits until the table has taken in the results, and returns the workflows that deliver its alerts.
func (in *hooksInput) report(ctx workflow.Context, report hookReport) []string {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	var reply Outcome
	// The signal fails if the table has been removed.
	if workflow.SignalExternalWorkflow(ctx, in.Unit, "", hooksSignal, report).Get(ctx, nil) == nil {
		workflow.GetSignalChannel(ctx, replySignal).ReceiveWithTimeout(ctx, time.Minute, &reply)
	}
	return reply.Alerts
}

// describeFailures gives the first in full, and counts the others.
func describeFailures(failures []hookResult) string {
	cause, remedy, found := strings.Cut(failures[0].Error, "\n  ")
	if len(failures) > 1 {
		cause += fmt.Sprintf(" (and hooks of %d more)", len(failures)-1)
	}
	if !found {
		remedy = "see the worker's log"
	}
	return cause + "\n  " + remedy
}

// mergeLoads returns the later load, with the rows of the earlier one added.
func mergeLoads(earlier, later job.Load) job.Load {
	if earlier.ID == later.ID { // A reset has sent it again.
		return later
	}
	later.Tables = slices.Clone(later.Tables)
	for _, old := range earlier.Tables {
		if at := slices.IndexFunc(later.Tables, func(c job.ChangedTable) bool { return c.Table == old.Table }); at >= 0 {
			c := &later.Tables[at]
			c.Inserted, c.Updated, c.Deleted = c.Inserted+old.Inserted, c.Updated+old.Updated, c.Deleted+old.Deleted
		} else {
			later.Tables = append(later.Tables, old)
		}
	}
	return later
}

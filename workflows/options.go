package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	defaultHeartbeatTimeout = 20 * time.Second
	// stepTimeout is a backstop. Heartbeats and the connections' own timeouts end a stuck step sooner.
	stepTimeout = 24 * time.Hour

	// A person who has just typed a command wants to hear within seconds that it cannot work. Work that
	// is under way, or that nobody watches, waits out an outage of about 90 seconds.
	hastyAttempts   = 3
	patientAttempts = 9
)

// call runs one of a job's activities.
func call[In, Out any](ctx workflow.Context, t *tableJob, activity step.Activity[In, Out], in In) (out Out, err error) {
	err = start(ctx, t, activity, in).Get(ctx, &out)
	return out, err
}

func start[In, Out any](ctx workflow.Context, t *tableJob, activity step.Activity[In, Out], in In) workflow.Future {
	return workflow.ExecuteActivity(withStep(ctx, t.Job, activity.Summary), nameOf(t, activity), in)
}

// withStep configures one of a job's activities.
func withStep(ctx workflow.Context, j job.Job, summary string) workflow.Context {
	attempts, heartbeat := int32(hastyAttempts), j.Settings.HeartbeatTimeout
	if j.Begun || j.Scheduled {
		attempts = patientAttempts
	}
	if heartbeat == 0 {
		heartbeat = defaultHeartbeatTimeout
	}
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: stepTimeout, HeartbeatTimeout: heartbeat, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 500 * time.Millisecond, MaximumInterval: 30 * time.Second, MaximumAttempts: attempts},
	})
}

// onQueue sends a step to the queue that its plan chose.
func onQueue(ctx workflow.Context, lease job.Lease) workflow.Context {
	if !lease.Long {
		return ctx
	}
	return workflow.WithTaskQueue(ctx, LongQueue(workflow.GetInfo(ctx).TaskQueueName))
}

// locally configures a step that only touches the worker's own telemetry.
func locally(ctx workflow.Context) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 5 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
}

// Failure is why a job failed.
type Failure struct {
	Message string    `json:"message"`
	Class   job.Class `json:"class"`
	// RolledBack says that a load's transaction was undone.
	RolledBack bool `json:"rolled_back,omitempty"`
	// Gate says that `wait_for` timed out.
	Gate bool `json:"gate,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// failureOf unwraps what an activity said from what Temporal wrapped around it.
func failureOf(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	if temporal.IsTimeoutError(err) {
		return &Failure{Class: fault.Transient, Message: "a step timed out on every attempt\n  check that a worker is running and has memory to spare; finished batches are kept"}
	}
	e, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return &Failure{Class: fault.Transient, Message: err.Error()}
	}
	f := &Failure{Class: fault.Class(e.Type()), Message: e.Message()}
	if e.HasDetails() {
		_ = e.Details(&f.RolledBack) // Other details say nothing about a rollback.
	}
	return f
}

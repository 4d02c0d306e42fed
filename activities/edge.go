package activities

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	// heartbeatEvery is how often the SDK is told the progress. The worker's throttle decides how often Temporal is.
	heartbeatEvery = 500 * time.Millisecond
	maxErrorBytes  = 4000
)

// heartbeat beats from a ticker, because reads and loads block for long.
func heartbeat(ctx context.Context) (_ context.Context, stop func()) {
	ctx, pulse := observe.WithPulse(ctx)
	beats, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(heartbeatEvery)
		defer ticker.Stop()
		for {
			select {
			case <-beats.Done():
				return
			case <-ticker.C:
				rows, waiting := pulse.Read()
				activity.RecordHeartbeat(ctx, job.Heartbeat{Rows: rows, Waiting: waiting})
			}
		}
	})
	return ctx, func() {
		cancel()
		beating.Wait()
	}
}

// byOperator says that someone paused or reset the activity with Temporal's own tools.
func byOperator(err error) bool {
	return errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
}

// message is an error's text as Temporal may store it.
func (a *activities) message(err error) string {
	message := a.redactor.String(err.Error())
	if len(message) > maxErrorBytes {
		message = strings.ToValidUTF8(message[:maxErrorBytes], "") + "..."
	}
	return message
}

// classify decides once whether an error is retried. The cause is left out, because Temporal would
// store its text unredacted.
func (a *activities) classify(ctx context.Context, err error) error {
	if temporal.IsCanceledError(context.Cause(ctx)) {
		return ctx.Err()
	}
	if byOperator(context.Cause(ctx)) {
		return temporal.NewApplicationError("the step was paused or reset in Temporal\n  unpause it, or run the job again; finished batches are kept", "interrupted")
	}
	if ctx.Err() != nil {
		return temporal.NewApplicationError("the step's worker stopped, or lost touch with Temporal\n  run the job again; finished batches are kept", "interrupted")
	}
	message, class := a.message(err), fault.ClassOf(err)
	_, rolledBack := errors.AsType[*warehouse.RolledBack](err)
	if class == fault.Transient {
		return temporal.NewApplicationError(message, string(class), rolledBack)
	}
	return temporal.NewNonRetryableApplicationError(message, string(class), nil, rolledBack)
}

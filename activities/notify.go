package activities

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/notify"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func (a *activities) registerAlerts(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.announce, activity.RegisterOptions{Name: workflows.AnnounceActivity})
	r.RegisterActivityWithOptions(a.deliver, activity.RegisterOptions{Name: workflows.DeliverActivity})
	r.RegisterActivityWithOptions(a.notify, activity.RegisterOptions{Name: workflows.NotifyActivity})
}

// announce logs and counts an alert, and returns how many endpoints there are to send it to.
func (a *activities) announce(ctx context.Context, alert job.Alert) (int, error) {
	if !alert.Quiet {
		observe.Table{Pipeline: alert.Pipeline, Name: alert.Table}.Alert(ctx, alert.Kind)
		slog.Warn("alert", "table", alert.Table, "kind", string(alert.Kind), "message", alert.Message, "action", alert.Action)
	}
	return len(a.config.Notify), nil
}

// deliver makes one attempt to send an alert to one endpoint.
func (a *activities) deliver(ctx context.Context, d workflows.Delivery) error {
	if err := a.send(ctx, d); err != nil {
		return a.classifyAnswer(ctx, err)
	}
	return nil
}

// classifyAnswer is classify for an error that may ask for a wait.
func (a *activities) classifyAnswer(ctx context.Context, err error) error {
	// Retry-After only lengthens the wait, or a short one would use up the attempts in seconds.
	if wait := notify.RetryAfter(err); fault.ClassOf(err) == fault.Transient && wait > usualWait(activity.GetInfo(ctx)) {
		return temporal.NewApplicationErrorWithOptions(a.redactor.String(err.Error()), string(fault.Transient), temporal.ApplicationErrorOptions{NextRetryDelay: wait})
	}
	return a.classify(ctx, err)
}

func (a *activities) send(ctx context.Context, d workflows.Delivery) error {
	var err error
	if d.Endpoint < 1 || d.Endpoint > len(a.config.Notify) {
		err = fault.New(fault.Setup, fmt.Sprintf("this worker's notify list has no entry %d", d.Endpoint), "give all workers the same config")
	} else {
		err = notify.Send(ctx, a.config.Notify[d.Endpoint-1], d.Alert)
	}
	if err != nil {
		slog.Error("an alert was not delivered", "endpoint", d.Endpoint, "table", d.Alert.Table, "kind", string(d.Alert.Kind), "error", err.Error())
	}
	return err
}

// usualWait is how long the retry policy waits after this attempt.
func usualWait(info activity.Info) time.Duration {
	p := info.RetryPolicy
	if p == nil {
		return 0
	}
	return time.Duration(min(float64(p.InitialInterval)*math.Pow(p.BackoffCoefficient, float64(info.Attempt-1)), float64(p.MaximumInterval)))
}

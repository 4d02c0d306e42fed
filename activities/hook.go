package activities

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

// strangerAttempts give a worker that has the hook a chance to take it from one that has not.
const strangerAttempts = 2

// runHook makes one attempt at a hook of this worker's config. Only a failure ends the retries, so a hook whose
// worker died runs again whatever its attempts.
func (a *activities) runHook(ctx context.Context, call job.HookCall) error {
	if err := a.running.Acquire(ctx, 1); err != nil {
		return a.classify(ctx, err)
	}
	defer a.running.Release(1)
	ctx, stop := heartbeat(ctx)
	defer stop()
	attempt, attempts, started := int(activity.GetInfo(ctx).Attempt), strangerAttempts, time.Now()
	h, err := a.hookOf(call)
	if err == nil {
		attempts, err = h.Attempts, a.hooks.Run(ctx, h, call)
	}
	log := slog.With("table", call.Load.Table, "load", call.Load.ID, "hook", call.Index+1, "attempt", attempt, "seconds", time.Since(started).Seconds())
	switch {
	case err == nil:
		log.Info("hook succeeded")
		return nil
	case ctx.Err() != nil:
		return a.classify(ctx, err)
	}
	log.Warn("hook failed", "error", a.message(err))
	if attempt >= attempts {
		return temporal.NewNonRetryableApplicationError(a.message(err), string(fault.ClassOf(err)), nil)
	}
	return a.classifyAnswer(ctx, err)
}

func (a *activities) hookOf(call job.HookCall) (config.Hook, error) {
	hooks := a.config.HooksOf(call.Load.Table)
	var cause string
	switch kinds := config.KindsOf(hooks); {
	case call.Load.Pipeline != a.config.Name:
		cause = fmt.Sprintf("a worker for the pipeline %q took it", a.config.Name)
	case call.Target.Differs(a.target):
		cause = fmt.Sprintf("the worker has another target (%s) than the one that was loaded (%s)", a.target, call.Target)
	case !slices.Equal(kinds, call.Kinds) || call.Index < 0 || call.Index >= len(hooks):
		cause = fmt.Sprintf("the worker's config has the hooks %v, and the config that last set up the table has %v", kinds, call.Kinds)
	default:
		return hooks[call.Index], nil
	}
	return config.Hook{}, fault.New(fault.Transient, cause, sameConfig)
}

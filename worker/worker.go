// Package worker runs Tidemark's workflows and activities for one config, on SDK workers of its own or on an application's.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-dev/tidemark/activities"
	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/workflows"
)

// undoLimit bounds the wait for cancelled steps to roll back. The target or a retry clears what they leave.
const undoLimit = 15 * time.Second

// Worker polls a config's task queues.
type Worker struct {
	jobs, long, alerts worker.Worker
	config             *config.Config
	pipeline           *load.Pipeline
	drain              func(context.Context) error
}

// Options configure a worker.
type Options struct {
	// Version, if set, makes Start set the SDK's binary checksum, which the whole process shares.
	Version string
	// Grace is how long Stop lets running steps finish before it abandons them. That is safe either way.
	Grace time.Duration
	// Failed, if set, is told when Temporal has refused the worker for so long that it no longer polls.
	Failed func(error)
	// HeartbeatEvery, if set, makes steps beat more often than every half of temporal.heartbeat_timeout.
	// Progress leaves, and a cancel arrives, only with a heartbeat. Dial the client with PatientHeartbeats.
	HeartbeatEvery time.Duration
}

// SDKOptions returns the settings with which Start polls the config's task queue.
func SDKOptions(cfg *config.Config, options Options) worker.Options {
	return worker.Options{
		// Steps wait for a connection in turn, so more of them would only fill the temporary disk.
		MaxConcurrentActivityExecutionSize: 2*cfg.Source.MaxConnections + 8,
		MaxHeartbeatThrottleInterval:       heartbeatThrottle(cfg, options),
		// A worker that has died should not keep its workflows from others for long.
		StickyScheduleToStartTimeout: time.Second,
		// A busy machine can keep a workflow task off the processor for longer than the default second.
		DeadlockDetectionTimeout: 8 * time.Second,
		WorkerStopTimeout:        options.Grace,
		OnFatalError:             options.Failed,
	}
}

// Start starts a worker that runs only Tidemark.
func Start(c client.Client, cfg *config.Config, options Options) (*Worker, error) {
	if options.Version != "" {
		// Left alone, the SDK would spend a third of a second hashing the executable.
		worker.SetBinaryChecksum(options.Version)
	}
	// It keeps the aliases, so that a caller may name a workflow by its function.
	w, err := register(worker.New(c, cfg.Temporal.TaskQueue, SDKOptions(cfg, options)), c, cfg, options)
	if err != nil {
		return nil, err
	}
	if err := w.jobs.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the worker: %w", err), w.Stop())
	}
	return w, nil
}

// Register adds Tidemark to an application's worker, which must poll cfg.Temporal.TaskQueue through c, and which
// the application then starts. Register itself starts polling the queues of long reads and of alerts.
func Register(own worker.Worker, c client.Client, cfg *config.Config, options Options) (*Worker, error) {
	return register(unaliased{own}, c, cfg, options)
}

func register(jobs worker.Worker, c client.Client, cfg *config.Config, options Options) (*Worker, error) {
	if cfg.HasPatterns() {
		return nil, fault.New(fault.Usage, "the config's tables still include a schema.* pattern", "call worker.ExpandPatterns first")
	}
	p, err := load.Open(cfg, load.ReadWrite)
	if err != nil {
		return nil, err
	}
	p.Version = options.Version
	steps := SDKOptions(cfg, options)
	steps.DisableWorkflowWorker = true
	w := &Worker{
		jobs: jobs, config: cfg, pipeline: p,
		long: worker.New(c, workflows.LongQueue(cfg.Temporal.TaskQueue), steps),
		alerts: worker.New(c, workflows.AlertQueue(cfg.Temporal.TaskQueue), worker.Options{
			DisableWorkflowWorker: true, MaxConcurrentActivityTaskPollers: 1, OnFatalError: options.Failed,
			MaxHeartbeatThrottleInterval: steps.MaxHeartbeatThrottleInterval,
		}),
	}
	if err := w.register(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	if err := errors.Join(w.long.Start(), w.alerts.Start()); err != nil {
		// The jobs' worker has not started, and may be the application's.
		w.long.Stop()
		w.alerts.Stop()
		return nil, errors.Join(fmt.Errorf("start the worker: %w", err), p.Close())
	}
	return w, nil
}

func (w *Worker) register() (err error) {
	// The SDK panics at a name that is taken.
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.New(fault.Usage, fmt.Sprintf("register Tidemark: %v", cause), "rename yours, or give Tidemark a task queue of its own and call worker.Start")
		}
	}()
	workflows.Register(w.jobs)
	w.drain = activities.Register(bothQueues{w.jobs, w.long}, w.alerts, w.config, w.pipeline)
	return nil
}

// bothQueues registers each step with two workers.
type bothQueues struct {
	worker.ActivityRegistry
	long worker.ActivityRegistry
}

func (b bothQueues) RegisterActivityWithOptions(step any, options activity.RegisterOptions) { // The SDK's signature.
	b.ActivityRegistry.RegisterActivityWithOptions(step, options)
	b.long.RegisterActivityWithOptions(step, options)
}

// Stop stops polling, on the worker that Register was given too, and closes the source and the target.
func (w *Worker) Stop() error {
	var stopping sync.WaitGroup
	stopping.Go(w.long.Stop)
	w.jobs.Stop()
	stopping.Wait()
	w.alerts.Stop()
	// The SDK cancels running steps, and does not wait for them.
	ctx, cancel := context.WithTimeout(context.Background(), undoLimit)
	defer cancel()
	_ = w.drain(ctx)
	return w.pipeline.Close()
}

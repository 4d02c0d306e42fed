package main

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/progress"
	"github.com/tidemark-dev/tidemark/job"
)

// watch shows progress until ctx ends, or until Temporal has been away for too long.
func (a *app) watch(ctx context.Context, link *cluster.Link, submissions []*submission) error {
	reached, workerSeen := time.Now(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(progressEvery + time.Duration(len(submissions))*20*time.Millisecond):
		}
		samples, err := sample(ctx, link, submissions)
		switch {
		case err == nil:
			reached = time.Now()
			a.display.Show(reached, samples)
		case time.Since(reached) > temporalPatience:
			return fault.Wrap(fault.Setup, err, "Temporal has stopped answering; the job carries on when it is back")
		}
		if link.Embedded == nil && time.Since(workerSeen) > workerPatience {
			if present, err := link.HasWorker(ctx); err == nil && !present {
				return fault.New(fault.Setup, "no worker is polling the task queue "+a.config.Temporal.TaskQueue+" any more", "run `tidemark worker`; the job then carries on")
			}
			workerSeen = time.Now()
		}
	}
}

func sample(ctx context.Context, link *cluster.Link, submissions []*submission) (samples []progress.Sample, err error) {
	for _, e := range submissions {
		if e.outcome.Load() != nil {
			continue
		}
		status, err := link.Status(ctx, e.table)
		if status != nil {
			for _, p := range status.MemberJobs {
				samples = append(samples, progress.Sample{Table: p.Table, Progress: p, Pulse: link.Pulse(ctx, p.Workflow)})
			}
		}
		switch {
		case err != nil:
			return nil, err
		case status != nil && status.Running != nil:
			samples = append(samples, progress.Sample{Table: e.table.ID(), Progress: *status.Running, Pulse: link.Pulse(ctx, status.Running.Workflow)})
		case status != nil && status.State == job.Paused && status.Queued > 0:
			samples = append(samples, progress.Sample{Table: e.table.ID(), Progress: job.Progress{Name: "paused"}, Pulse: job.Heartbeat{Waiting: job.Command("resume", e.table.ID())}})
		}
	}
	return samples, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/telemetry"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

const (
	workerPatience = 15 * time.Second
	alertPatience  = 5 * time.Second
	progressEvery  = 500 * time.Millisecond
	// temporalPatience is how long a cluster may be unreachable before a waiting command gives up on it.
	temporalPatience = 2 * time.Minute
)

// submission is one table's ask, on its way.
type submission struct {
	table config.Table
	ask   workflows.Ask
	// unconfigured says that the config has no settings to send for the table.
	unconfigured bool

	// members are the submissions that this one stands for, if table is a group.
	members []*submission

	id      string
	outcome atomic.Pointer[workflows.Outcome]
}

// prepare sends the table's settings, unless the submission starts no load: a signer's old copy of the
// config must not change what later syncs do.
func (e *submission) prepare(ctx context.Context, link *cluster.Link) error {
	switch {
	case e.unconfigured:
		return nil
	case e.ask.Order == workflows.Pause, e.ask.Order == workflows.Cancel, e.ask.Request.Kind == job.Signoff:
		return link.Ensure(ctx, e.table)
	default:
		return link.Configure(ctx, e.table)
	}
}

func submissionsFor(tables []config.Table, ask workflows.Ask) []*submission {
	submissions := make([]*submission, len(tables))
	for i, table := range tables {
		submissions[i] = &submission{table: table, ask: ask}
	}
	return submissions
}

// submit sends the submissions and waits for all their outcomes. One table's failure does not stop the others.
// If first is set, it runs once Temporal is reachable.
func (a *app) submit(ctx context.Context, submissions []*submission, first func(*cluster.Link) error) (err error) {
	signals, err := telemetry.Start(ctx, telemetry.Options{Version: versionName()})
	if err != nil {
		return err
	}
	defer func() { _ = signals.Shutdown(ctx) }() // A collector that is down does not fail a load.
	var merged []*submission
	for done := false; !done && err == nil; first = nil {
		var link *cluster.Link
		if link, err = a.connect(ctx, cluster.Work); err != nil {
			return err
		}
		if first != nil {
			err = first(link)
		}
		if merged == nil {
			merged = a.merge(submissions)
		}
		if err == nil {
			done, err = a.sendAndWait(ctx, link, merged)
		}
		err = errors.Join(err, link.Close())
	}
	return err
}

// sendAndWait reports false if the host that it joined exited first, so that this process must take over.
func (a *app) sendAndWait(ctx context.Context, link *cluster.Link, submissions []*submission) (done bool, err error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-link.HostGone():
			stop()
		case <-waiting.Done():
		}
	}()
	started := time.Now()
	if err = a.send(waiting, link, submissions); err == nil {
		err = a.await(waiting, link, submissions)
	}
	var alerts []string
	loaded := err == nil
	if loaded {
		alerts, err = a.awaitHooks(waiting, link, started)
	}
	switch {
	case err == nil:
		a.awaitAlerts(ctx, link, submissions, alerts)
		return true, nil
	case ctx.Err() != nil && loaded:
		a.say("stopped before the hooks had ended. The loads are kept, and the next command runs the hooks again.")
		return false, exitFailed
	case ctx.Err() != nil && link.Hosting():
		a.say("stopped. Finished batches are kept, and the next command carries on from there.")
		return false, exitFailed
	case ctx.Err() != nil:
		a.say("detached: the worker carries on. `tidemark status` shows how far it is, and `tidemark cancel TABLE` stops it.")
		return false, exitFailed
	case fault.ClassOf(err) != fault.Usage && link.LostHost(ctx):
		a.say("the process that ran Temporal has exited; taking over")
		return false, nil
	}
	return false, err
}

func (a *app) send(ctx context.Context, link *cluster.Link, submissions []*submission) (err error) {
	if link.Embedded == nil && len(submissions) > 0 {
		if err := a.awaitWorker(ctx, link); err != nil {
			return err
		}
	}
	for _, e := range submissions {
		if e.id != "" {
			continue
		}
		if err := e.prepare(ctx, link); err != nil {
			return err
		}
		e.ask.Inherit = link.Hosting()
		if e.id, err = link.Ask(ctx, e.table, e.ask); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) awaitWorker(ctx context.Context, link *cluster.Link) error {
	cause := fmt.Sprintf("no worker is polling the task queue %s in the namespace %s", a.config.Temporal.TaskQueue, link.Namespace)
	for deadline, told := time.Now().Add(workerPatience), false; time.Now().Before(deadline); told = true {
		if present, err := link.HasWorker(ctx); err != nil || present {
			return err
		}
		if !told {
			a.say(cause + "; waiting for one")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
	return fault.New(fault.Setup, cause+", so nothing was started", "run `tidemark worker` with this config, then try again")
}

func (a *app) await(ctx context.Context, link *cluster.Link, submissions []*submission) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching, waiting sync.WaitGroup
	watching.Go(func() { cancel(a.watch(ctx, link, submissions)) })
	for _, e := range submissions {
		if e.outcome.Load() != nil {
			continue
		}
		waiting.Go(func() {
			outcome, err := link.Await(ctx, e.id)
			if err == nil {
				err = a.shareOutcome(ctx, link, e, outcome)
			}
			if err != nil {
				cancel(fmt.Errorf("wait for %s: %w", e.table.ID(), err))
				return
			}
			e.outcome.Store(&outcome)
			for _, table := range append([]*submission{e}, e.members...) {
				if !table.table.IsGroup() {
					observe.Table{Pipeline: a.config.Name, Name: table.table.ID()}.Status(table.outcome.Load().Status)
				}
			}
		})
	}
	waiting.Wait()
	err := context.Cause(ctx)
	cancel(nil)
	watching.Wait()
	a.display.Clear()
	return err
}

// awaitAlerts gives alerts a moment to leave before their server stops. The rest go with the next command.
func (a *app) awaitAlerts(ctx context.Context, link *cluster.Link, submissions []*submission, alerts []string) {
	if !link.Hosting() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, alertPatience)
	defer cancel()
	for _, e := range submissions {
		alerts = append(alerts, e.outcome.Load().Alerts...)
	}
	for _, id := range alerts {
		_ = link.Client.GetWorkflow(ctx, id, "").Get(ctx, nil)
	}
}

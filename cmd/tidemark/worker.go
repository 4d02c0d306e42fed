package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/hook"
	"github.com/tidemark-dev/tidemark/internal/notify"
	"github.com/tidemark-dev/tidemark/internal/telemetry"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/worker"
)

func workerCommand(a *app) *cobra.Command {
	var format string
	c := a.command(&cobra.Command{
		Use:   "worker",
		Short: "Run jobs until stopped",
		Long: `Run jobs until stopped, and serve metrics and health checks. Without a Temporal address it also runs
the embedded server and its UI, and applies the schedules.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		if _, err := a.tables(ctx, nil); err != nil {
			return err
		}
		switch format {
		case "text":
			slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, a.logOptions(slog.LevelInfo))))
		case "json":
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, a.logOptions(slog.LevelInfo))))
		default:
			return usage(fmt.Sprintf("--log-format %q is not a format", format), "choose text or json")
		}
		for _, l := range a.leftOut {
			slog.Error("table left out", "table", l.Table.ID(), "error", l.Err)
		}
		if err := a.checkUnattended(ctx); err != nil {
			return err
		}
		signals, err := telemetry.Start(ctx, telemetry.Options{Version: versionName(), Prometheus: true})
		if err != nil {
			return err
		}
		defer func() { _ = signals.Shutdown(ctx) }() // A collector that is down does not fail the stop.
		return a.work(ctx, signals)
	})
	c.Flags().StringVar(&format, "log-format", "text", "text or json")
	return c
}

// checkUnattended finds the mistakes in the config that would otherwise show only once nobody is watching.
func (a *app) checkUnattended(ctx context.Context) error {
	return errors.Join(starter.CheckSchedules(a.config), notify.Check(ctx, a.config.Notify), hook.Check(ctx, a.config.Hooks()))
}

// work runs the worker until it is stopped. One that Temporal turns away exits, or it would look healthy and do nothing.
func (a *app) work(ctx context.Context, signals *telemetry.Telemetry) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	link, err := cluster.Connect(ctx, a.config, cluster.Options{Purpose: cluster.Serve, Version: versionName(), Say: a.say, WorkerFailed: stop})
	if err != nil {
		return err
	}
	err = a.serve(serving, link, signals)
	if refusal := context.Cause(serving); refusal != nil && ctx.Err() == nil {
		err = fault.Wrap(fault.Setup, fmt.Errorf("this worker keeps being turned away by Temporal: %w", refusal),
			"check that temporal.namespace exists, and start the worker again")
	}
	return errors.Join(err, link.Close())
}

func (a *app) serve(ctx context.Context, link *cluster.Link, signals *telemetry.Telemetry) error {
	started := []slog.Attr{slog.String("version", versionName()), slog.String("task_queue", a.config.Temporal.TaskQueue)}
	if link.Embedded != nil {
		changes, err := link.ApplyConfig(ctx)
		if err == nil {
			err = inspectLater(ctx, link)
		}
		if err != nil {
			return err
		}
		for _, change := range changes {
			slog.Info("schedule "+change.Action+"d", "schedule", change.ID, "when", change.When)
		}
		started = append(started, slog.String("temporal", link.Embedded.Address), slog.String("ui", "http://"+link.Embedded.UIAddress))
	}
	address, err := signals.Serve(a.config.Worker.Listen, func(ctx context.Context) error {
		_, err := link.Client.CheckHealth(ctx, &client.CheckHealthRequest{})
		return err
	})
	if err != nil {
		return err
	}
	slog.LogAttrs(ctx, slog.LevelInfo, "worker started", append(started, slog.String("metrics", "http://"+address+"/metrics"))...)
	worker.Watch(ctx, link.Starter, a.config)
	slog.Info("worker stopping; unfinished jobs carry on with the next one")
	return nil
}

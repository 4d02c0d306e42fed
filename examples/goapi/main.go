// Command goapi is an application that runs Tidemark on its own worker, behind a payload codec, and syncs a
// table as a step of its own workflow. It needs a Temporal server, a tidemark.yaml, and a key:
//
//	PAYLOAD_KEY=$(openssl rand -hex 32) go run . tidemark.yaml public.bookings
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"
	"google.golang.org/grpc"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/worker"
	"github.com/tidemark-dev/tidemark/workflows"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: goapi CONFIG TABLE")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(configPath, tableName string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cfg, err := config.Load(configPath)
	if err != nil {
		return err
	}
	if err := worker.ExpandPatterns(ctx, cfg); err != nil {
		return err
	}
	tables, err := cfg.Select([]string{tableName})
	if err != nil {
		return err
	}

	options, err := clientOptions(cfg)
	if err != nil {
		return err
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()

	own := sdk.New(c, cfg.Temporal.TaskQueue, worker.SDKOptions(cfg, worker.Options{}))
	own.RegisterWorkflow(DailyReport)
	own.RegisterActivity(Publish)
	tidemark, err := worker.Register(own, c, cfg, worker.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tidemark.Stop()) }()
	if err := own.Start(); err != nil {
		return err
	}

	s := starter.New(c, options, cfg)
	s.Ends = worker.Ends(ctx, cfg)
	if _, err := s.ApplyConfig(ctx); err != nil {
		return err
	}
	return report(ctx, s, tables[0])
}

func clientOptions(cfg *config.Config) (client.Options, error) {
	codec, err := newCodec(os.Getenv("PAYLOAD_KEY"))
	if err != nil {
		return client.Options{}, err
	}
	encrypting := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), codec)
	return client.Options{
		HostPort: cfg.Temporal.Address, Namespace: cfg.Temporal.Namespace, Logger: slog.Default(),
		DataConverter: encrypting,
		// An error's message is not a payload until this makes it one.
		FailureConverter:  temporal.NewDefaultFailureConverter(temporal.DefaultFailureConverterOptions{DataConverter: encrypting, EncodeCommonAttributes: true}),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{worker.PatientHeartbeats(), worker.ASCIIHeaders()}},
	}, nil
}

// report runs the application's workflow once, and prints its result and the table's status.
func report(ctx context.Context, s *starter.Starter, table config.Table) error {
	ref := workflows.TableRef{TaskQueue: s.Config.Temporal.TaskQueue, Pipeline: s.Config.Name, Table: table.ID(), Group: table.Group}
	started, err := s.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: ref.TaskQueue}, DailyReport, ref)
	if err != nil {
		return err
	}
	var result string
	if err := started.Get(ctx, &result); err != nil {
		return err
	}
	fmt.Println(result)
	status, err := s.Status(ctx, table)
	if status != nil {
		fmt.Printf("%s is %s, with %d rows\n", status.Table, status.State, status.Rows)
	}
	return err
}

// Package starter is the client's side of Temporal: it starts, asks, schedules and looks.
package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// Starter speaks for one config.
type Starter struct {
	Client    client.Client
	Config    *config.Config
	Namespace string
	// Owner names this Temporal in receipts. It must survive the loss of Temporal's state.
	Owner string
	// Searchable says that the namespace has Tidemark's search attributes.
	Searchable bool
	// AttentionSearchable says the same of TidemarkAttention, which the first release did not register.
	AttentionSearchable bool
	// TaskTimeout is the workflow task timeout; zero is Temporal's default.
	TaskTimeout time.Duration
	// Ends, if set, gives the source and the target that a worker must have to run the config's jobs.
	Ends func() config.Ends
	// Converter is the DataConverter in the Client's options; nil is the default. Workers encode memos and
	// heartbeats with it, and the SDK returns both undecoded.
	Converter converter.DataConverter
}

// New returns a Starter for a client that was dialled with the given options.
func New(c client.Client, options client.Options, cfg *config.Config) *Starter {
	address, namespace := cmp.Or(options.HostPort, client.DefaultHostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	return &Starter{
		Client: c, Config: cfg, Namespace: namespace, Converter: options.DataConverter,
		Owner: fmt.Sprintf("%s (namespace %s, pipeline %s)", address, namespace, cfg.Name),
	}
}

// converterFor returns the converter as the worker had it when it encoded a payload. A codec may take its key from that.
func (s *Starter) converterFor(origin converter.SerializationContext) converter.DataConverter {
	if s.Converter == nil {
		return converter.GetDefaultDataConverter()
	}
	return converter.WithDataConverterSerializationContext(s.Converter, origin)
}

// workflowConverter decodes a workflow's memo.
func (s *Starter) workflowConverter(workflowID string) converter.DataConverter {
	return s.converterFor(converter.WorkflowSerializationContext{Namespace: s.Namespace, WorkflowID: workflowID})
}

// SettingsOf returns what a table's workflow is told of the config.
func SettingsOf(c *config.Config, table config.Table) job.Settings {
	settings := job.Settings{Format: workflows.FormatOf(table), Pipeline: c.Name, Timezone: c.Timezone, Table: table, HeartbeatTimeout: c.Temporal.HeartbeatTimeout}
	if table.IsGroup() {
		settings.Group = c.Group(table.Group)
	}
	return settings
}

func (s *Starter) tableID(table config.Table) string {
	return workflows.TableID(s.Config.Name, table.ID())
}

// Configure starts a table's workflow if there is none, and sends it the settings either way:
// starting alone would leave a running workflow with its old ones. For a member, that is its group's workflow.
func (s *Starter) Configure(ctx context.Context, table config.Table) error {
	table = s.Config.UnitOf(table)
	if _, err := s.reachable(ctx, table); err != nil {
		return err
	}
	return s.configure(ctx, table)
}

// Ensure starts a table's workflow if there is none, and leaves a running one its settings.
func (s *Starter) Ensure(ctx context.Context, table config.Table) error {
	table = s.Config.UnitOf(table)
	if running, err := s.reachable(ctx, table); running || err != nil {
		return err
	}
	return s.configure(ctx, table)
}

// reachable reports whether a table's workflow is running. It fails if that is on another task queue,
// which a workflow never leaves, because a request would then wait for ever.
func (s *Starter) reachable(ctx context.Context, table config.Table) (bool, error) {
	info, err := s.running(ctx, table)
	if info == nil || info.GetTaskQueue() == s.Config.Temporal.TaskQueue {
		return info != nil, err
	}
	return false, fault.New(fault.Usage,
		fmt.Sprintf("the workflow of %s runs on the task queue %s, but temporal.task_queue is %s", table.ID(), info.GetTaskQueue(), s.Config.Temporal.TaskQueue),
		fmt.Sprintf("put the setting back; or terminate the workflow %s in Temporal, then run `%s`", s.tableID(table), job.Command("reseed", table.ID(), "--from-target")))
}

func (s *Starter) configure(ctx context.Context, table config.Table) error {
	if s.Config.HasPatterns() {
		return fault.New(fault.Usage, "the config's tables still include a schema.* pattern", "call worker.ExpandPatterns first")
	}
	settings := SettingsOf(s.Config, table)
	settings.Searchable = s.Searchable
	if s.Ends != nil {
		settings.Ends = s.Ends()
	}
	state := workflows.State{Format: settings.Format, Settings: settings, Position: job.Position{Owner: s.Owner}}
	options := client.StartWorkflowOptions{
		TaskQueue: s.Config.Temporal.TaskQueue, WorkflowTaskTimeout: s.TaskTimeout,
		StaticSummary: "Replicates a table",
	}
	name := workflows.TableWorkflow
	if table.IsGroup() {
		name, options.StaticSummary = workflows.GroupWorkflow, "Replicates a group of tables"
	}
	configuration := workflows.Configuration{Settings: settings, AttentionSearchable: s.AttentionSearchable}
	_, err := s.Client.SignalWithStartWorkflow(ctx, s.tableID(table), workflows.ConfigureSignal, configuration, options, name, state)
	if err != nil {
		return fmt.Errorf("start the workflow of %s: %w", table.ID(), err)
	}
	return nil
}

// Ask sends a request or an order to a table's workflow, or to that of its group, and returns the id to Await.
func (s *Starter) Ask(ctx context.Context, table config.Table, ask workflows.Ask) (string, error) {
	if table.IsMember() {
		ask.Chosen, table = []job.Chosen{{Table: table.ID()}}, config.UnitOfGroup(table.Group)
	}
	ask.Format, ask.Pipeline, ask.Table = workflows.StateFormat, s.Config.Name, table.ID()
	name := string(ask.Order)
	if name == "" {
		name = string(ask.Request.Kind)
	}
	id := fmt.Sprintf("%s/ask-%s-%s", s.tableID(table), name, strings.ToLower(rand.Text()[:10]))
	options := client.StartWorkflowOptions{ID: id, TaskQueue: s.Config.Temporal.TaskQueue, WorkflowTaskTimeout: s.TaskTimeout, StaticSummary: "tidemark " + name}
	if _, err := s.Client.ExecuteWorkflow(ctx, options, workflows.RequestWorkflow, ask); err != nil {
		return "", fmt.Errorf("ask %s: %w", table.ID(), err)
	}
	return id, nil
}

// Await returns the outcome of an Ask. Its error is about reaching Temporal, never about the job.
func (s *Starter) Await(ctx context.Context, id string) (outcome workflows.Outcome, err error) {
	err = s.Client.GetWorkflow(ctx, id, "").Get(ctx, &outcome)
	if failed, ok := workflows.OutcomeOf(err); ok {
		return failed, nil
	}
	return outcome, err
}

// pollerSilence is longer than a worker's long poll. The server lists a dead worker for five minutes.
const pollerSilence = 75 * time.Second

// HasWorker reports whether a worker has lately polled the task queue.
func (s *Starter) HasWorker(ctx context.Context) (bool, error) {
	queue, err := s.Client.DescribeTaskQueue(ctx, s.Config.Temporal.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return false, fmt.Errorf("look for workers: %w", err)
	}
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerSilence {
			return true, nil
		}
	}
	return false, nil
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

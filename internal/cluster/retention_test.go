package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

// host hosts the config's folder, with no worker of Tidemark's.
func host(t *testing.T, c *config.Config) *Link {
	link := &Link{Starter: &starter.Starter{Config: c}}
	require.NoError(t, link.embed(t.Context(), Options{Purpose: Work}))
	return link
}

// requireRuns waits until the server lists just these runs, the schedules' own included.
func requireRuns(t *testing.T, link *Link, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		page, err := link.Client.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: "TemporalNamespaceDivision IS NULL OR TemporalNamespaceDivision IS NOT NULL",
		})
		require.NoError(c, err)
		var runs []string
		for _, run := range page.GetExecutions() {
			runs = append(runs, fmt.Sprint(run.GetType().GetName(), " ", run.GetStatus()))
		}
		require.ElementsMatch(c, want, runs)
	}, time.Minute, 20*time.Millisecond)
}

func TestTheHostDeletesOldRunsThatNothingReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tidemark.yaml")
	require.NoError(t, os.WriteFile(path, []byte(
		"{name: p, temporal: {retention: 90d}, source: {url: 'postgres://127.0.0.1/unused'}, target: {duckdb: w.duckdb}, tables: [{name: t, cursor: ts}]}"), 0o600))
	c, err := config.Load(path)
	require.NoError(t, err)
	ctx, link := t.Context(), host(t, c)
	defer func() { require.NoError(t, link.Close()) }()

	w := worker.New(link.Client, "q", worker.Options{})
	for _, name := range []string{workflows.TableWorkflow, workflows.HooksWorkflow, workflows.RequestWorkflow, workflows.SyncWorkflow} {
		w.RegisterWorkflowWithOptions(func(workflow.Context) error { return nil }, workflow.RegisterOptions{Name: name})
	}
	require.NoError(t, w.Start())
	start := func(name, queue string) client.WorkflowRun {
		run, err := link.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: name, TaskQueue: queue}, name)
		require.NoError(t, err)
		return run
	}
	for _, name := range []string{workflows.TableWorkflow, workflows.HooksWorkflow, workflows.HooksWorkflow, workflows.RequestWorkflow, workflows.SyncWorkflow} {
		require.NoError(t, start(name, "q").Get(ctx, nil))
	}
	start(workflows.SyncWorkflow, "unpolled")
	start(workflows.TableWorkflow, "unpolled")
	require.NoError(t, link.Client.TerminateWorkflow(ctx, workflows.TableWorkflow, "", ""))
	schedule, err := link.Client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: "s", TriggerImmediately: true, Action: &client.ScheduleWorkflowAction{Workflow: workflows.RequestWorkflow, TaskQueue: "q"},
	})
	require.NoError(t, err)
	const request = "tidemark.request Completed"
	kept := []string{"tidemark.sync Running", "tidemark.table Terminated", "tidemark.hooks Completed"}
	ended := []string{request, request, "tidemark.sync Completed", "tidemark.table Completed", "tidemark.hooks Completed"}
	requireRuns(t, link, slices.Concat(kept, ended, []string{"temporal-sys-scheduler-workflow Running"})...)
	require.NoError(t, schedule.Delete(ctx))
	requireRuns(t, link, slices.Concat(kept, ended, []string{"temporal-sys-scheduler-workflow Terminated"})...)
	w.Stop()
	requireNamespaceRetention(t, link, 90*24*time.Hour)

	// The runs closed under a long retention, as the first release's did.
	require.NoError(t, link.Close())
	c.Temporal.Retention = time.Millisecond
	link = host(t, c)
	requireRuns(t, link, append(kept, request)...)
	requireNamespaceRetention(t, link, 45*24*time.Hour)

	// A command's request goes after a day.
	later := time.Now().Add(commandGrace + time.Hour)
	link.stopRetention()
	require.NoError(t, link.deleteExpired(ctx, later, time.Hour))
	requireRuns(t, link, kept...)
}

func requireNamespaceRetention(t *testing.T, link *Link, want time.Duration) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		described, err := link.Client.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: link.Namespace})
		require.NoError(c, err)
		require.Equal(c, want, described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())
	}, time.Minute, 20*time.Millisecond)
}

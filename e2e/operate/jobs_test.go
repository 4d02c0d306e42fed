package operate

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestEachJobHasItsOwnTypeAndDoesNothingIfItIsReset(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 20)
	r.Configure(items)
	_, c := serve(r)
	r.Sync()
	r.Sync()
	r.Reconcile("hashes")
	r.Run(0, "close", "2024-03")
	r.Run(0, "reseed", "items", "--from-target")
	r.Run(0, "pause", "items")
	r.Exec("UPDATE items SET amount = 0")
	written := func() [][]string {
		return r.Query("SELECT (SELECT count(*) FROM landing._tm_receipts), (SELECT count(*) FROM landing._tm_audit), (SELECT sum(amount) FROM landing.items)")
	}
	before := written()

	for kind, summary := range map[string]string{
		"backfill": "Load the backfill", "sync": "Load the window", "reconcile": "Compare hashes", "close": "add up both sides", "reseed": "Set the watermark",
	} {
		var runs []*workflow.WorkflowExecutionInfo
		r.Eventually("the "+kind+" is listed", func() bool {
			runs = c.List("WorkflowType = 'tidemark." + kind + "' AND TidemarkTable = 'public.items'")
			return len(runs) > 0
		})
		require.Len(t, runs, 1, kind)
		var steps string
		for _, event := range c.History(runs[0]).GetEvents() {
			steps += string(event.GetUserMetadata().GetSummary().GetData())
		}
		require.Contains(t, steps, summary)

		id := runs[0].GetExecution().GetWorkflowId()
		c.Reset(c.Points(id)[0])
		r.Eventually("the reset "+kind+" ends", func() bool { return c.describe(id).GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING })
		require.NotEqual(t, runs[0].GetExecution().GetRunId(), c.describe(id).GetExecution().GetRunId())
		require.Equal(t, before, written(), kind)
	}
	r.Run(0, "resume", "items")
	require.EqualValues(t, 20, r.Sync().Updated)
}

func TestCancellingAReloadsWorkflowDropsTheReload(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 300)
	r.Configure(items)
	_, c := serve(r)
	r.Sync()
	r.Configure(items + ", max_rows_per_second: 1")
	reload := r.Start("reload", "items", "--yes", "--json")
	c.Await("items", "the reload reads", func(s rig.Table) bool { return s.Running.Stage == "reload" })
	var running []*workflow.WorkflowExecutionInfo
	r.Eventually("the reload is listed", func() bool {
		running = c.List("WorkflowType = 'tidemark.backfill' AND ExecutionStatus = 'Running'")
		return len(running) == 1
	})
	require.NoError(t, c.CancelWorkflow(t.Context(), running[0].GetExecution().GetWorkflowId(), ""))
	require.Equal(t, "cancelled", reload.Tables(1)[0].Outcome)
	c.AwaitIdle("items")
	r.Configure(items)
	require.Zero(t, r.Sync().RowsRead)
}

func TestCancellingASyncLosesNoDelete(t *testing.T) {
	t.Parallel()
	r := rig.On(t, rig.Snowflake, pgtest.NewCluster(t, pgtest.Options{}).New(t))
	r.SourceURL = r.DB.URL
	r.Items("items", 20)
	r.Configure("name: items, changes: log")
	_, c := serve(r)
	r.Sync()
	button := func() {
		described, err := c.DescribeWorkflowExecution(t.Context(), tableID("items"), "")
		require.NoError(t, err)
		require.NoError(t, c.CancelWorkflow(t.Context(), described.GetPendingChildren()[0].GetWorkflowId(), ""))
	}
	for _, cancel := range []func(){button, func() { r.Run(0, "cancel", "items") }} {
		r.Exec("DELETE FROM items WHERE id = (SELECT min(id) FROM items)")
		// By now the slot has moved past the delete, which is only in the list of pending keys.
		stall := r.Snow.Inject(snowtest.Fault{Match: `^DELETE FROM "LANDING"."ITEMS"`, Kind: snowtest.Stall})
		sync := r.Start("sync", "--json")
		r.Eventually("the sync deletes", func() bool { return stall.Count() > 0 })
		cancel()
		require.Equal(t, "cancelled", sync.Tables(1)[0].Outcome)

		next := r.Sync()
		r.RequireEqual("items")
		require.Empty(t, next.Verified.Unverified)
	}
}

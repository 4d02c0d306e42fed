package group

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/console"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const unit = "group/g"

func TestAGroupIsOperatedFromTemporal(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	r.Items("a", 3)
	r.Items("b", 3)
	r.Configure("name: a, changes: log", "name: b, cursor: ts")
	worker := r.Worker()
	ui := console.Dial(r, worker.Temporal)
	r.Tables(0, "sync")

	ui.Signal(unit, "pause", "{}")
	ui.Await(unit, "it is paused", func(s rig.Table) bool { return s.State == "paused" })
	require.Equal(t, "declined", r.ByName(1, "sync")["b"].Outcome)
	ui.Signal(unit, "resume", "{}")
	r.Run(0, "pause", "b")
	require.Contains(t, ui.Card(unit), "2 tables: 1 live, 1 paused; needing attention: 1")
	require.Contains(t, ui.Card(unit), "public.b is paused")
	r.Run(0, "resume", "--group", "g")

	ui.Terminate(unit)
	r.Exec("UPDATE a SET note = 'new' WHERE id = 1; UPDATE b SET note = 'new' WHERE id = 1")
	require.Equal(t, "no_state", r.ByName(3, "sync")["a"].Hold.Reason)
	require.Contains(t, ui.Card(unit), "send the signal `reseed` with `{\"from_target\": true}`")
	ui.Signal(unit, "reseed", `{"from_target": true}`)
	ui.Await(unit, "it is reseeded", func(s rig.Table) bool { return s.State == "live" })
	tables := r.ByName(0, "sync")
	require.Equal(t, [2]int64{1, 1}, [2]int64{tables["a"].RowsRead, tables["b"].RowsRead})

	// A member's backfill outlives the run that began it, and a reset.
	r.Items("large", 900)
	r.Exec("ANALYZE")
	r.Configure("name: a, changes: log", "name: b, cursor: ts", "name: large, changes: log, max_rows_per_second: 150, backfill: {chunk_rows: 50, parallel: 1}")
	first := r.Start("sync", "--json")
	r.Eventually("the backfill has a chunk", func() bool { return r.One(0, "status", "large").Running.Done > 0 })
	ui.ContinueAsNew(unit)
	require.EqualValues(t, 900, rig.Named(first.Tables(0))["large"].Inserted)

	reload := r.Start("reload", "large", "--yes")
	r.Eventually("the reload has a chunk", func() bool { return r.One(0, "status", "large").Running.Done > 0 })
	ui.Reset(ui.LastPoint(unit))
	require.Equal(t, 1, reload.Wait().Code)
	r.Exec("DELETE FROM large WHERE id = 1; DELETE FROM a WHERE id = 2")
	r.Tables(0, "sync")
	requireOneCut(r, "a", "b", "large")

	ui.Cancel(unit)
	awaitAlerts(r, worker, "workflow_cancelled", 1)
	r.Eventually("status says so", func() bool { return r.Start("status", "--check").Wait().Code == 3 })
}

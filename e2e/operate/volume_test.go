package operate

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestMaxRowsHoldsAWindowBeforeItIsRead(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 500)
	alerts := webhook(r)
	r.Configure(items + ", max_rows: 50, backfill: {chunk_rows: 100}")
	w, _ := serve(r)
	require.EqualValues(t, 500, r.Sync().RowsRead, "a backfill is not a window")
	r.Exec("UPDATE items SET note = 'a dead version' WHERE id <= 50")
	r.Exec("UPDATE items SET note = 'at the limit' WHERE id <= 50")
	loaded := r.Sync()
	require.EqualValues(t, 50, loaded.RowsRead)
	require.Empty(t, alerts.kinds())
	requireHeld := func() {
		t.Helper()
		held := r.One(3, "sync")
		require.Equal(t, "max_rows", held.Hold.Reason)
		require.Zero(t, held.RowsRead)
	}

	r.Run(0, "reseed", "items", "--watermark", "2016-03-01")
	requireHeld()
	require.Contains(t, alerts.await("hold").Action, "tidemark approve public.items")
	r.Run(0, "reseed", "items", "--watermark", loaded.Watermark.Format(time.RFC3339Nano))
	require.Less(t, r.Sync().RowsRead, int64(51), "the mistyped year is put right")

	r.Exec("UPDATE items SET note = 'bulk'")
	requireHeld()
	require.Equal(t, "live", r.One(0, "cancel", "items").State)
	requireHeld()
	require.Equal(t, [3]int64{0, 500, 0}, r.One(0, "approve", "items", "--reason", "repricing").Wrote())
	require.Equal(t, "1", r.Value("SELECT count(*) FROM landing._tm_audit a WHERE a::text LIKE '%repricing%'"))
	r.Run(2, "approve", "items")

	r.Exec("UPDATE items SET note = 'over the limit' WHERE id <= 51")
	requireHeld()
	w.Stop()
	past := runs(r)
	approved := past[slices.IndexFunc(past, func(r run) bool { return r.Name == "sync" && r.RowsRead == 500 })]
	require.GreaterOrEqual(t, approved.Batches, 5, "a large window is loaded in bounded batches")
}

func TestInitGuardsLargeTables(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec("CREATE TABLE large (id int PRIMARY KEY, updated_at timestamptz); CREATE TABLE small (LIKE large INCLUDING ALL)")
	// init goes by the planner's estimate.
	r.Exec("UPDATE pg_class SET reltuples = 260e6 WHERE relname = 'large'")
	r.Run(0, "init", "--source", r.SourceURL)
	config, err := os.ReadFile(r.Path("tidemark.yaml"))
	require.NoError(t, err)
	require.Equal(t, []string{"max_rows: 26000000"}, regexp.MustCompile(`max_rows: \d+`).FindAllString(string(config), -1))
}

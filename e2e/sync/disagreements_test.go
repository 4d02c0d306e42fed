package sync

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const (
	fromTarget = "tidemark reseed public.items --from-target"
	reload     = "tidemark reload public.items"
)

// requireHeld requires that a sync reads nothing, and names the command that ends the hold.
func requireHeld(r *rig.Rig, reason, way string) rig.Table {
	r.T.Helper()
	running := r.Start("sync", "--json")
	held := running.Tables(3)[0]
	require.Equal(r.T, "held", held.State)
	require.Equal(r.T, reason, held.Hold.Reason)
	require.Zero(r.T, held.RowsRead)
	require.Contains(r.T, running.Stderr(), way+"\n")
	return held
}

// follow runs a command as a hold prints it.
func follow(r *rig.Rig, way string, flags ...string) rig.Table {
	r.T.Helper()
	return r.One(0, append(strings.Fields(way)[1:], flags...)...)
}

// requireAtReceipt requires the watermark of the last load's receipt. On Snowflake that can trail the lost
// state's, because an empty window writes none.
func requireAtReceipt(r *rig.Rig, table rig.Table) {
	r.T.Helper()
	require.Equal(r.T, r.Value("SELECT epoch_us(max(watermark)) FROM landing._tm_receipts WHERE kind <> 'reseed'"),
		fmt.Sprint(table.Watermark.UnixMicro()))
}

func TestNoStateAndAnEmptyTargetIsANewTable(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Configure(items)
	require.Equal(t, "new", r.One(0, "status").State)
	require.Equal(t, [3]int64{100, 0, 0}, r.Sync().Wrote())
	r.RequireEqual("items")
}

func TestNoStateButReceiptsIsHeldUntilAReseed(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		loaded(r)
		touch(r, 1, 10)
		r.WipeTemporal()
		require.Contains(t, r.Run(3, "status", "--check").Stdout, fromTarget)
		requireHeld(r, "no_state", fromTarget)
		reseeded := follow(r, fromTarget, "--reason", "the disk was replaced")
		requireAtReceipt(r, reseeded)
		require.EqualValues(t, 10, reseeded.NextRows)
		require.Equal(t, "the disk was replaced", r.Value("SELECT reason FROM landing._tm_audit WHERE action = 'reseed'"))
		requireCatchesUp(r, 10)
	})
}

func TestAnotherOwnersTableIsHeldUntilItIsTakenOver(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	loaded(r)
	touch(r, 1, 10)
	other := r.Sibling()
	other.Configure(items)
	const takeOver = fromTarget + " --take-over"
	require.Contains(t, requireHeld(other, "other_owner", takeOver).Hold.Cause, r.Dir)
	other.Run(3, "reseed", "items", "--from-target")
	follow(other, takeOver)
	requireCatchesUp(other, 10)
	require.Contains(t, requireHeld(r, "other_owner", takeOver).Hold.Cause, other.Dir)
}

func TestRowsWithoutReceiptsAreSomebodyElsesTable(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Tamper(`CREATE SCHEMA landing;
		CREATE TABLE landing.items (id BIGINT, amount DECIMAL(12,2), note VARCHAR, ts TIMESTAMPTZ);
		INSERT INTO landing.items VALUES (1, 0, 'theirs', NULL)`)
	theirs := contents(r, "landing.items")
	r.Configure(items)
	const adopt = "tidemark adopt public.items"
	requireHeld(r, "foreign_table", adopt)
	r.Run(3, "reload", "items", "--yes")
	require.Equal(t, theirs, contents(r, "landing.items"))
	require.Equal(t, [3]int64{99, 1, 0}, follow(r, adopt).Wrote())
	r.RequireEqual("items")
}

func TestAnotherNameLeavesSomebodyElsesTableAlone(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Tamper("CREATE SCHEMA landing; CREATE TABLE landing.items AS SELECT 'theirs' AS whose")
	r.Configure(items)
	requireHeld(r, "foreign_table", "set `as` to another name in the config")
	r.Configure(items + ", as: ours")
	require.Equal(t, "live", r.Sync().State)
	require.Empty(t, r.Differences("TABLE items", "ours"))
	require.Equal(t, [][]string{{"theirs"}}, contents(r, "landing.items"))
}

func TestStateBehindTheReceiptsCarriesOnFromTheOlderWatermark(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	loaded(r)
	require.NoError(t, os.CopyFS(r.Path("backup"), os.DirFS(r.Path(".tidemark"))))
	touch(r, 1, 10)
	requireCatchesUp(r, 10)
	r.WipeTemporal()
	require.NoError(t, os.Rename(r.Path("backup"), r.Path(".tidemark")))

	touch(r, 11, 15)
	synced := r.Sync()
	require.EqualValues(t, 15, synced.RowsRead)
	require.Equal(t, [3]int64{0, 5, 0}, synced.Wrote())
	require.Contains(t, strings.Join(synced.Warnings, "\n"), "behind the target")
	r.RequireEqual("items")
}

func TestStateAheadOfTheReceiptsIsHeldUntilAReseed(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	loaded(r)
	backup := readFile(r, "warehouse.duckdb")
	touch(r, 1, 10)
	requireCatchesUp(r, 10)
	require.NoError(t, os.WriteFile(r.Path("warehouse.duckdb"), []byte(backup), 0o600))

	touch(r, 11, 15)
	requireHeld(r, "state_ahead", fromTarget)
	requireHeld(r, "state_ahead", fromTarget)
	follow(r, fromTarget)
	requireCatchesUp(r, 15)
}

func TestAMissingReplicaIsHeldUntilAReload(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		loaded(r)
		if r.Snow != nil {
			r.Tamper("DROP TABLE landing.items")
		} else {
			require.NoError(t, os.Remove(r.Path("warehouse.duckdb")))
		}
		requireHeld(r, "replica_missing", reload)
		r.Run(3, "reseed", "items", "--from-target")
		reloaded := follow(r, reload, "--yes")
		require.Equal(t, "live", reloaded.State)
		require.Equal(t, [3]int64{100, 0, 0}, reloaded.Wrote())
		r.RequireEqual("items")
	})
}

func TestARowCountThatContradictsTheReceiptsIsHeldUntilARepair(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	loaded(r)
	r.Tamper("DELETE FROM landing.items WHERE id <= 7")
	const repair = "tidemark reconcile public.items --level values"
	requireHeld(r, "row_count", repair)
	require.Equal(t, [3]int64{7, 0, 0}, follow(r, repair).Wrote())
	requireCatchesUp(r, 0)
}

func TestAnotherKeyCursorOrFilterIsHeld(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, settings, cause, way, rows string }{
		{"key", "cursor: ts, key: note", "key was (id) and is now (note)", reload, "TABLE items"},
		{"cursor", "cursor: seen", "`cursor` was", fromTarget, "TABLE items"},
		{"filter", "cursor: ts, where: id > 10", "`where` was", fromTarget, "SELECT * FROM items WHERE id > 10"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rig.New(t, rig.DuckDB)
			r.Items("items", 100)
			r.Exec("ALTER TABLE items ADD seen timestamptz DEFAULT '2024-01-01Z'")
			r.Configure(items)
			r.Sync()
			touch(r, 11, 20)
			r.Configure("name: items, overlap: 0s, " + c.settings)
			require.Contains(t, requireHeld(r, "scope_changed", c.way).Hold.Cause, c.cause)
			if c.way == reload {
				follow(r, reload, "--yes")
			} else {
				follow(r, c.way)
			}
			require.Equal(t, "live", r.Sync().State)
			require.Empty(t, r.Differences(c.rows, "items"))
		})
	}
}

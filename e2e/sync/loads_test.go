package sync

import (
	"database/sql"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestACommitWhoseReplyIsLostWhileTheSourceKeepsChanging(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	loaded(r)
	touch(r, 1, 10)
	writer := r.DB.Conn(t)
	lost := r.Snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.LoseReply, Then: func() {
		_, err := writer.Exec(t.Context(), "UPDATE items SET note = 'meanwhile' WHERE id BETWEEN 8 AND 12")
		assert.NoError(t, err)
	}})
	synced := r.Sync()
	require.Positive(t, lost.Count())
	require.Equal(t, [3]int64{0, 10, 0}, synced.Wrote())
	require.Equal(t, [][]string{{strconv.FormatInt(synced.Watermark.UnixMicro(), 10)}},
		r.Query("SELECT epoch_us(watermark) FROM landing._tm_receipts WHERE kind = 'window' AND rows_read > 0"),
		"the batch commits once, and the watermark is that of its receipt")
	requireCatchesUp(r, 5)
	requireNoLeftovers(r)
}

func TestAFailedCopyLeavesBronzeReplicaAndWatermark(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	before := loaded(r)
	bronze, replica := contents(r, "landing_bronze.items"), contents(r, "landing.items")
	require.Len(t, bronze, 100)
	touch(r, 1, 10)

	// By the receipt, every other statement of the load has had its effect.
	for _, statement := range []string{"^COPY INTO", `^INSERT INTO "LANDING"."_TM_RECEIPTS"`} {
		r.Snow.ResetUsage()
		r.Snow.Inject(snowtest.Fault{Match: statement, Code: insufficientPrivileges})
		failed := r.One(1, "sync")
		require.Contains(t, failed.Error, "rolled back")
		require.Contains(t, r.Snow.Statements(), "ROLLBACK")
		require.Equal(t, before.Watermark, failed.Watermark)
		require.Equal(t, bronze, contents(r, "landing_bronze.items"))
		require.Equal(t, replica, contents(r, "landing.items"))
		requireNoLeftovers(r)
	}

	passing := r.Snow.Inject(snowtest.Fault{Match: "^COPY INTO"})
	requireCatchesUp(r, 10)
	require.Equal(t, 1, passing.Count(), "a transient failure is retried")
	require.Len(t, contents(r, "landing_bronze.items"), 10, "bronze holds only the last batch")
	requireNoLeftovers(r)
}

func TestAStaleAttemptCannotCommit(t *testing.T) {
	t.Parallel()
	// At PUT the attempt has yet to look at the fence. At BEGIN it has looked, and only the UPDATE can stop it.
	for _, statement := range []string{"PUT", "BEGIN"} {
		t.Run("stalled at "+statement, func(t *testing.T) {
			r := rig.New(t, rig.Snowflake)
			loaded(r)
			r.Exec("UPDATE items SET note = 'stale' WHERE id <= 10")
			stall := r.Snow.Inject(snowtest.Fault{Match: "^" + statement, Kind: snowtest.Stall})
			stale := r.Start("sync", "--json")
			awaitFault(r, stall)

			r.Exec("UPDATE items SET note = 'fresh' WHERE id <= 10")
			successor := r.Sibling()
			successor.Configure(items)
			successor.Run(0, "reseed", "items", "--from-target", "--take-over")
			requireCatchesUp(successor, 10)
			receipts := contents(r, "landing._tm_receipts")

			stall.Release()
			stale.Wait()
			r.RequireEqual("items")
			require.Equal(t, receipts, contents(r, "landing._tm_receipts"))
			require.Equal(t, "other_owner", stale.Tables(3)[0].Hold.Reason)
			requireNoLeftovers(r)
		})
	}
}

func TestASyncWaitsWhileSomeoneHoldsTheDuckDBFile(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	loaded(r)
	touch(r, 1, 10)
	analyst, err := sql.Open("duckdb", r.Path("warehouse.duckdb"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, analyst.Close()) })
	require.NoError(t, analyst.PingContext(t.Context()))

	waiting := r.Start("sync", "--json")
	waiting.AwaitStderr("warehouse.duckdb is open in another program")
	require.NoError(t, analyst.Close())
	require.Equal(t, [3]int64{0, 10, 0}, waiting.Tables(0)[0].Wrote())
	r.RequireEqual("items")
}

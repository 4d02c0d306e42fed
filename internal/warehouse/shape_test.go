package warehouse_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// shapeUntil starts to shape a replica, and returns once the server holds back a statement.
func (w *worker) shapeUntil(statement string, r *warehouse.Replica) (stall *snowtest.Injected, result <-chan error) {
	stall = w.server.Inject(snowtest.Fault{Match: statement, Kind: snowtest.Stall})
	ended := make(chan error, 1)
	go func() { ended <- w.shape(r) }()
	<-stall.Fired()
	return stall, ended
}

func (w *worker) requireNoWorkingColumn() {
	w.t.Helper()
	fields, err := w.Fields(w.t.Context())
	require.NoError(w.t, err)
	require.Empty(w.t, w.withFare(1).Extra(fields))
}

func TestARetryRestoresAColumnThatADeadAttemptMovesMeanwhile(t *testing.T) {
	dead := withOneFare(t)
	server, retry := dead.server, onSnowflake(t, dead.server)
	moveAway, result := dead.shapeUntil(`RENAME COLUMN "FARE"`, dead.withFare(2))
	moveIn := server.Inject(snowtest.Fault{Match: `RENAME COLUMN "_TM_NEW_`, Kind: snowtest.Stall})
	server.Inject(snowtest.Fault{Match: `DROP COLUMN .*"_TM_NEW_`, Kind: snowtest.Pass, Then: func() {
		moveAway.Release()
		<-moveIn.Fired()
	}})
	require.NoError(t, retry.begin().shape(retry.withFare(2)))
	moveIn.Release()
	require.Error(t, <-result)
	require.Equal(t, "[2.50]", retry.shows("SELECT fare FROM landing.things"))
	retry.requireNoWorkingColumn()
}

func TestADeadAttemptSwapsInNoStaleCopy(t *testing.T) {
	dead := withOneFare(t)
	retry := onSnowflake(t, dead.server)
	add, result := dead.shapeUntil(`ADD COLUMN "_TM_NEW_`, dead.withFare(2))
	require.NoError(t, retry.begin().shape(retry.withFare(2)))

	load := sync.OnceFunc(func() { assert.NoError(t, dead.server.Exec("UPDATE landing.things SET fare = 9.99")) })
	dead.server.Inject(snowtest.Fault{Match: `RENAME COLUMN "FARE"`, Kind: snowtest.Pass, Then: load})
	add.Release()
	err := <-result
	load()
	require.Equal(t, "[9.99]", retry.shows("SELECT fare FROM landing.things"))
	require.Equal(t, fault.Fenced, fault.ClassOf(err))
	retry.requireNoWorkingColumn()
}

func TestShapeSeesWhatAnotherSessionLeft(t *testing.T) {
	w := withOneFare(t)
	require.NoError(t, w.server.FreezeSessions())
	other := onSnowflake(t, w.server)
	other.exec("ALTER TABLE landing.things ADD COLUMN _tm_new_aaaaaaaa_fare NUMBER(12,2)")
	require.NoError(t, w.shape(w.withFare(1)))
	other.requireNoWorkingColumn()
}

func TestADeadAttemptEmptiesNoBatch(t *testing.T) {
	server, dead, other := twoWorkers(t)
	server.Behave(snowtest.Behaviour{ReplacesLockedTables: true})
	replace, result := dead.shapeUntil("^CREATE OR REPLACE TABLE", dead.Replica)
	finish := other.begin().loadUntil("^MERGE", other.batch("b", 1, 3, 1))
	replace.Release()
	require.NoError(t, <-result)
	_, err := finish()
	require.ErrorContains(t, err, "was replaced")
	require.Equal(t, fault.Transient, fault.ClassOf(err))
	other.requireStanding(0, 0)

	other.load(other.batch("b", 1, 3, 1))
	other.requireStanding(1, 3)
}

func TestAFencedAttemptLeavesBronzeAlone(t *testing.T) {
	onBothTargets(t, func(t *testing.T, w *worker) {
		dead := *w
		w.load(w.begin().batch("b", 1, 3, 1))
		err := dead.shape(dead.Replica)
		require.Equal(t, "3", w.value("SELECT COUNT(*) FROM bronze.things"))
		require.Equal(t, fault.Fenced, fault.ClassOf(err))
	})
}

func TestLoadsWriteColumnsOfLocalTime(t *testing.T) {
	tools := []schema.ToolColumn{
		{Name: "SYNCED", Role: schema.SyncTime, Kind: schema.TimestampTZ}, {Name: "GONE", Role: schema.DeletedTime, Kind: schema.TimestampTZ},
	}
	for name, key := range map[string][]int{"keyed": {0}, "keyless": nil} {
		t.Run(name, func(t *testing.T) {
			w := onSnowflake(t, snowtest.New(t)).begin()
			for _, column := range []string{"seen", "synced", "gone"} {
				w.exec("ALTER TABLE landing.things ADD COLUMN " + column + " TIMESTAMP_LTZ")
			}
			w.Replica = w.Store.Replica("things", schema.Layout{Key: key, Columns: []schema.Column{
				{Name: "id", Type: schema.Type{Kind: schema.Int64}}, {Name: "seen", Type: schema.Type{Kind: schema.TimestampTZ}},
			}})
			require.NoError(t, w.shape(w.Replica))
			load := func(id string) {
				b := w.batch(id, 1, 1, int64(len(id)))
				b.Mode = warehouse.Replace
				require.NoError(t, w.server.Exec(fmt.Sprintf("COPY (SELECT 1 AS %s, to_timestamp(%d) AS %s, %[2]d AS _tm_hash, 1 AS _tm_key, NULL::VARCHAR AS _tm_originals) TO '%[4]s'",
					schema.FileColumn(0), len(id), schema.FileColumn(1), b.Rows.Paths[0])))
				w.load(b)
			}
			load("first")
			w.load(warehouse.Batch{
				ID: "take-over", Lease: w.lease, TakeOver: warehouse.TakeOver{Correct: tools},
				Transitions: []ledger.Transition{ledger.SetToolColumns{Columns: tools}},
			})
			load("second")
			if key != nil {
				w.load(warehouse.Batch{ID: "delete", Lease: w.lease, Delete: keys(1), Soft: true})
			}
			require.Equal(t, fmt.Sprintf("[6 true %t]", key != nil),
				w.shows("SELECT epoch(seen)::INT, synced = _tm_loaded_at, gone IS NOT NULL FROM landing.things"))
		})
	}
}

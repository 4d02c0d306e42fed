package warehouse_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
	"github.com/tidemark-dev/tidemark/job"
)

// worker is a Store of its own, as another process would have, with the replica things (id).
type worker struct {
	*warehouse.Replica
	t *testing.T
	// server also writes the Parquet files, whatever the target.
	server *snowtest.Server
	lease  job.Lease
}

func newWorker(t *testing.T, server *snowtest.Server, target warehouse.Target) *worker {
	store := warehouse.NewStore(target, "LANDING", "BRONZE")
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	layout := schema.Layout{Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int64}}}, Key: []int{0}}
	return &worker{Replica: store.Replica("things", layout), t: t, server: server}
}

func onSnowflake(t *testing.T, server *snowtest.Server) *worker {
	t.Helper()
	target, err := snowflake.Open(config.Target{Snowflake: &config.Snowflake{DSN: config.NewSecret(server.DSN())}, BronzeSchema: "BRONZE"}, "test")
	require.NoError(t, err)
	return newWorker(t, server, target)
}

func onDuckDB(t *testing.T, server *snowtest.Server) *worker {
	return newWorker(t, server, duckdb.Open(duckdb.Options{Path: filepath.Join(t.TempDir(), "replica.duckdb")}))
}

func onBothTargets(t *testing.T, test func(t *testing.T, w *worker)) {
	t.Run("duckdb", func(t *testing.T) { test(t, onDuckDB(t, snowtest.New(t)).begin()) })
	t.Run("snowflake", func(t *testing.T) { test(t, onSnowflake(t, snowtest.New(t)).begin()) })
}

func (w *worker) survey() warehouse.Survey {
	w.t.Helper()
	survey, err := w.Survey(w.t.Context())
	require.NoError(w.t, err)
	return survey
}

// begin does what a job does before it loads.
func (w *worker) begin() *worker {
	w.t.Helper()
	survey := w.survey()
	epoch, err := w.TakeEpoch(w.t.Context(), survey)
	require.NoError(w.t, err)
	w.lease = job.Lease{Epoch: epoch, Seq: survey.Seq()}
	if !survey.Ready {
		require.NoError(w.t, w.shape(w.Replica))
	}
	return w
}

// shape shapes a replica under the worker's lease.
func (w *worker) shape(r *warehouse.Replica) error {
	return r.Shape(w.t.Context(), w.lease.Epoch, nil, false)
}

// batch holds the ids from first to last, all with one hash.
func (w *worker) batch(id string, first, last, hash int64) warehouse.Batch {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "rows.parquet")
	require.NoError(w.t, w.server.Exec(fmt.Sprintf(
		"COPY (SELECT i AS %s, %d::BIGINT AS _tm_hash, i AS _tm_key, NULL::VARCHAR AS _tm_originals FROM range(%d, %d) AS r(i)) TO '%s'",
		schema.FileColumn(0), hash, first, last+1, path)))
	return warehouse.Batch{ID: id, Lease: w.lease, Rows: warehouse.Rows{
		Paths: []string{path}, Folder: id + "/" + filepath.Base(filepath.Dir(path)) + "/", Count: last - first + 1,
	}}
}

func (w *worker) load(b warehouse.Batch) ledger.Receipt {
	w.t.Helper()
	receipt, err := w.Load(w.t.Context(), b)
	require.NoError(w.t, err)
	return receipt
}

func (w *worker) exec(statement string) {
	w.t.Helper()
	require.NoError(w.t, w.Use(w.t.Context(), func(session warehouse.Session) error {
		_, err := session.Exec(w.t.Context(), statement)
		return err
	}))
}

func (w *worker) requireStanding(seq, rows int64) {
	w.t.Helper()
	survey := w.survey()
	require.True(w.t, survey.Ready)
	require.Equal(w.t, seq, survey.Seq())
	require.Equal(w.t, rows, survey.Rows)
	if seq > 0 {
		require.Equal(w.t, rows, survey.Head.Ledger.Rows)
	}
}

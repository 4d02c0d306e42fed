package duckdb_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

// countdown is cancelled at the nth look at it, so that a test can reach each point where the driver looks.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	looks  atomic.Int64
}

func cancelledAtLook(t *testing.T, n int64) *countdown {
	c := &countdown{}
	c.Context, c.cancel = context.WithCancel(t.Context())
	c.looks.Store(n)
	return c
}

func (c *countdown) Err() error {
	if c.looks.Add(-1) == 0 {
		// DuckDB's own threads get on with a statement meanwhile.
		time.Sleep(20 * time.Millisecond)
		c.cancel()
	}
	return c.Context.Err()
}

func TestACancelAtAnyPointLeavesNothingRunning(t *testing.T) {
	for name, work := range map[string]func(context.Context, warehouse.Session) error{
		"query": func(ctx context.Context, s warehouse.Session) error {
			return s.Query(ctx, "SELECT count(*) FROM t GROUP BY i % 7", nil, func([][]byte) error { return nil })
		},
		"write": func(ctx context.Context, s warehouse.Session) error {
			_, err := s.Exec(ctx, "UPDATE t SET i = 1000")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			options := newFile(t)
			store := storeOn(t, duckdb.Open(options))
			for n := int64(1); ; n++ {
				column(t, store, "CREATE OR REPLACE TABLE t AS SELECT range AS i FROM range(100)")
				require.FileExists(t, options.Path+".wal")
				ctx := cancelledAtLook(t, n)
				err := store.Use(t.Context(), func(s warehouse.Session) error { return work(ctx, s) })
				require.NoError(t, store.Release())
				// DuckDB folds its log into the file as it closes. Opening one that had not closed would hang.
				require.NoFileExists(t, options.Path+".wal", "cancelled at look %d", n)
				if err == nil {
					require.Greater(t, n, int64(1))
					return
				}
				require.Equal(t, []string{"99"}, column(t, store, "SELECT max(i) FROM t"), "cancelled at look %d", n)
			}
		})
	}
}

func TestACancelWhileOpeningLeavesNothingRunning(t *testing.T) {
	options := newFile(t)
	store := storeOn(t, duckdb.Open(options))
	for n, looked := int64(1), true; looked; n++ {
		ctx := cancelledAtLook(t, n)
		_ = store.Use(ctx, func(warehouse.Session) error { return nil })
		looked = ctx.looks.Load() <= 0
		require.NoError(t, store.Release())
		said, _, end := holdElsewhere(t, options.Path)
		end()
		require.Equal(t, "error: <nil>", said, "cancelled at look %d", n)
	}
}

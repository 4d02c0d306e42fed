package warehouse_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// storage returns the rows that DuckDB keeps for a table, replaced ones too, and its row groups.
func (w *worker) storage(table string) (rows, groups int) {
	w.t.Helper()
	require.NoError(w.t, w.Release())
	statement := fmt.Sprintf(`SELECT CAST(sum(count) AS BIGINT), count(DISTINCT row_group_id) FROM pragma_storage_info('LANDING.%s') WHERE column_path = '[0]'`, table)
	require.NoError(w.t, w.Use(w.t.Context(), func(session warehouse.Session) error {
		return session.Query(w.t.Context(), statement, nil, func(row [][]byte) (err error) {
			if rows, err = strconv.Atoi(string(row[0])); err == nil {
				groups, err = strconv.Atoi(string(row[1]))
			}
			return err
		})
	}))
	return rows, groups
}

func TestDuckDBIsCompactedNowAndThen(t *testing.T) {
	const stored = 1000
	for batch, wantRewrites := range map[int64]int{1: 2, 100: 8, 600: 32} {
		t.Run(fmt.Sprint(batch, " rows a load"), func(t *testing.T) {
			t.Parallel()
			w := onDuckDB(t, snowtest.New(t)).begin()
			w.load(w.batch("all", 1, stored, 0))
			require.NoError(t, w.Release())
			rewrites := 0
			for i := range int64(32) {
				first := i*37%(stored-batch) + 1
				w.load(w.batch(fmt.Sprint("some-", i), first, first+batch-1, i+1))
				rows, groups := w.storage("things")
				if rows == stored {
					rewrites++
				}
				_, ofReceipts := w.storage("_tm_receipts")
				require.LessOrEqual(t, rows, stored*3/2)
				require.LessOrEqual(t, max(groups, ofReceipts), 16)
			}
			require.Equal(t, wantRewrites, rewrites)
		})
	}
}

func TestDuckDBMergesALargeBatchWithoutStoringOrCompactingIt(t *testing.T) {
	const stored, large = 1_000_000, 130_000
	w := onDuckDB(t, snowtest.New(t)).begin()
	w.load(w.batch("all", 1, stored, 0))
	w.load(w.batch("some", 2001, 3000, 1))
	require.NoError(t, w.Release())

	counts := w.load(w.batch("large", 1001, 1000+large, 1)).Counts
	require.Equal(t, [2]int64{0, large - 1000}, [2]int64{counts.Inserted, counts.Updated})
	w.requireStanding(3, stored)
	require.Equal(t, "1000", w.value("SELECT count(*) FROM LANDING.things WHERE _tm_batch = 'some'"))
	require.Equal(t, "0", w.value("SELECT count(*) FROM "+w.Bronze().String()))
	rows, _ := w.storage("things")
	require.Greater(t, rows, stored+100_000, "the replaced rows are still stored")
}

func TestAFailedCommitLeavesDuckDBsCheckpointsAsTheyWere(t *testing.T) {
	w := onDuckDB(t, snowtest.New(t))
	require.NoError(t, w.Use(t.Context(), func(session warehouse.Session) error {
		_, err := session.Exec(warehouse.Followed(t.Context()), "COMMIT")
		require.ErrorContains(t, err, "no transaction is active")
		return session.Query(t.Context(), "SELECT current_setting('checkpoint_threshold')", nil, func(row [][]byte) error {
			require.Equal(t, "16.0 MiB", string(row[0]))
			return nil
		})
	}))
}

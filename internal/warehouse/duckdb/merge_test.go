package duckdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func TestAMergeHasOneResultWhateverItsSize(t *testing.T) {
	store := storeOn(t, duckdb.Open(newFile(t)))
	for _, size := range []warehouse.BatchSize{{Rows: 9000, Bytes: 1 << 20}, {Rows: 9000, Bytes: 1 << 30}} {
		// Of the batch's rows, 2,000 are as they were, 3,000 have changed and 4,000 are new.
		require.NoError(t, execute(t, store, `CREATE OR REPLACE TABLE fares AS SELECT id, 1 AS fare FROM range(6000) r(id);
			CREATE OR REPLACE TABLE batch AS SELECT id, if(id < 3000, 1, 2) AS fare FROM range(1000, 10000) r(id)`))
		merge := warehouse.Merge{
			Replica: warehouse.Name{Schema: "main", Table: "fares"}, From: "batch", Columns: []string{"id", "fare"},
			On: "r.id = b.id", Changed: "r.fare <> b.fare", Size: size, Stored: 6000,
		}
		require.NoError(t, store.Use(t.Context(), func(s warehouse.Session) error {
			inserted, updated, err := s.Merge(t.Context(), merge)
			require.Equal(t, [2]int64{4000, 3000}, [2]int64{inserted, updated}, "%+v", size)
			return err
		}))
		stored := column(t, store, "SELECT concat_ws(' ', count(*), count(DISTINCT id), sum(fare)) FROM fares")
		require.Equal(t, []string{"10000 10000 17000"}, stored, "%+v", size)
	}
}

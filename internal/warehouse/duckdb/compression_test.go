package duckdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func TestTextIsCompressedOnlyAfterACommitThatIsDueOrWide(t *testing.T) {
	store := storeOn(t, duckdb.Open(newFile(t)))
	chunk := func(rowBytes int64) warehouse.CommitSize {
		const rows = 500_000
		return warehouse.CommitSize{Seq: 16, Rows: rows, Largest: warehouse.BatchSize{Rows: rows, Bytes: rows * rowBytes, Appends: true}}
	}
	for _, c := range []struct {
		commit warehouse.CommitSize
		want   string
	}{
		{warehouse.CommitSize{Seq: 15, Rows: 1, Stored: 50_000}, "Uncompressed"},
		{warehouse.CommitSize{Seq: 16, Rows: 1, Stored: 50_000}, "FSST"},
		{chunk(100), "Uncompressed"},
		{chunk(300), "FSST"},
	} {
		require.NoError(t, store.Use(t.Context(), func(s warehouse.Session) error {
			return s.(warehouse.Compactor).PlanCompaction(t.Context(), c.commit)
		}))
		require.NoError(t, execute(t, store, "CREATE OR REPLACE TABLE notes AS SELECT 'a note on booking ' || i AS note FROM range(50000) r(i); CHECKPOINT"))
		stored := column(t, store, "SELECT DISTINCT compression FROM pragma_storage_info('notes') WHERE segment_type = 'VARCHAR'")
		require.Equal(t, []string{c.want}, stored, "%+v", c.commit)
		require.NoError(t, store.Release())
	}
}

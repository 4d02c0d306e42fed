package duckdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func TestTextIsCompressedOnlyAfterACommitThatIsDueOrWide(t *testing.T) {
	store := storeOn(t, duckdb.Open(newFile(t)))
	for _, c := range []struct {
		commit warehouse.CommitSize
		want   string
	}{
		{warehouse.CommitSize{Seq: 15, Rows: 1, Bytes: 1000, Stored: 50_000}, "Uncompressed"},
		{warehouse.CommitSize{Seq: 16, Rows: 1, Bytes: 1000, Stored: 50_000}, "FSST"},
		{warehouse.CommitSize{Seq: 16, Rows: 500_000, Appended: 500_000, Bytes: 100 * 500_000}, "Uncompressed"},
		{warehouse.CommitSize{Seq: 16, Rows: 500_000, Appended: 500_000, Bytes: 300 * 500_000}, "FSST"},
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

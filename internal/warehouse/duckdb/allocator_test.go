package duckdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func TestOnlyALoweredLimitMakesDuckDBReturnFreedMemorySoon(t *testing.T) {
	const flushesSoon = "SELECT count(*) FROM duckdb_settings() WHERE name LIKE 'allocator%flush_threshold' AND value = '1.0 MiB'"
	for limit, want := range map[int64]string{0: "0", 64 << 20: "2", 1 << 30: "0"} {
		options := newFile(t)
		options.Memory = limit
		require.Equal(t, []string{want}, column(t, storeOn(t, duckdb.Open(options)), flushesSoon), limit)
	}
}

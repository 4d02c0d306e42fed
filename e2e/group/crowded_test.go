package group

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestACutComparesACrowdedMemberAgainInNarrowRanges(t *testing.T) {
	r := alone(t, rig.DuckDB, holding)
	methods := map[string]string{"by_cursor": "cursor: ts", "by_log": "changes: log", "by_xmin": "changes: xmin"}
	var tables []string
	for name, method := range methods {
		r.Items(name, 240)
		tables = append(tables, "name: "+name+", "+method+", backfill: {chunk_rows: 20}, deletes: {max: 1000}")
	}
	r.Configure(tables...)
	r.Tables(0, "sync")
	for name := range methods {
		r.Exec("DELETE FROM " + name + " WHERE id > 40; UPDATE " + name + " SET note = 'new', ts = now() WHERE id <= 5")
	}
	for _, closed := range r.Tables(0, "close", "2026-03") {
		require.Equal(t, [3]int64{0, 5, 200}, closed.Wrote(), closed.Table)
		require.True(t, closed.Close.Matched, closed.Table)
	}
	requireOneCut(r, "by_cursor", "by_log", "by_xmin")
}

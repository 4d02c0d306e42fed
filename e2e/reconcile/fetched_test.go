package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestACleanComparisonFetchesFewRows(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Items("items", 20_000)
	live(r, "name: items, cursor: ts, overlap: 0s")
	// The next `quick` must check each of these rows, since they were written after its baseline.
	r.Exec("UPDATE items SET note = 'synced', ts = now() WHERE id <= 1000")
	require.EqualValues(t, 1000, r.Sync().Updated)
	for _, level := range []string{"quick", "hashes"} {
		r.Snow.ResetUsage()
		require.Zero(t, r.Reconcile(level).Wrote())
		t.Log(level, r.Snow.Usage())
		assert.Less(t, r.Snow.Usage().RowsFetched, int64(25), level)
	}
	// Two rows that swap a value leave the count as it is.
	for _, level := range []string{"quick", "hashes"} {
		r.Bypass("UPDATE items AS a SET note = b.note FROM items AS b WHERE a.id IN (2000, 3000) AND a.id + b.id = 5000")
		require.Equal(t, [3]int64{0, 2, 0}, r.Reconcile(level).Wrote(), level)
	}
	r.RequireEqual("items")
}

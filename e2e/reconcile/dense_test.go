package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// The keys fill blocks of 64 on both sides of zero, and the least and the greatest bigint lie far from those.
func TestDenseKeysShowEveryKindOfDifference(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) { showEveryKindOfDifference(t, r, "VALUES (-9223372036854775808)") })
}

// Dense keys never reach DuckDB's buckets.
func TestSparseKeysShowEveryKindOfDifference(t *testing.T) {
	showEveryKindOfDifference(t, rig.New(t, rig.DuckDB), "SELECT generate_series(100000, 100000000, 100000)")
}

func showEveryKindOfDifference(t *testing.T, r *rig.Rig, moreKeys string) {
	t.Helper()
	r.Exec(`CREATE TABLE items (id bigint PRIMARY KEY, amount numeric(12,2) DEFAULT 1, ts timestamptz);
		INSERT INTO items SELECT i, 1, now() - interval '1 day' FROM generate_series(-500, 500) i;
		INSERT INTO items VALUES (9223372036854775807); INSERT INTO items ` + moreKeys)
	live(r, "name: items, cursor: ts, overlap: 0s")
	r.Reconcile("hashes")
	for _, level := range []string{"quick", "hashes"} {
		r.Bypass("UPDATE items SET amount = amount + 1 WHERE id IN (-64, 191)")
		// As many rows go as come, so that the count does not give the edits away.
		r.Tamper(`INSERT INTO landing.items SELECT * FROM landing.items WHERE id = 63;
			INSERT INTO landing.items (id, amount) VALUES (9000, 1), (NULL, 2);
			UPDATE landing.items SET _tm_hash = NULL, _tm_key = NULL WHERE id = 300;
			DELETE FROM landing.items WHERE id IN (-1, 0, 9223372036854775807)`)

		preview := r.One(4, "reconcile", "--level", level, "--dry-run")
		require.ElementsMatch(t, []string{
			"changed id=-64", "changed id=191", "changed id=300", "duplicated id=63", "gone id=9000", "gone [null]",
			"missing id=-1", "missing id=0", "missing id=9223372036854775807",
		}, samples(preview), level)
		require.Equal(t, [3]int64{3, 4, 2}, r.Reconcile(level).Wrote(), level)
		r.RequireEqual("items")
		require.Zero(t, r.Reconcile(level).Wrote(), level)
	}
}

package realdb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// oldAndNew makes items of which the first five are from 2020.
func oldAndNew(t *testing.T) *rig.Rig {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 10)
	r.Bypass("UPDATE items SET ts = '2020-06-01' WHERE id <= 5")
	r.Unforeseeable()
	return r
}

func TestAReloadTakesOverAnEarlierSinceThatFailedToLoad(t *testing.T) {
	r := oldAndNew(t)
	r.Bypass("UPDATE items SET amount = 'NaN' WHERE id = 1")
	r.Configure("name: items, since: 2024-01-01, on_bad_value: fail, " + byCursor)
	r.Sync()
	r.EditConfig("2024-01-01", "2019-01-01")
	r.One(1, "sync")
	r.Bypass("UPDATE items SET amount = 1 WHERE id = 1")
	r.One(0, "reload", "--yes", "items")
	r.RequireEqual("items")
}

func TestSinceMayGoTogetherWithItsCursor(t *testing.T) {
	for _, method := range []string{"changes: xmin", "cursor: id, cursor_unit: sequence"} {
		t.Run(method, func(t *testing.T) {
			r := oldAndNew(t)
			r.Configure("name: items, since: 2024-01-01, " + byCursor)
			r.Sync()
			r.Configure("name: items, " + method)
			r.One(3, "sync")
			r.One(0, "reseed", "items", "--from-target")
			r.Sync()
			r.RequireEqual("items")
		})
	}
}

func TestAPassIsNotResumedWithoutItsKey(t *testing.T) {
	r := oldAndNew(t)
	r.Bypass("UPDATE items SET amount = 'NaN' WHERE id = 10")
	r.Configure("name: items, on_bad_value: fail, backfill: {chunk_rows: 3, parallel: 1}, " + byCursor)
	r.One(1, "sync")
	r.Exec("UPDATE items SET amount = 1 WHERE id = 10; ALTER TABLE items DROP CONSTRAINT items_pkey")
	r.Configure("name: items, strategy: full_refresh")
	require.Contains(t, r.Run(3, "sync").Stderr, "tidemark reload public.items")
	r.One(0, "reload", "--yes", "items")
	r.RequireEqual("items")
}

func TestAReloadLeavesLoggedKeysOfAnOldTypeBehind(t *testing.T) {
	r := logRig(t, rig.DuckDB)
	r.Items("items", 10)
	r.Items("member", 10)
	r.Configure("name: items, changes: log", "name: member, changes: log, group: g")
	r.Tables(0, "sync")
	for _, table := range []string{"items", "member"} {
		r.Exec(strings.ReplaceAll("UPDATE $t SET amount = 0; ALTER TABLE $t ALTER id TYPE uuid USING md5(id::text)::uuid", "$t", table))
	}
	r.Tables(3, "sync")
	r.Run(0, "reload", "--yes", "items")
	r.Run(0, "reload", "--yes", "member")
	r.Exec("UPDATE items SET amount = 1; UPDATE member SET amount = 1")
	r.Tables(0, "sync")
	for _, table := range []string{"items", "member"} {
		require.Equal(t, "10", r.Value("SELECT count(id) FROM landing."+table+" WHERE amount = 1"), table)
	}
}

func TestAKeyThatSortsDifferentlyIsCompared(t *testing.T) {
	r := oldAndNew(t)
	r.Exec("ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (note)")
	r.Configure("name: items, " + byCursor)
	r.Sync()
	r.Bypass(`UPDATE items SET amount = 0 WHERE id = 1`) // It stands for a row that fell between two chunks.
	r.Exec(`ALTER TABLE items ALTER note TYPE text COLLATE "C"`)
	require.Contains(t, strings.Join(r.Sync().Warnings, "\n"), "collation")
	r.RequireEqual("items")
}

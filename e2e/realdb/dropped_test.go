package realdb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestADroppedColumnIsKeptThroughUpdatesAndStartsAfreshIfAddedAgain(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		tables := []string{"items", "whole"}
		both := func(sql string) {
			for _, table := range tables {
				r.Exec(strings.ReplaceAll(sql, "$t", table))
			}
		}
		for _, table := range tables {
			r.Items(table, 10)
		}
		r.Configure("name: items, "+byCursor, "name: whole")
		r.ByName(0, "sync")

		both("ALTER TABLE $t DROP note; UPDATE $t SET amount = 0 WHERE id = 1; INSERT INTO $t VALUES (11, 1)")
		require.Contains(t, strings.Join(r.ByName(0, "sync")["items"].Warnings, "\n"), "note")
		for name, table := range r.ByName(0, "reconcile", "--level", "values") {
			require.Zero(t, table.Drift, "a dropped column is not drift in %s", name)
		}
		for _, table := range tables {
			requireReplica(r, table, "SELECT *, CASE WHEN id <= 10 THEN 'note ' || id END AS note FROM "+table)
		}

		both("ALTER TABLE $t ADD note text")
		r.ByName(0, "sync")
		for _, table := range tables {
			r.RequireEqual(table)
		}
	})
}

func TestAColumnDroppedAndAddedAgainBetweenSyncsLosesItsOldValues(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 10)
	r.Configure("name: items, " + byCursor)
	r.Sync()
	r.Exec("ALTER TABLE items DROP note, ADD note text")
	r.Sync()
	r.RequireEqual("items")
}

func TestAFillThatFailedGoesOnAfterItsColumnsAreDroppedOrRenamed(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	tables := []string{"dropped", "renamed", "member"}
	for _, table := range tables {
		r.Items(table, 10)
	}
	r.Configure("name: dropped, "+byCursor, "name: renamed, "+byCursor, "name: member, group: g, "+byCursor)
	r.Unforeseeable()
	r.Tables(0, "sync")
	for _, table := range tables {
		r.Exec("ALTER TABLE " + table + " ADD a int DEFAULT 1, ADD b int")
	}
	refusal := r.Snow.Inject(snowtest.Fault{Match: "COPY INTO", Code: 3001, Times: -1})
	r.Tables(1, "sync")
	refusal.Release()

	r.Exec("ALTER TABLE dropped DROP a, DROP b; ALTER TABLE renamed RENAME a TO c; ALTER TABLE member DROP b")
	r.EditConfig("name: renamed,", "name: renamed, columns: {c: {as: a}},")
	require.Zero(t, r.ByName(0, "sync")["dropped"].RowsRead)
	for table, filled := range map[string]string{"dropped": "0", "renamed": "10", "member": "10"} {
		require.Equal(t, filled, r.Value("SELECT count(a) FROM landing."+table), table)
	}
}

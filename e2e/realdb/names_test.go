package realdb

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

var oddNames = []string{
	`"fareClass"`, `"order"`, `"localtime"`, `"a b"`, `"x""y"`, `"größe"`,
	`"it's"`, `"a.b"`, `"back\slash"`, `"?"`, `"$1"`, `":x"`, `"100%s"`, `"1st"`, `"); DROP TABLE later; --"`,
}

func TestOddColumnNamesLoadAtCreationOrAddedLater(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		add := func(table string) {
			var clauses []string
			for i, name := range oddNames {
				clauses = append(clauses, fmt.Sprintf("ADD %s integer DEFAULT %d", name, i))
			}
			r.Exec("ALTER TABLE " + table + " " + strings.Join(clauses, ", "))
		}
		const odd = `"Order ""Lines"""`
		r.Items("later", 5)
		r.Exec(`CREATE TABLE ` + odd + ` ("select" text, "the ""key""?" integer, "Changed At" timestamptz DEFAULT now(), PRIMARY KEY ("select", "the ""key""?"));
			INSERT INTO ` + odd + ` VALUES ('o''k', 1), ('\', 2), ('"', 3)`)
		add(odd)
		r.Configure("name: later, strategy: historical, "+byCursor, `name: '`+odd+`', cursor: Changed At, overlap: 0s`)
		r.ByName(0, "sync")

		add("later")
		r.Exec(`UPDATE ` + odd + ` SET "x""y" = -1, "Changed At" = now() WHERE "select" = 'o''k'; DELETE FROM ` + odd + ` WHERE "select" = '\'`)
		r.ByName(0, "sync")
		requireOddNames(r, "later", "later", "id")
		repairs := r.ByName(0, "reconcile", "--level", "values")
		require.Equal(t, wrote{}, repairs["later"].Wrote())
		requireOddNames(r, `Order "Lines"`, odd, `"select", "the ""key""?"`)
	})
}

func requireOddNames(r *rig.Rig, replica, table, key string) {
	r.T.Helper()
	columns := slices.Clone(oddNames)
	if r.Snow != nil {
		// Snowflake has no column LOCALTIME, even in quotes.
		columns[slices.Index(columns, `"localtime"`)] += " AS localtime_"
		// The comparison ignores the case of ASCII letters only.
		columns[slices.Index(columns, `"größe"`)] += ` AS "GRÖßE"`
	}
	requireReplica(r, replica, "SELECT "+key+", "+strings.Join(columns, ", ")+" FROM "+table)
}

func TestCollidingNamesAreRefusedUntilRenamed(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Exec(`CREATE TABLE twins (id integer PRIMARY KEY, fare integer, "Fare" integer); INSERT INTO twins VALUES (1, 2, 3);
		CREATE TABLE copied (id integer PRIMARY KEY, _tm_hash text); INSERT INTO copied VALUES (1, 'theirs')`)
	r.Configure("name: twins", "name: copied")
	refused := r.ByName(2, "sync")
	require.Contains(t, refused["twins"].Error, "Fare")
	require.Contains(t, refused["copied"].Error, "_tm_hash")

	r.Configure("name: twins, columns: {Fare: {as: fare_2}}", "name: copied, columns: {_tm_hash: {as: their_hash}}")
	r.ByName(0, "sync")
	requireReplica(r, "twins", `SELECT id, fare, "Fare" AS fare_2 FROM twins`)
	requireReplica(r, "copied", "SELECT id, _tm_hash AS their_hash FROM copied")
}

func TestATableWhoseNameIsNotASCIISyncsOnItsSchedule(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("café", 3)
	r.Configure("name: café, cursor: ts, schedule: every 2s, reconcile: never")
	r.Worker()
	r.Sync()
	r.Exec("INSERT INTO café VALUES (4)")
	r.Eventually("a tick has loaded the row", func() bool { return r.Value("SELECT count(*) FROM landing.café") == "4" })
	r.Run(0, "status", "--check")
}

package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/tooltest"
)

// TestAnotherToolsColumnsStayTrue starts each copy with the rows 1 to 6, of which the tool has marked 5 and 6 as
// deleted. The source has lost 4 and 5, has 6 again, and has changed 2 and added 7.
func TestAnotherToolsColumnsStayTrue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		target   rig.Target
		settings string
	}{
		"soft/duckdb":          {rig.DuckDB, "cursor: ts, overlap: 0s, deletes: {mode: soft}"},
		"soft/snowflake":       {rig.Snowflake, "changes: xmin, deletes: {mode: soft}"},
		"soft/duckdb/group":    {rig.DuckDB, "group: g, deletes: {mode: soft}"},
		"hard/snowflake/group": {rig.Snowflake, "group: g, changes: xmin"},
	} {
		t.Run(name, func(t *testing.T) {
			r, soft := rig.New(t, c.target), strings.HasPrefix(name, "soft")
			var tables []string
			for _, tool := range tooltest.Tools {
				tool.Leave(r, tool.Name)
				tables = append(tables, "name: "+tool.Name+", "+c.settings)
			}
			if strings.HasSuffix(name, "group") {
				r.Top = "groups: {g: {on_problem: skip}}"
			}
			r.Configure(tables...)
			r.Worker()
			each := func(sql string) {
				for _, tool := range tooltest.Tools {
					r.Exec(fmt.Sprintf(sql, tool.Name))
				}
			}
			requireTrue := func(deleted, untouched string) {
				t.Helper()
				if !soft {
					deleted, untouched = "", strings.TrimSuffix(untouched, "5")
				}
				for _, tool := range tooltest.Tools {
					tool.RequireTrue(r, tool.Name, deleted, untouched)
				}
			}

			for _, tool := range tooltest.Tools {
				want := [3]int64{1, 2, 2}
				if soft {
					want[2] = 1 // What the tool has deleted is not deleted again.
				}
				preview := r.One(4, "adopt", tool.Name, "--dry-run")
				require.Equal(t, want, preview.Wrote(), tool.Name)
				require.Equal(t, !soft, strings.Contains(fmt.Sprint(preview.Warnings), "removes the 2 rows that it marks now"), tool.Name)
				require.Equal(t, want, byName(r.Tables(0, "adopt", tool.Name))[tool.Name].Wrote(), tool.Name)
			}
			requireTrue("45", "135")

			t.Log("an insert, an update, a delete, and a row that comes back")
			each("INSERT INTO %[1]s (id) VALUES (8), (4); UPDATE %[1]s SET note = 'new' WHERE id = 1; DELETE FROM %[1]s WHERE id = 7")
			r.Tables(0, "sync")
			r.Tables(0, "reconcile", "--level", "quick")
			requireTrue("57", "35")

			t.Log("a repair")
			each("SET session_replication_role = replica; UPDATE %[1]s SET note = 'unseen' WHERE id = 3; DELETE FROM %[1]s WHERE id = 8")
			r.Tables(0, "reconcile", "--level", "values")
			requireTrue("578", "5")
			require.Equal(t, "old-3", r.Value("SELECT _dlt_id FROM landing.dlt WHERE id = 3"))

			t.Log("a reload, which also corrects an edit")
			r.Tamper("UPDATE LANDING.FIVETRAN SET _FIVETRAN_DELETED = TRUE")
			r.Tables(0, "reload", "fivetran", "--yes")
			r.Tables(0, "sync")
			requireTrue("578", "5")

			t.Log("a column that is dropped is no longer written")
			r.Tamper("ALTER TABLE LANDING.PEERDB DROP COLUMN _PEERDB_SYNCED_AT")
			r.Exec("INSERT INTO peerdb (id) VALUES (9)")
			r.Tables(0, "sync")
			r.RequireEqual("peerdb")

			t.Log("a reload into an empty replica")
			r.Tamper("DELETE FROM LANDING.DLT")
			r.Tables(0, "reload", "dlt", "--yes")
			r.Tables(0, "sync")
			tooltest.Dlt.RequireTrue(r, "dlt", "", "")
		})
	}
}

func TestAdoptionSaysWhatItDoesWithAToolsColumns(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		refused := []struct{ table, columns, rows, says string }{
			{"history", "_FIVETRAN_ACTIVE BOOLEAN, _FIVETRAN_START TIMESTAMPTZ", "(1, TRUE, now())", "_FIVETRAN_ACTIVE shows that Fivetran keeps a row for each version"},
			{"scd2", "_DLT_VALID_FROM TIMESTAMPTZ, _DLT_VALID_TO TIMESTAMPTZ", "(1, now(), NULL)", "`strategy: historical`"},
			{"appended", "_AIRBYTE_RAW_ID VARCHAR", "(1, 'a'), (1, 'b')", "if Airbyte appended each version"},
			{"mistyped", "_PEERDB_IS_DELETED VARCHAR", "(1, 'no')", "must be a boolean"},
		}
		tables := []string{"name: airbyte, cursor: ts", "name: chained, cursor: ts", "name: keyless"}
		for _, c := range refused {
			r.Items(c.table, 1)
			copyByHand(r, strings.ToUpper(c.table), "ID BIGINT, "+c.columns, "VALUES "+c.rows)
			tables = append(tables, "name: "+c.table+", cursor: ts")
		}
		tooltest.Airbyte.Leave(r, "airbyte")
		r.Items("chained", 1)
		r.Exec("ALTER TABLE chained ADD _fivetran_deleted boolean DEFAULT true; CREATE TABLE keyless AS SELECT 1 AS n")
		copyByHand(r, "CHAINED", "ID BIGINT, _FIVETRAN_DELETED BOOLEAN, DELETED_TS TIMESTAMPTZ, LSN BIGINT", "VALUES (1, TRUE, now(), 1)")
		copyByHand(r, "KEYLESS", "N BIGINT, _FIVETRAN_ID VARCHAR NOT NULL, _FIVETRAN_DELETED BOOLEAN", "SELECT 1, '', FALSE WHERE FALSE")
		r.Configure(tables...)
		r.Worker()

		for _, c := range refused {
			shape := columnsOf(r, c.table)
			require.Contains(t, r.One(1, "adopt", c.table, "--dry-run").Error, c.says)
			require.Contains(t, r.One(1, "adopt", c.table).Error, c.says)
			require.Equal(t, shape, columnsOf(r, c.table))
		}

		text := r.Run(4, "adopt", "airbyte", "--dry-run").Output()
		require.Regexp(t, `kept true +_AB_CDC_DELETED_AT`, text)
		require.Regexp(t, `left alone +_AB_CDC_LSN`, text)
		require.Regexp(t, `changed +id=6 +\(_AB_CDC_DELETED_AT\)`, text)
		printed := strings.Join(strings.Fields(r.Run(4, "adopt", "airbyte", "--dry-run", "--json").Stdout), "")
		require.Contains(t, printed, `{"name":"_AIRBYTE_EXTRACTED_AT","tool":"Airbyte","role":"sync_time","kept":true}`)
		require.Contains(t, printed, `{"name":"_AIRBYTE_GENERATION_ID","tool":"Airbyte","kept":false}`)

		t.Log("a column of the source is not a tool's, even once it is dropped; nor is deleted_ts without dlt's others")
		r.One(0, "adopt", "chained")
		r.Exec("ALTER TABLE chained DROP _fivetran_deleted")
		r.Sync("chained")
		r.Exec("UPDATE chained SET note = 'new'")
		require.EqualValues(t, 1, r.Sync("chained").Updated)
		require.Equal(t, "1", r.Value("SELECT count(deleted_ts) FROM landing.chained WHERE _fivetran_deleted"))

		r.One(0, "adopt", "keyless")
		require.Equal(t, "1", r.Value("SELECT count(_fivetran_id) FROM landing.keyless WHERE NOT _fivetran_deleted"))

		if r.Snow != nil {
			r.One(0, "adopt", "airbyte")
			statements := func(table string) int {
				r.Exec("UPDATE " + table + " SET note = 'counted' WHERE id = 1")
				before := r.Snow.Usage().WarehouseStatements
				require.EqualValues(t, 1, r.Sync(table).Updated)
				return r.Snow.Usage().WarehouseStatements - before
			}
			require.Equal(t, statements("chained"), statements("airbyte"), "a tool's columns cost no statement")
		}
	})
}

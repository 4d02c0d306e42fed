//go:build upgrade

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/tooltest"
)

func TestTheFirstJobCorrectsAnotherToolsColumns(t *testing.T) {
	for name, target := range map[string]rig.Target{"duckdb": rig.DuckDB, "snowflake": rig.Snowflake} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, target, embedded)
			var tables []string
			for _, tool := range tooltest.Tools {
				tool.Leave(s.Rig, tool.Name)
				tables = append(tables, "name: "+tool.Name+", "+byCursor+", deletes: {mode: soft}")
			}
			// The release gives these no value.
			for _, column := range [][2]string{{"AIRBYTE", "_AIRBYTE_RAW_ID"}, {"AIRBYTE", "_AIRBYTE_EXTRACTED_AT"}, {"AIRBYTE", "_AIRBYTE_META"}, {"DLT", "_DLT_LOAD_ID"}, {"DLT", "_DLT_ID"}} {
				s.Tamper("ALTER TABLE LANDING." + column[0] + " ALTER COLUMN " + column[1] + " DROP NOT NULL")
			}
			s.Configure(tables...)
			s.startWorker()
			for _, tool := range tooltest.Tools {
				s.One(0, "adopt", tool.Name)
			}
			require.Equal(t, [][]string{{"5"}, {"6"}}, s.Query("SELECT id FROM landing.fivetran WHERE _fivetran_deleted ORDER BY id"))

			s.upgrade()
			s.startWorker()
			s.Tables(0, "sync")
			for _, tool := range []tooltest.Tool{tooltest.Fivetran, tooltest.Airbyte, tooltest.PeerDB} {
				tool.RequireTrue(s.Rig, tool.Name, "45", "")
			}
			require.Equal(t, [][]string{{"45", "1", "7"}}, s.Query(`SELECT string_agg(id::VARCHAR, '' ORDER BY id) FILTER (deleted_ts IS NOT NULL),
				count(DISTINCT _dlt_load_id) FILTER (_dlt_load_id > '1704153600.0'), count(DISTINCT _dlt_id) FROM landing.dlt`))

			s.Exec("DELETE FROM fivetran WHERE id = 1")
			s.Reconcile("quick", "fivetran")
			tooltest.Fivetran.RequireTrue(s.Rig, "fivetran", "145", "")
		})
	}
}

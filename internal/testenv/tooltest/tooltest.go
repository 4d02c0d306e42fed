// Package tooltest makes tables as other replication tools leave them, and reads them as their users' models do.
package tooltest

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// Tool is one tool's columns, in DuckDB's SQL.
type Tool struct {
	Name string
	// columns are declared after the source's, and values fill them for the row i, which may be deleted.
	columns, values string
	// live and deleted are what a model filters by, and synced are its sync times.
	live, deleted string
	synced        []string
	// id, if set, tells rows apart.
	id string
}

const longAgo = "'2024-01-02 00:00:00+00'"

// The tools. Their types and NOT NULL are those that each declares on Snowflake.
var (
	Fivetran = Tool{
		Name: "fivetran", columns: "_FIVETRAN_DELETED BOOLEAN, _FIVETRAN_SYNCED TIMESTAMPTZ", values: "CASE WHEN i > 1 THEN deleted END, " + longAgo,
		live: "NOT _fivetran_deleted", deleted: "_fivetran_deleted", synced: []string{"_fivetran_synced"},
	}
	Airbyte = Tool{
		Name: "airbyte",
		columns: "_AIRBYTE_RAW_ID VARCHAR NOT NULL, _AIRBYTE_EXTRACTED_AT TIMESTAMPTZ NOT NULL, _AIRBYTE_META JSON NOT NULL, _AIRBYTE_GENERATION_ID BIGINT, " +
			"_AB_CDC_LSN DOUBLE, _AB_CDC_UPDATED_AT VARCHAR, _AB_CDC_DELETED_AT VARCHAR",
		values: "'old-' || i, " + longAgo + `, '{"changes":[],"sync_id":3}', 0, 1000, '2024-01-02T00:00:00Z', CASE WHEN deleted THEN '2024-01-02T00:00:00Z' END`,
		live:   "_ab_cdc_deleted_at IS NULL", deleted: "_ab_cdc_deleted_at LIKE '2___-__-__T__:__:__%Z'",
		synced: []string{"_airbyte_extracted_at", "_ab_cdc_updated_at::TIMESTAMPTZ"}, id: "_airbyte_raw_id",
	}
	Dlt = Tool{
		Name: "dlt", columns: "_DLT_LOAD_ID VARCHAR NOT NULL, _DLT_ID VARCHAR NOT NULL, LSN BIGINT, DELETED_TS TIMESTAMPTZ",
		values: "'1704153600.0', 'old-' || i, 1000, CASE WHEN deleted THEN " + longAgo + " END",
		live:   "deleted_ts IS NULL", deleted: "deleted_ts IS NOT NULL",
		synced: []string{"make_timestamp((_dlt_load_id::DECIMAL(18,6) * 1000000::HUGEINT)::BIGINT)"}, id: "_dlt_id",
	}
	PeerDB = Tool{
		Name: "peerdb", columns: "_PEERDB_IS_DELETED BOOLEAN DEFAULT FALSE, _PEERDB_SYNCED_AT TIMESTAMP", values: "deleted, '2024-01-02'",
		live: "_peerdb_is_deleted = FALSE", deleted: "_peerdb_is_deleted", synced: []string{"_peerdb_synced_at"},
	}
	Tools = []Tool{Fivetran, Airbyte, Dlt, PeerDB}
)

// Leave makes a table and the tool's copy of it. The copy has the rows 1 to 6, of which 5 and 6 are marked as
// deleted. The source lacks 4 and 5, has 6 again, has changed 2, and has added 7.
func (tool Tool) Leave(r *rig.Rig, table string) {
	r.T.Helper()
	r.Items(table, 7)
	r.Bypass(fmt.Sprintf("UPDATE %[1]s SET ts = '2024-01-01 00:00Z'; DELETE FROM %[1]s WHERE id IN (4, 5); UPDATE %[1]s SET note = 'changed' WHERE id = 2", table))
	r.Tamper(fmt.Sprintf(`CREATE SCHEMA IF NOT EXISTS LANDING;
		CREATE TABLE LANDING.%[1]s (ID BIGINT, AMOUNT DECIMAL(12,2), NOTE VARCHAR, TS TIMESTAMPTZ, %s);
		INSERT INTO LANDING.%[1]s SELECT i, i * 1.25, 'note ' || i, '2024-01-01 00:00:00+00', %[3]s FROM (SELECT i, i > 4 AS deleted FROM range(1, 7) AS t(i))`,
		strings.ToUpper(table), tool.columns, tool.values))
}

// RequireTrue requires that the tool's live rows are the source's, that it marks the rows deleted, and that the rows
// untouched have the tool's sync time and all others Tidemark's. Each is a string of ids, such as "45".
func (tool Tool) RequireTrue(r *rig.Rig, table, deleted, untouched string) {
	r.T.Helper()
	r.RequireEqual(table)
	ids := func(where string) string {
		return "coalesce(string_agg(id::VARCHAR, '' ORDER BY id) FILTER (" + where + "), '')"
	}
	selected := []string{ids(tool.live), ids(tool.deleted)}
	want := []string{r.DB.Value(r.T, "SELECT string_agg(id::text, '' ORDER BY id) FROM "+table), deleted}
	for _, synced := range tool.synced {
		micros := "epoch_us(" + synced + ")"
		selected = append(selected, ids(micros+" = epoch_us("+longAgo+"::TIMESTAMPTZ)"), ids(micros+" IS DISTINCT FROM epoch_us(greatest(_tm_loaded_at, _tm_deleted_at))"))
		want = append(want, untouched, untouched)
	}
	if tool.id != "" {
		selected, want = append(selected, "(count(*) - count(DISTINCT "+tool.id+"))::VARCHAR"), append(want, "0")
	}
	require.Equal(r.T, want, r.Query("SELECT " + strings.Join(selected, ", ") + " FROM landing." + table)[0], "%s: %q", table, selected)
}

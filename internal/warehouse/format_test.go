package warehouse_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// withEveryTable has made all the _tm_ tables, on DuckDB.
func withEveryTable(t *testing.T) *worker {
	w := onDuckDB(t, snowtest.New(t)).begin()
	b := w.batch("first", 1, 1, 1)
	b.Books = &warehouse.Books{}
	w.load(b)
	return w
}

// Nothing alters these tables in a target that has them, so a changed column needs a migration first.
func TestTheReleasedColumnsOfTidemarksTables(t *testing.T) {
	const shared = "format_version bigint, replica varchar, "
	want := map[string]string{
		"landing._tm_receipts": shared + "source_table varchar, seq bigint, batch_id varchar, job_id varchar, kind varchar, pass_id varchar, chunk bigint, " +
			"rows_read bigint, inserted bigint, updated bigint, deleted bigint, committed_at timestamptz, watermark timestamptz, owner varchar, " +
			"complete boolean, row_count bigint, since timestamptz, loaded_through timestamptz, deletes_verified_through timestamptz, " +
			"writes_verified_through timestamptz, values_verified_through timestamptz, last_drift_rows bigint, unverified varchar, document varchar",
		"landing._tm_keys":     shared + "list_id varchar, place bigint, row_key varchar",
		"landing._tm_audit":    shared + "recorded_at timestamptz, job_id varchar, action varchar, actor varchar, reason varchar, detail varchar, row_key varchar",
		"landing._tm_closes":   shared + "period varchar, revision bigint, as_of timestamptz, is_match boolean, evidence_hash varchar, evidence varchar",
		"landing._tm_signoffs": shared + "period varchar, revision bigint, evidence_hash varchar, signed_at timestamptz, signed_by varchar, document varchar",
		"landing._tm_members": shared + "group_name varchar, seq bigint, cut_at timestamptz, committed_at timestamptz, loaded_through timestamptz, " +
			"deletes_verified_through timestamptz, writes_verified_through timestamptz, document varchar",
		"landing._tm_movements": shared + "seq bigint, after_close varchar, day date, labels varchar, cause varchar, repaired boolean, row_count bigint, sums varchar",
		"landing._tm_changes":   shared + "seq bigint, period varchar, revision bigint, row_key varchar, document varchar",
		"landing._tm_status": "replica varchar, source_table varchar, complete boolean, loaded_through timestamptz, deletes_verified_through timestamptz, " +
			"writes_verified_through timestamptz, values_verified_through timestamptz, last_drift_rows bigint, unverified varchar, since timestamptz, " +
			"row_count bigint, committed_at timestamptz, group_name varchar, cut_at timestamptz",
		"bronze._tm_fence_things": "epoch bigint, seq bigint",
	}
	w, got := withEveryTable(t), map[string]string{}
	require.NoError(t, w.Use(t.Context(), func(session warehouse.Session) error {
		return session.Query(t.Context(), `SELECT lower(table_schema || '.' || table_name), lower(string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position))
			FROM information_schema.columns WHERE starts_with(lower(table_name), '_tm_') GROUP BY 1`, nil, func(row [][]byte) error {
			got[string(row[0])] = strings.ReplaceAll(string(row[1]), "timestamp with time zone", "timestamptz")
			return nil
		})
	}))
	require.Equal(t, want, got)
}

func TestARowOfANewerFormatIsRefused(t *testing.T) {
	w := withEveryTable(t)
	rows := 0
	for table, c := range map[string]struct {
		columns, values string
		read            func() error
	}{
		"_tm_members": {"group_name, document", "'g', '{}'", func() error {
			members, err := w.Group(config.UnitOfGroup("g")).Members(t.Context())
			rows += len(members)
			return err
		}},
		"_tm_changes": {"seq, period, revision, document", "1, '2024-03', 1, '{}'", func() error {
			return w.Changes(t.Context(), ledger.ClosedPeriod{Name: "2024-03", Revision: 1}, 0, nil, nil, func(evidence.Change) { rows++ })
		}},
		"_tm_movements": {"after_close, row_count, sums", "'hash', 1, '[]'", func() error {
			return w.Movements(t.Context(), "hash", func(warehouse.Movement, evidence.Tally) { rows++ })
		}},
	} {
		rows = 0
		w.exec(fmt.Sprintf("INSERT INTO landing.%s (format_version, replica, %s) SELECT format_version, replica, %s FROM landing._tm_receipts", table, c.columns, c.values))
		require.NoError(t, c.read(), table)
		w.exec("UPDATE landing." + table + " SET format_version = format_version + 1")
		err := c.read()
		require.ErrorContains(t, err, table+": the target was written by a newer Tidemark")
		require.Equal(t, fault.Setup, fault.ClassOf(err))
		require.Equal(t, 1, rows, table)
	}
}

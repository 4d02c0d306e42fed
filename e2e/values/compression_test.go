package values

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestShortTextThatTheStatisticsCallVariedIsNotCompressed(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	// After ANALYZE every column repeats one value, so DuckDB would compress any that it may.
	r.Exec(`CREATE TABLE tickets WITH (autovacuum_enabled = off) AS
		SELECT id, now() AS ts, 'T' || id AS "Code", 'open' AS state, repeat(md5(id::text), 2) AS note FROM generate_series(1, 110000) id;
		ANALYZE tickets; UPDATE tickets SET "Code" = 'none', note = 'none'; ALTER TABLE tickets ADD PRIMARY KEY (id)`)
	r.Configure("name: tickets, columns: {Code: {as: ticket_code}}, " + byCursor)
	r.Sync()
	require.Equal(t, [][]string{{"note", "Dictionary"}, {"state", "Dictionary"}, {"ticket_code", "Uncompressed"}},
		r.Query(`SELECT DISTINCT column_name, compression FROM pragma_storage_info('landing.tickets')
			WHERE segment_type = 'VARCHAR' AND column_name IN ('ticket_code', 'state', 'note') ORDER BY 1`))
	require.Equal(t, "110000", r.Value("SELECT count(*) FROM landing.tickets WHERE ticket_code = 'none'"))
}

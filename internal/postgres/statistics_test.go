package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestStatisticsAreUsedOnlyIfTheRoleMayReadThem(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `CREATE TABLE tickets AS SELECT id, 'T' || id AS code, 'open' AS state FROM generate_series(1, 100) id;
		ANALYZE tickets; GRANT SELECT ON tickets TO PUBLIC`)
	source, err := Open(config.Source{URL: config.NewSecret(db.ReaderURL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	varied := func() (columns []string) {
		require.NoError(t, source.Read(t.Context(), config.Table{Schema: "public", Name: "tickets", Key: []string{"id"}}, func(s *Snapshot) (err error) {
			columns, err = s.ShortVariedTexts(t.Context())
			return err
		}))
		return columns
	}
	require.Equal(t, []string{"code"}, varied())
	db.Exec(t, "REVOKE SELECT ON pg_stats FROM PUBLIC")
	require.Empty(t, varied())
}

package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestKeysAreDenseDespiteAFewFarOnes(t *testing.T) {
	const rows = 6400
	db := pgtest.New(t)
	source, err := Open(config.Source{URL: config.NewSecret(db.URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	for name, c := range map[string]struct {
		key   string
		dense bool
	}{
		"consecutive": {"i", true},
		"far_ends":    {"CASE WHEN i <= 100 THEN -9e18 + i * 1000 WHEN i > 6300 THEN 9e18 + i * 1000 ELSE i END", true},
		"many_far":    {"CASE WHEN i > 5500 THEN i * 1000 ELSE i END", false},
		"sparse":      {"i * 100", false},
	} {
		db.Exec(t, "CREATE TABLE "+name+" (id bigint PRIMARY KEY); INSERT INTO "+name+" SELECT "+c.key+" FROM generate_series(1, 6400) i")
		require.NoError(t, source.Read(t.Context(), config.Table{Schema: "public", Name: name}, func(s *Snapshot) error {
			dense, err := s.HasDenseKeys(t.Context(), Filter{}, rows)
			assert.Equal(t, c.dense, dense, name)
			return err
		}))
	}
}

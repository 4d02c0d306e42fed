package postgres

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestALookUpReadsOnlyTheRowsOfItsKeys(t *testing.T) {
	const keys = 100
	db := pgtest.New(t)
	source, err := Open(config.Source{URL: config.NewSecret(db.URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	for name, key := range map[string][]string{"single": {"id"}, "composite": {"tenant", "id"}} {
		// The statistics say that no row is open, and all are.
		db.Exec(t, "CREATE TABLE "+name+` WITH (autovacuum_enabled = off) AS SELECT 1 AS tenant, i AS id, 'draft' AS state FROM generate_series(1, 5000) i;
			ALTER TABLE `+name+" ADD PRIMARY KEY ("+strings.Join(key, ", ")+"); ANALYZE "+name+"; UPDATE "+name+" SET state = 'open'; CREATE INDEX ON "+name+" (state)")
		var filter Filter
		for i := 1; i <= keys; i++ {
			filter.Keys = append(filter.Keys, schema.NewKey([][]byte{[]byte("1"), []byte(strconv.Itoa(i))}[2-len(key):]))
		}
		require.NoError(t, source.Read(t.Context(), config.Table{Schema: "public", Name: name, Where: "state = 'open'"}, func(s *Snapshot) error {
			found, err := s.Keys(t.Context(), filter)
			require.NoError(t, err)
			assert.ElementsMatch(t, filter.Keys, found, name)
			var read int
			err = s.conn.QueryRow(t.Context(), "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = $1", name).Scan(&read)
			assert.InDelta(t, keys, read, keys/2, name)
			return err
		}))
	}
}

func TestALookUpLeavesOutThePartitionsThatCannotHaveItsKeys(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100);
		CREATE TABLE high PARTITION OF parts FOR VALUES FROM (100) TO (200)`)
	source, err := Open(config.Source{URL: config.NewSecret(db.URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	require.NoError(t, source.Read(t.Context(), config.Table{Schema: "public", Name: "parts"}, func(s *Snapshot) error {
		_, err := s.Keys(t.Context(), Filter{Keys: []schema.Key{`["1"]`, `["2"]`}})
		require.NoError(t, err)
		var scanned []string
		err = s.conn.QueryRow(t.Context(), "SELECT ARRAY(SELECT relname::text FROM pg_stat_xact_user_tables WHERE idx_scan > 0)").Scan(&scanned)
		assert.Equal(t, []string{"low"}, scanned)
		return err
	}))
}

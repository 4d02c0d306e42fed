package postgres

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestAnAdvanceFreesTheWALThatItHasPassed(t *testing.T) {
	// Another test's open transaction would hold the slot back.
	db := pgtest.NewCluster(t, pgtest.Options{}).New(t)
	source, err := Open(config.Source{URL: config.NewSecret(db.URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	ctx, log := t.Context(), source.GroupLog(LogName("frees", "", "group", "db"), "")
	_, err = log.Start(ctx, Slot{})
	require.NoError(t, err)
	// Each checkpoint writes a point from which decoding can start.
	for range 4 {
		db.Exec(t, "SELECT pg_switch_wal()")
		db.Exec(t, "CHECKPOINT")
	}
	before, err := log.Slot(ctx)
	require.NoError(t, err)
	require.Greater(t, before.Retained, int64(3*walSegment))
	end, err := strconv.ParseUint(db.Value(t, "SELECT pg_current_wal_flush_lsn() - '0/0'"), 10, 64)
	require.NoError(t, err)

	require.NoError(t, log.Advance(ctx, end))
	after, err := log.Slot(ctx)
	require.NoError(t, err)
	require.Equal(t, end, after.Confirmed)
	require.Less(t, after.Retained, int64(walSegment))
}

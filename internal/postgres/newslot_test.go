package postgres

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestAStaleAttemptLeavesANewerSlotAlone(t *testing.T) {
	source, err := Open(config.Source{URL: config.NewSecret(pgtest.New(t).URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	ctx, log := t.Context(), source.GroupLog(LogName("stale", "", "group", "db"), "")
	var seen []Slot
	for range 2 {
		old, err := log.Slot(ctx)
		require.NoError(t, err)
		seen = append(seen, old)
		_, err = log.Start(ctx, old)
		require.NoError(t, err)
	}
	newest, err := log.Slot(ctx)
	require.NoError(t, err)

	for _, old := range seen {
		_, err := log.Start(ctx, old)
		require.ErrorContains(t, err, "another job")
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, err = log.Start(cancelled, old)
		require.Error(t, err)
		now, err := log.Slot(ctx)
		require.NoError(t, err)
		require.Equal(t, newest.Confirmed, now.Confirmed)
	}

	elsewhere, err := Open(config.Source{URL: config.NewSecret(pgtest.New(t).URL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer elsewhere.Close()
	_, err = elsewhere.GroupLog(log.Name, "").Start(ctx, Slot{})
	require.ErrorContains(t, err, "run this in that database")
}

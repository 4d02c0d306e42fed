// Package group tests groups through the binary: one snapshot, one slot and one commit for many tables.
package group

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	holding  = "defaults: {group: g}"
	skipping = "defaults: {group: g}\ngroups: {g: {on_problem: skip}}"
)

// alone returns a rig on a server of its own, as the owner of its tables. An open transaction anywhere on a server
// delays a new slot, and makes a cut read rows again.
func alone(t *testing.T, target rig.Target, top string) *rig.Rig {
	t.Helper()
	t.Parallel()
	db := pgtest.NewCluster(t, pgtest.Options{}).New(t)
	r := rig.On(t, target, db)
	r.SourceURL, r.Top = db.URL, top
	return r
}

func onBoth(t *testing.T, top string, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	t.Parallel()
	for _, target := range []rig.Target{rig.DuckDB, rig.Snowflake} {
		t.Run(string(target), func(t *testing.T) { test(t, alone(t, target, top)) })
	}
}

func requireBalanced(r *rig.Rig, when string) {
	r.T.Helper()
	found := r.Query(billing.Violations("landing"))[0]
	require.Equal(r.T, []string{"0", "0"}, found[:2], "orphans and unbalanced invoices, %s", when)
	require.NotEqual(r.T, "0", found[2], "the replica has invoices")
}

// cuts returns each replica's cut_at in _tm_status.
func cuts(r *rig.Rig) map[string]string {
	r.T.Helper()
	at := map[string]string{}
	for _, row := range r.Query("SELECT replica, CAST(cut_at AS VARCHAR) FROM landing._tm_status") {
		at[row[0]] = row[1]
	}
	return at
}

// requireOneCut requires that the tables are as of one cut, and equal to the source.
func requireOneCut(r *rig.Rig, tables ...string) {
	r.T.Helper()
	at := cuts(r)
	for _, table := range tables {
		require.NotEqual(r.T, "NULL", at[table], table)
		require.Equal(r.T, at[tables[0]], at[table], table)
		r.RequireEqual(table)
	}
}

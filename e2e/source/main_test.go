// Package source tests what Tidemark does to a source, and what a source can do to Tidemark: locks, poolers,
// publications, migrations, failovers and the limits of a role.
package source

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	// byCursor has no overlap, so nothing but the watermark itself can save a row.
	byCursor = "cursor: ts, overlap: 0s"
	byLog    = "changes: log"
)

// wrote is a job's inserted, updated and deleted rows.
type wrote = [3]int64

// ownServer is for tests that change the server, or make slots, which waits for every transaction on it.
func ownServer(t *testing.T, options pgtest.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.On(t, rig.DuckDB, pgtest.NewCluster(t, options).New(t))
}

// asOwner is ownServer, with a role that may publish.
func asOwner(t *testing.T, options pgtest.Options) *rig.Rig {
	t.Helper()
	r := ownServer(t, options)
	r.SourceURL = r.DB.URL
	return r
}

// onEachMajor runs a test on the oldest and the newest supported PostgreSQL, with a role that may publish.
func onEachMajor(t *testing.T, test func(t *testing.T, r *rig.Rig, major int)) {
	t.Helper()
	t.Parallel()
	for _, major := range pgtest.Majors {
		t.Run(fmt.Sprint(major), func(t *testing.T) { test(t, asOwner(t, pgtest.Options{Major: major}), major) })
	}
}

func warnings(table rig.Table) string { return strings.Join(table.Warnings, "\n") }

// impatient makes a session fail rather than wait for a lock for longer than Tidemark may keep it waiting.
const impatient = "SET lock_timeout = '2s'"

// await waits until a query of the source yields true.
func await(r *rig.Rig, what, query string) {
	r.T.Helper()
	conn := r.DB.Conn(r.T)
	r.Eventually(what, func() (holds bool) {
		require.NoError(r.T, conn.QueryRow(r.T.Context(), query).Scan(&holds))
		return holds
	})
}

// ours selects Tidemark's sessions.
const ours = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'tidemark'"

// awaitCopies waits until so many of Tidemark's transactions have been reading rows of a table for a while.
func awaitCopies(r *rig.Rig, table string, n int) {
	r.T.Helper()
	await(r, "Tidemark reads "+table, fmt.Sprintf(`SELECT count(*) >= %d %s AND query ~ '^(COPY|SELECT ").*"%s"' AND xact_start < now() - interval '300 ms'`, n, ours, table))
}

func now(r *rig.Rig) (at time.Time) {
	r.T.Helper()
	conn := r.DB.Conn(r.T)
	require.NoError(r.T, conn.QueryRow(r.T.Context(), "SELECT now()").Scan(&at))
	require.NoError(r.T, conn.Close(r.T.Context()))
	return at
}

// claims reports whether _tm_status says that a replica is loaded through an instant.
func claims(r *rig.Rig, replica string, at time.Time) bool {
	r.T.Helper()
	return r.Value(fmt.Sprintf("SELECT coalesce(loaded_through >= '%s', false) FROM landing._tm_status WHERE replica = '%s'", at.Format(time.RFC3339Nano), replica)) == "true"
}

// traces lists the slots and publications in the source.
func traces(r *rig.Rig) [][]string {
	r.T.Helper()
	return r.DB.Rows(r.T, "SELECT 'slot', slot_name FROM pg_replication_slots UNION SELECT 'publication', pubname FROM pg_publication ORDER BY 1, 2")
}

func publicationOf(r *rig.Rig, table string) string {
	r.T.Helper()
	return r.DB.Value(r.T, "SELECT pubname FROM pg_publication WHERE pubname ~ '^tidemark_test_"+table+"_[0-9a-f]{8}$'")
}

// partitioned creates a table (id, amount, ts) with one partition, NAME_low, and ten old rows.
func partitioned(r *rig.Rig, name string) {
	r.T.Helper()
	r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (id int PRIMARY KEY, amount numeric(12,2), ts timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE %[1]s_low PARTITION OF %[1]s FOR VALUES FROM (0) TO (100);
		INSERT INTO %[1]s SELECT i, i, now() - interval '1 day' FROM generate_series(1, 10) i`, name))
}

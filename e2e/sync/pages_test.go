package sync

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// scattered is a table of 6,000 random keys in 300 pages. Its `where` lets a test stop a load at the row n = 3,500,
// which is in the fourth of six ranges of pages, or at n = 1126, which is in the last key range.
type scattered struct{ *rig.Rig }

const scatteredTable = "name: scattered, cursor: ts, overlap: 0s, where: 'pass(n)', backfill: {chunk_rows: 1100, parallel: 1}"

func newScattered(t *testing.T, target rig.Target, cluster *pgtest.Cluster) scattered {
	r := rig.On(t, target, cluster.New(t))
	r.Exec(`
		CREATE TABLE scattered (id uuid PRIMARY KEY, n int, amount int, note text, ts timestamptz) WITH (autovacuum_enabled = off);
		INSERT INTO scattered SELECT md5(i::text)::uuid, i, 0, repeat('x', 330), now() - interval '1 day' FROM generate_series(1, 6000) i;
		CREATE FUNCTION pass(n int) RETURNS bool STABLE LANGUAGE plpgsql COST 10000 AS $$ BEGIN
			IF n = 3500 AND current_query() LIKE 'COPY%ctid%' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
			IF n = 1126 AND current_query() LIKE 'COPY%' AND current_query() !~ 'ctid|row_number' THEN PERFORM pg_advisory_xact_lock_shared(2); END IF;
			RETURN true;
		END $$;
		ANALYZE scattered`)
	r.Configure(scatteredTable)
	return scattered{r}
}

// stopHalfway starts a command, and returns once three ranges of pages have committed.
func (s scattered) stopHalfway(args ...string) (running *rig.Process, carryOn func()) {
	holder := s.Session("SELECT pg_advisory_lock(1)")
	running = s.Start(append(args, "--json")...)
	awaitBlocked(s.Rig)
	return running, func() { s.ExecIn(holder, "SELECT pg_advisory_unlock(1)") }
}

// moveRows writes without the cursor, so no window makes up for a row that the chunks lose.
func (s scattered) moveRows() {
	s.Exec("UPDATE scattered SET amount = amount + 1 WHERE n <= 1500") // From pages that were read, to the end.
	s.Exec("VACUUM scattered")
	s.Exec("UPDATE scattered SET amount = amount + 1 WHERE n BETWEEN 5001 AND 5500") // From unread pages, to those that were read.
	s.Exec("VACUUM scattered")
	s.Exec("UPDATE scattered SET amount = amount + 1 WHERE n BETWEEN 1501 AND 2900") // Some, from pages that were read to unread ones.
	s.Exec("INSERT INTO scattered SELECT md5(max(n)::text || 'new')::uuid, max(n) + 1, 0, '', min(ts) FROM scattered")
}

func (s scattered) requireWhole() {
	s.T.Helper()
	require.Equal(s.T, s.DB.Value(s.T, "SELECT count(*) FROM scattered"), s.Value("SELECT count(*) FROM landing.scattered"))
	require.Equal(s.T, "true", s.Value("SELECT complete FROM landing._tm_status"))
	s.RequireEqual("scattered")
}

func TestABackfillByPagesLosesNoRowThatMoves(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t, pgtest.Options{Settings: map[string]string{"shared_buffers": "1MB"}})
	for _, target := range []rig.Target{rig.DuckDB, rig.Snowflake} {
		t.Run(fmt.Sprint("updates and a crash, into ", target), func(t *testing.T) {
			s := newScattered(t, target, cluster)
			running, carryOn := s.stopHalfway("sync")
			running.Kill()
			carryOn()
			require.Equal(t, "3000 false", s.Value("SELECT max(n) FROM landing.scattered")+" "+s.Value("SELECT complete FROM landing._tm_status"))
			s.moveRows()
			resumed := s.Sync()
			require.Equal(t, [3]int64{3001, 2900, 0}, resumed.Wrote())
			require.EqualValues(t, 5901, resumed.RowsRead, "only rows that were written are read twice")
			s.requireWhole()

			// What the backfill claims is as of its start, so the sweep from there finds later writes.
			s.Exec("UPDATE scattered SET amount = -1 WHERE n = 4000; DELETE FROM scattered WHERE n = 1")
			require.Equal(t, [3]int64{0, 1, 1}, s.Reconcile("quick").Wrote())
		})
	}

	for name, written := range map[string]string{"before any has committed": "n = 1126", "after one has": "n <= 2000"} {
		t.Run("key ranges that have grown are split again "+name, func(t *testing.T) {
			s := newScattered(t, rig.DuckDB, cluster)
			running, carryOn := s.stopHalfway("sync")
			holder := s.Session("SELECT pg_advisory_lock(2)")
			s.Exec("UPDATE scattered SET amount = 1 WHERE " + written)
			carryOn()
			s.Eventually("the last key range waits", func() bool {
				return s.DB.Value(t, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 2 AND NOT granted") == "1"
			})
			running.Kill()
			s.ExecIn(holder, "SELECT pg_advisory_unlock(2)")
			s.Exec("UPDATE scattered SET amount = 2")
			s.Sync()
			require.Equal(t, "1000", s.Value("SELECT max(rows_read) FROM landing._tm_receipts"))
			s.requireWhole()
		})
	}

	t.Run("an emptied replica is filled with no change to a closed period", func(t *testing.T) {
		s := newScattered(t, rig.DuckDB, cluster)
		s.Exec("ALTER TABLE scattered ADD day date DEFAULT '2024-03-05'")
		s.Configure(scatteredTable + ", close: {period_column: day, sum: [amount]}")
		s.Sync()
		s.Run(0, "close", "2024-03")
		for _, meanwhile := range []string{"UPDATE scattered SET note = 'new' WHERE n = 5000", "CLUSTER scattered USING scattered_pkey"} {
			s.Tamper("DELETE FROM landing.scattered")
			running, carryOn := s.stopHalfway("reload", "scattered", "--yes")
			s.Exec(meanwhile)
			carryOn()
			running.Tables(0)
			require.Equal(t, "0", s.Value("SELECT count(*) FROM landing._tm_changes"), meanwhile)
			s.requireWhole()
		}
		require.Contains(t, s.Run(3, "status", "--check").Stdout, "2024-03 (not all loads were watched)")
	})

	t.Run("a rewrite between two chunks, and a reload", func(t *testing.T) {
		s := newScattered(t, rig.DuckDB, cluster)
		running, carryOn := s.stopHalfway("sync")
		s.Exec("DELETE FROM scattered WHERE n = 1")
		s.Exec("CLUSTER scattered USING scattered_pkey") // The waiting read gives way to it.
		carryOn()
		require.Contains(t, strings.Join(running.Tables(0)[0].Warnings, "\n"), "it is read again by its key")
		s.requireWhole()

		s.Exec("CREATE INDEX by_n ON scattered (n); CLUSTER scattered USING by_n; DROP INDEX by_n; UPDATE scattered SET amount = 7 WHERE n = 4000")
		running, carryOn = s.stopHalfway("reload", "scattered", "--yes")
		s.moveRows()
		carryOn()
		require.Empty(t, running.Tables(0)[0].Warnings)
		s.requireWhole()
	})
}

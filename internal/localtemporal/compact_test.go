package localtemporal

import (
	"database/sql"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAHostCompactsAFolderAndStillFindsItsRuns(t *testing.T) {
	// A host that only looks leaves the database as the first release made it.
	dir := folder(t.TempDir())
	s := open(t, Options{Dir: string(dir), LookOnly: true})
	s.runSteps(t, 0, 0)
	s.startTable(t)
	require.NoError(t, s.client.SignalWorkflow(t.Context(), "table", "", "state", "held"))
	s.awaitCount(t, "TidemarkState = 'held'", 1)
	s.end(t)
	db, err := sql.Open("sqlite", dir.path(databaseFile))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE waste AS SELECT zeroblob(2 * ?); DROP TABLE waste", leastWaste)
	require.NoError(t, err)
	entries := func() (n int) {
		require.NoError(t, db.QueryRow(`SELECT sum(ncell) FROM dbstat JOIN sqlite_schema USING (name)
			WHERE type = 'index' AND tbl_name = 'executions_visibility'`).Scan(&n))
		return n
	}
	before := entries()

	s = open(t, Options{Dir: string(dir), NoSchedules: true})
	require.Less(t, entries(), before/5)
	var size int64
	for _, name := range []string{databaseFile, databaseFile + "-wal"} {
		info, err := os.Stat(dir.path(name))
		require.NoError(t, err)
		size += info.Size()
	}
	require.Less(t, size, int64(leastWaste/2))
	for query, want := range map[string]int{"TidemarkState = 'held'": 1, "TidemarkState IS NULL": 1, "TaskQueue = 'test'": 2, "BuildIds = 'unversioned'": 2} {
		s.awaitCount(t, query, want)
		require.Equal(t, want, s.count(t, query), query)
	}
}

func TestAHostDeletesTheTaskQueuesOfWorkersThatAreLongGone(t *testing.T) {
	dir := folder(t.TempDir())
	work := func() {
		s := open(t, Options{Dir: string(dir), NoSchedules: true})
		s.runSteps(t, 1, 0)
		s.end(t)
	}
	work()
	db, err := sql.Open("sqlite", dir.path(databaseFile))
	require.NoError(t, err)
	defer db.Close()
	queuesAt := func(now time.Time) (n int) {
		require.NoError(t, dropExpiredQueues(t.Context(), db, now))
		require.NoError(t, db.QueryRow("SELECT (SELECT count(*) FROM task_queues) + (SELECT count(*) FROM task_queues_v2)").Scan(&n))
		return n
	}
	later := time.Now().Add(48 * time.Hour)
	lasting := queuesAt(later)
	require.Positive(t, lasting)
	work()
	require.Greater(t, queuesAt(time.Now()), lasting, "each worker leaves a queue of its own")
	require.Equal(t, lasting, queuesAt(later))
}

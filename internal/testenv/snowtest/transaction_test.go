package snowtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestDDLCommits(t *testing.T) {
	_, c := start(t)
	c.run("BEGIN", "TRUNCATE TABLE s.t", "CREATE TABLE IF NOT EXISTS s.u (n NUMBER)", "ROLLBACK")
	require.Empty(t, c.table())
}

func TestSecondBeginIsIgnored(t *testing.T) {
	server, c := start(t)
	c.run("BEGIN", "TRUNCATE TABLE s.t", "BEGIN")
	require.Equal(t, "1,old", connect(t, server).table(), "readers see the old rows until COMMIT")
	c.run("COMMIT")
	require.Empty(t, c.table())
	require.Equal(t, 1, server.Usage().Transactions)
}

func TestFailedCopyUndoesOnlyItself(t *testing.T) {
	server, c := start(t)
	c.run(put(t, server, "bad.parquet", "SELECT 'x' AS id", "a/"))

	strict := connect(t, server, "transaction_abort_on_error=true")
	strict.run("BEGIN", "TRUNCATE TABLE s.t")
	strict.fails(100038, copyInto("bad.parquet"))
	strict.fails(670, "SELECT 1")
	strict.run("COMMIT")
	require.Equal(t, "1,old", c.table())

	c.run("BEGIN", "TRUNCATE TABLE s.t")
	c.fails(100038, copyInto("bad.parquet"))
	c.run("COMMIT")
	require.Empty(t, c.table())
}

// await returns once the server has been sent a statement.
func await(t *testing.T, server *snowtest.Server, c client, statement string) <-chan error {
	t.Helper()
	sent := server.Inject(snowtest.Fault{Match: statement, Kind: snowtest.Pass})
	done := make(chan error, 1)
	go func() { done <- c.try(statement) }()
	<-sent.Fired()
	return done
}

func TestWaiterSeesTheCommitThatItWaitedFor(t *testing.T) {
	server, first := start(t)
	second := connect(t, server)
	first.run("BEGIN", "UPDATE s.t SET v = 'first' WHERE v = 'old'")
	second.run("BEGIN")
	require.Equal(t, "1,old", second.table())

	done := await(t, server, second, "UPDATE s.t SET v = v || ', second'")
	first.run("COMMIT")
	require.NoError(t, <-done)
	second.run("COMMIT")
	require.Equal(t, "1,first, second", first.table())
}

func TestLockTimeout(t *testing.T) {
	server, holder := start(t)
	server.SetIdleAbort(time.Hour)
	holder.run("BEGIN", "DELETE FROM s.t WHERE id = 7")
	waiter := connect(t, server, "lock_timeout=0")
	for _, statement := range []string{"UPDATE s.t SET v = 'x'", "DELETE FROM s.t", "TRUNCATE TABLE s.t", "DROP TABLE s.t"} {
		waiter.fails(625, statement)
	}
	waiter.run("INSERT INTO s.t VALUES (2, 'no lock')")
}

func TestOnlyTwentyMayWaitForALock(t *testing.T) {
	server, holder := start(t)
	server.SetIdleAbort(time.Hour)
	holder.run("BEGIN", "DELETE FROM s.t WHERE id = 7")
	ended := make(chan error, 21)
	for range cap(ended) {
		waiter := connect(t, server)
		go func() { ended <- waiter.try("DELETE FROM s.t WHERE id = 8") }()
	}
	require.ErrorContains(t, <-ended, "the number of waiters")
	holder.run("COMMIT")
	for range cap(ended) - 1 {
		require.NoError(t, <-ended)
	}
}

func TestIdleBlockerIsAborted(t *testing.T) {
	server, dead := start(t)
	server.SetIdleAbort(100 * time.Millisecond)
	dead.run("BEGIN", "UPDATE s.t SET v = 'dead'")
	live := connect(t, server)
	live.run("UPDATE s.t SET v = v || ', live'")
	dead.fails(670, "INSERT INTO s.t VALUES (2, 'dead')")
	dead.run("COMMIT")
	require.Equal(t, "1,old, live", live.table())
}

func TestLoadsOfDifferentTablesShareTables(t *testing.T) {
	server, c := start(t)
	const loaders, rounds = 4, 15
	failures := make(chan error, loaders)
	for id := 2; id < 2+loaders; id++ {
		loader, fence := connect(t, server), fmt.Sprintf("s.fence%d", id)
		loader.run("CREATE TABLE "+fence+" (seq NUMBER)", "INSERT INTO "+fence+" VALUES (0)")
		go func() {
			var err error
			for round := 0; round < rounds && err == nil; round++ {
				for _, statement := range []string{
					"BEGIN", "UPDATE " + fence + " SET seq = seq + 1", fmt.Sprintf("DELETE FROM s.t WHERE id = %d", id),
					fmt.Sprintf("INSERT INTO s.t VALUES (%d, '%d')", id, round), "COMMIT",
				} {
					if err == nil {
						err = loader.try(statement)
					}
				}
			}
			failures <- err
		}()
	}
	for range loaders {
		require.NoError(t, <-failures)
	}
	require.Equal(t, "1,old;2,14;3,14;4,14;5,14", c.table())
}

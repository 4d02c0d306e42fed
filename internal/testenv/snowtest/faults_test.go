package snowtest_test

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestFailSkipsAndRunsOut(t *testing.T) {
	server, c := start(t)
	fault := server.Inject(snowtest.Fault{Match: `^SELECT \d`, Skip: 1, Times: 2, Code: 625})
	c.run("SELECT 1")
	c.fails(625, "SELECT 2")
	c.fails(625, "SELECT 3")
	c.run("SELECT 4")
	require.Equal(t, 2, fault.Count())
}

func TestLostReplyRunsOnceDespiteRetries(t *testing.T) {
	server, c := start(t)
	server.ResetUsage()
	server.Inject(snowtest.Fault{Match: "VALUES (2", Kind: snowtest.LoseReply})
	require.Error(t, c.try("INSERT INTO s.t VALUES (2, 'once')"))
	require.Len(t, server.Statements(), 1)
	require.Equal(t, "1,old;2,once", c.table())
}

func TestStallHoldsAStatementBack(t *testing.T) {
	server, c := start(t)
	stall := server.Inject(snowtest.Fault{Match: "TRUNCATE", Kind: snowtest.Stall})
	done := make(chan error, 1)
	go func() { done <- c.try("TRUNCATE TABLE s.t") }()
	<-stall.Fired()
	require.Equal(t, "1,old", connect(t, server).table())
	server.ClearFaults()
	require.NoError(t, <-done)
	require.Empty(t, c.table())
}

func TestExpiryRollsBack(t *testing.T) {
	server, c := start(t)
	c.run("BEGIN", "TRUNCATE TABLE s.t")
	server.ExpireSessions()
	c.fails(390114, "COMMIT")
	rows, err := server.Query(`SELECT "ID", NULL FROM "S"."T"`)
	require.NoError(t, err)
	require.Equal(t, [][]sql.NullString{{{String: "1", Valid: true}, {}}}, rows)
}

func TestUsage(t *testing.T) {
	server, _ := start(t)
	statement := put(t, server, "f.parquet", "SELECT 2 AS id", "a/")
	server.ResetUsage()
	c := connect(t, server)
	c.run("DESCRIBE TABLE s.t", statement, "BEGIN", copyInto("f.parquet"), "COMMIT", "SELECT * FROM s.t")
	usage := server.Usage()
	require.Positive(t, usage.StagedBytes)
	usage.StagedBytes = 0
	require.Equal(t, snowtest.Usage{Requests: 7, Statements: 6, WarehouseStatements: 2, Transactions: 1, Logins: 1, StagedFiles: 1, RowsFetched: 2}, usage)
}

func TestDataSurvivesARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, err := snowtest.Start(dir)
	require.NoError(t, err)
	connect(t, server, "requestTimeout=1").run("CREATE SCHEMA s", "CREATE TABLE s.t (id VARCHAR(36))")
	server.Close()

	server, err = snowtest.Start(dir)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.Equal(t, "ID,VARCHAR(36),COLUMN,Y,", connect(t, server).shows("DESCRIBE TABLE s.t"))
}

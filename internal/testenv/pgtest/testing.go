package pgtest

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Main is the body of a TestMain. It runs the tests, then stops the shared cluster if any used it.
// The test binary takes its exit code from the run.
func Main(m *testing.M) {
	m.Run()
	if shared.cluster != nil {
		shared.cluster.Stop()
	}
}

// New returns a fresh database in the cluster that the package's tests share.
func New(t testing.TB) *DB {
	t.Helper()
	return NewWith(t, "")
}

// NewWith is New with options for CREATE DATABASE.
func NewWith(t testing.TB, createDatabaseOptions string) *DB {
	t.Helper()
	shared.once.Do(func() { shared.cluster, shared.err = Start(Options{}) })
	require.NoError(t, shared.err)
	db, err := shared.cluster.CreateDatabase(createDatabaseOptions)
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := db.drop(); err != nil {
			t.Logf("%s stays until the cluster stops: %v", db.Name, err)
		}
	})
	return db
}

// NewCluster starts a cluster for one test, which is free to restart or reconfigure it. The clusters of
// one test have different system identifiers.
func NewCluster(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := startFromTemplate(t, options)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	return c
}

// New returns a fresh database that lasts as long as the cluster.
func (c *Cluster) New(t testing.TB) *DB {
	t.Helper()
	db, err := c.CreateDatabase("")
	require.NoError(t, err)
	return db
}

// Exec runs statements as the superuser in a new session, so a SET ends with the call.
// Several statements form one transaction unless they say otherwise.
func (db *DB) Exec(t testing.TB, sql string) {
	t.Helper()
	db.Rows(t, sql)
}

// Rows is Exec that returns the last statement's rows in PostgreSQL's text format.
func (db *DB) Rows(t testing.TB, sql string) [][]string {
	t.Helper()
	rows, err := query(db.URL, sql)
	require.NoError(t, err, sql)
	return rows
}

// Value is Rows for a query that returns exactly one value.
func (db *DB) Value(t testing.TB, sql string) string {
	t.Helper()
	rows := db.Rows(t, sql)
	require.Len(t, rows, 1, sql)
	require.Len(t, rows[0], 1, sql)
	return rows[0][0]
}

// Conn opens a superuser session that is closed when the test ends.
func (db *DB) Conn(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(context.Background(), db.URL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// AwaitStatistics waits for the counts of sessions that have ended. Before 15, they come by way of a file.
func (db *DB) AwaitStatistics(t testing.TB) {
	t.Helper()
	db.Exec(t, "SELECT pg_sleep(0.6) WHERE current_setting('server_version_num')::int < 150000")
}

// CreateLinguisticCollation creates the collation "linguistic", which does not sort by bytes. It is ICU's,
// unless PostgreSQL was built without ICU; the system then needs the locale en_US.UTF-8.
func (db *DB) CreateLinguisticCollation(t testing.TB) {
	t.Helper()
	definition := `FROM "und-x-icu"`
	if db.Value(t, "SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'") == "0" {
		definition = "(locale = 'en_US.UTF-8')"
	}
	db.Exec(t, "CREATE COLLATION linguistic "+definition)
}

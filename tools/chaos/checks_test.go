//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestSamplesCanFail(t *testing.T) {
	kept, purged := row{id: 1, version: 5}, row{id: 2, version: 6}
	for name, c := range map[string]struct {
		last      []row
		violation string
	}{
		"a newer version":           {[]row{{id: 1, version: 7}}, ""},
		"a key inserted again":      {[]row{kept, {id: 2, version: 7}}, ""},
		"a key twice":               {[]row{kept, kept}, "duplicate key"},
		"an older version":          {[]row{{id: 1, version: 4}}, "stale overwrite"},
		"a deleted row back":        {[]row{kept, purged}, "stale overwrite"},
		"a row that was not purged": {nil, "wrong delete"},
	} {
		t.Run(name, func(t *testing.T) {
			var h history
			wasPurged := func(id int64) bool { return id == purged.id }
			require.NoError(t, h.observe([]row{kept, purged}, wasPurged))
			require.NoError(t, h.observe([]row{kept}, wasPurged))
			requireViolation(t, c.violation, h.observe(c.last, wasPurged))
		})
	}
}

func TestNoLossCanFail(t *testing.T) {
	source := []row{{id: 1, version: 5, stamped: true}, {id: 2, version: 6}}
	for _, c := range []struct {
		replica   []row
		violation string
	}{
		{[]row{{id: 1, version: 5}, {id: 2, version: 1}, {id: 3, version: 1}}, ""},
		{[]row{{id: 1, version: 4}}, "lost change"},
		{[]row{{id: 2, version: 6}}, "lost change"},
	} {
		_, err := checkNoLoss(source, c.replica)
		requireViolation(t, c.violation, err)
	}
}

func TestHoldsCanFail(t *testing.T) {
	held := func(reason string, rows int64) (o outcome) {
		o.Hold.Reason, o.RowsRead = reason, rows
		return o
	}
	for _, c := range []struct {
		memory    memory
		code      int
		outcome   outcome
		violation string
	}{
		{wiped, exitHeld, held("no_state", 0), ""},
		{wiped, exitFailed, outcome{}, ""},
		{wiped, 0, outcome{}, "no hold"},
		{wiped, exitHeld, held("no_state", 1), "read 1 rows"},
		{wiped, exitHeld, held("row_count", 0), "needless hold"},
		{intact, exitHeld, held("no_state", 0), "needless hold"},
		{intact, exitHeld, held("slot", 0), "needless hold"},
		{intact, 2, outcome{}, "exit code 2"},
		{intact, 4, outcome{}, "exit code 4"},
		{intact, 0, outcome{Warnings: []string{"the roll-forward has a remainder"}}, "remainder"},
	} {
		_, err := c.memory.judge(c.code, c.outcome, false)
		requireViolation(t, c.violation, err)
	}
}

func TestTheTapTellsAFullReadFromAWindow(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, "CREATE SEQUENCE versions;"+(&table{name: "events"}).creation())
	config, err := pgx.ParseConfig(db.ReaderURL)
	require.NoError(t, err)
	verdicts := make(chan error, coldRows)
	server := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	wire := &tap{
		server: func() string { return server },
		onCold: func(tables []string) { verdicts <- checkNoFullRead([]string{"events"}, tables) },
	}
	require.NoError(t, wire.start())
	defer wire.Close()
	config.Port = uint16(wire.Addr().(*net.TCPAddr).Port)
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	defer conn.Close(t.Context())

	_, err = conn.Exec(t.Context(), "SELECT id FROM events; SELECT * FROM events WHERE id > 0")
	require.NoError(t, err)
	require.Empty(t, verdicts)
	_, err = conn.Exec(t.Context(), "TABLE events")
	require.NoError(t, err)
	require.NotEmpty(t, verdicts)
	requireViolation(t, "unrequested full read", <-verdicts)
}

func TestEqualityCanFail(t *testing.T) {
	db, file := pgtest.New(t), oracle.DuckDBFile(filepath.Join(t.TempDir(), "replica.duckdb"))
	require.NoError(t, file.Exec("CREATE TABLE t AS SELECT 1 AS id, NULL AS _tm_deleted_at"))
	for source, violation := range map[string]string{"SELECT 1 AS id": "", "SELECT 2 AS id": "differs"} {
		differences, err := oracle.Compare(t.Context(), db.URL, source, file.Query, "t")
		require.NoError(t, err)
		requireViolation(t, violation, checkEqual(differences))
	}
}

func TestLeftoversCanFail(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, checkEmpty(dir))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "scratch"), 0o700))
	requireViolation(t, "left in TMPDIR", checkEmpty(dir))
	requireViolation(t, "left in the bucket", checkNoFiles([]string{"in/tm-1.parquet"}, nil))
}

// requireViolation requires an error with this text, or none if the text is empty.
func requireViolation(t *testing.T, text string, err error) {
	t.Helper()
	if text == "" {
		require.NoError(t, err)
	} else {
		require.ErrorContains(t, err, text)
	}
}

// journaled returns a table whose key 1 had these writes, with versions from 10, each acknowledged at an instant.
func journaled(m method, at time.Time, kinds ...writeKind) *table {
	t := &table{name: "t", method: m, editedAt: at}
	for i, kind := range kinds {
		tx := &transaction{}
		tx.acknowledged.Store(&at)
		t.journal.add(1, write{kind, int64(10 + i), tx})
	}
	return t
}

func TestClaimsCanFail(t *testing.T) {
	at := time.Now()
	before, after := at.Add(-time.Second), at.Add(time.Second)
	old, current := []row{{id: 1, version: 9}}, []row{{id: 1, version: 10}}
	for name, c := range map[string]struct {
		table     *table
		replica   replica
		violation string
	}{
		"a loaded write":                    {journaled(byCursor, at, stamped), replica{rows: current, loadedThrough: after}, ""},
		"a write after the claim":           {journaled(byCursor, at, stamped), replica{rows: old, loadedThrough: before}, ""},
		"a write that a cursor cannot see":  {journaled(byCursor, at, bypassed), replica{rows: old, loadedThrough: after}, ""},
		"a write that was purged unread":    {journaled(byCursor, at, stamped, purged), replica{rows: old, loadedThrough: after}, ""},
		"a lost write":                      {journaled(byEpoch, at, stamped), replica{rows: old, loadedThrough: after}, "loaded_through"},
		"a lost insert":                     {journaled(bySequence, at, appended), replica{loadedThrough: after}, "loaded_through"},
		"a lost delete":                     {journaled(byLog, at, stamped, purged), replica{rows: current, loadedThrough: after}, "loaded_through"},
		"an idle tick that missed a write":  {journaled(byXmin, at, bypassed), replica{rows: old, loadedThrough: before, told: after}, "a job's loaded_through"},
		"a cut that missed a write":         {journaled(byLog, at, stamped), replica{rows: old, cutAt: after}, "cut_at"},
		"a delete that is not ruled out":    {journaled(byCursor, at, purged), replica{rows: old, deletesThrough: after}, "deletes_verified_through"},
		"a bypass that is not ruled out":    {journaled(byCursor, at, bypassed), replica{rows: old, writesThrough: after}, "writes_verified_through"},
		"a value that is not the source's":  {journaled(byCursor, at, bypassed), replica{rows: old, valuesThrough: after}, "values_verified_through"},
		"an edit after the comparison":      {journaled(byCursor, at), replica{edited: 1, valuesThrough: before}, ""},
		"an edit that a comparison has met": {journaled(byCursor, at), replica{edited: 1, valuesThrough: after}, "values_verified_through"},
		"a wrong count":                     {journaled(byCursor, at), replica{rowCount: 1}, "row_count"},
		"a backfill that lacks a row":       {journaled(byCursor, at), replica{cold: -1, loadedThrough: after}, "never change"},
	} {
		t.Run(name, func(t *testing.T) {
			c.replica.cold += coldRows
			_, err := c.table.checkClaims(c.replica)
			requireViolation(t, c.violation, err)
		})
	}
}

func TestAgreementInACutCanFail(t *testing.T) {
	at, tx := time.Now(), &transaction{}
	tx.acknowledged.Store(&at)
	a, b := &table{name: "a"}, &table{name: "b"}
	a.journal.add(1, write{appended, 1, tx})
	b.journal.add(1, write{appended, 2, tx})
	loaded := replica{rows: []row{{id: 1}}, cutAt: at}
	for _, c := range []struct {
		onProblem string
		b         replica
		violation string
	}{
		{"hold", loaded, ""},
		{"skip", replica{cutAt: at.Add(-time.Second)}, ""},
		{"skip", replica{cutAt: at}, "only some have the transaction"},
		{"hold", replica{cutAt: at.Add(-time.Second)}, "differ in cut_at"},
	} {
		u := &unit{onProblem: c.onProblem, tables: []*table{a, b}}
		requireViolation(t, c.violation, u.checkAgreement(sample{replicas: map[string]replica{"a": loaded, "b": c.b}}))
	}
}

// TestASampleShowsWhatIsWrongInTheTarget covers the query too.
func TestASampleShowsWhatIsWrongInTheTarget(t *testing.T) {
	const target = `CREATE SCHEMA landing; USE landing;
		CREATE TABLE t AS SELECT i AS id, 1 AS version, '' AS note FROM range(-400, 2) r(i);
		CREATE TABLE invoices AS SELECT 1 AS id, 2.50 AS total, 0 AS paid, NULL AS _tm_deleted_at;
		CREATE TABLE invoice_lines AS SELECT 1 AS invoice_id, 2.50 AS amount, NULL AS _tm_deleted_at;
		CREATE TABLE payments AS FROM invoice_lines LIMIT 0;
		CREATE TABLE _tm_movements (replica text, cause text, row_count bigint, sums text);
		CREATE TABLE _tm_status AS SELECT *, now() AS loaded_through, now() AS cut_at, now() AS deletes_verified_through,
			now() AS writes_verified_through, now() AS values_verified_through FROM (VALUES ('t', 402), ('invoices', 1)) v(replica, row_count)`
	for change, violation := range map[string]string{
		`UPDATE t SET version = 4 WHERE id = 1; INSERT INTO _tm_movements VALUES ('t', 'changed', 0, '["3"]')`:  "",
		`UPDATE t SET version = 4 WHERE id = 1; INSERT INTO _tm_movements VALUES ('t', 'changed', 0, '["-3"]')`: "remainder",
		`INSERT INTO _tm_movements VALUES ('invoices', 'inserted', 1, '["0.00"]')`:                              "remainder",
		"UPDATE invoice_lines SET amount = 2.49":                                                                "1 invoices do not balance",
		"INSERT INTO payments VALUES (2, 1, NULL)":                                                              "1 lines or payments have no invoice",
		"DELETE FROM t WHERE id = 1":                                                                            "row_count",
		"UPDATE t SET note = 'edited' WHERE id = -1":                                                            "values_verified_through",
	} {
		file := oracle.DuckDBFile(filepath.Join(t.TempDir(), "replica.duckdb"))
		u := &unit{tables: []*table{{name: "t"}, {name: "invoices", amount: "total"}}}
		check := func(statements string) error {
			require.NoError(t, file.Exec(statements))
			cells, err := file.Query(sampleQuery(u.tables))
			require.NoError(t, err)
			s, err := parseSample(cells)
			require.NoError(t, err)
			for _, table := range u.tables {
				_, falseClaim := table.checkClaims(s.replicas[table.name])
				err = errors.Join(err, falseClaim, table.checkRollForward(s.replicas[table.name]))
			}
			return errors.Join(err, u.checkAgreement(s))
		}
		require.NoError(t, check(target))
		requireViolation(t, violation, check("USE landing;"+change))
	}
}

func TestHooksCanFail(t *testing.T) {
	h, at := startWebhook(), time.Now()
	defer h.server.Close()
	requireViolation(t, "lost hook", h.check(map[string]loads{"t": {1, at}}))
	load := fmt.Sprintf(`{"at": %q, "tables": [{"replica": "t", "inserted": 1, "updated": 2, "deleted": 4}]}`, at.Format(time.RFC3339Nano))
	reply, err := http.Post(h.server.URL, "application/json", strings.NewReader(load))
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.NoError(t, h.check(map[string]loads{"t": {7, at}}))
	requireViolation(t, "lost hook", h.check(map[string]loads{"t": {8, at}}))
	requireViolation(t, "lost hook", h.check(map[string]loads{"t": {7, at.Add(time.Millisecond)}}))
}

package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const cutLocks = " FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE application_name = 'tidemark' AND locktype = 'relation' AND relation >= 16384"

func TestAMigrationInTheMiddleOfACutIsNotKeptWaiting(t *testing.T) {
	r := alone(t, rig.DuckDB, holding)
	for _, table := range []string{"a", "b", "slow"} {
		r.Items(table, 200)
	}
	r.Configure("name: a, changes: log", "name: b, cursor: ts", "name: slow, changes: xmin")
	r.Worker()
	r.Tables(0, "sync")
	r.EditConfig("changes: xmin", "changes: xmin, max_rows_per_second: 100")
	for i, migration := range []string{
		"ALTER TABLE b ADD COLUMN one int DEFAULT 1; ALTER TABLE a ADD COLUMN one int DEFAULT 1",
		"ALTER TABLE slow ADD COLUMN two int DEFAULT 2; ALTER TABLE a ADD COLUMN two int",
	} {
		r.Exec("UPDATE a SET amount = amount + 1; UPDATE b SET amount = amount + 1; UPDATE slow SET amount = amount + 1")
		sync := r.Start("sync", "--json")
		r.Eventually("the cut reads", func() bool {
			return r.DB.Value(t, "SELECT count(*)"+cutLocks+" AND query LIKE 'COPY%slow%' AND relation = 'a'::regclass") == "1"
		})
		// It locks two members, and the second only once it has the first. The server ends it if it waits for 2 s.
		r.Exec("SET statement_timeout = '2s'; " + migration)
		require.EqualValues(t, 200, rig.Named(sync.Tables(0))["slow"].Updated, i)
		requireOneCut(r, "a", "b", "slow")
	}
	require.NotContains(t, r.DB.Cluster.Log(), "deadlock")
}

func TestACutThatKeepsGivingWayNamesTheLocksHolder(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	r.Source = "lock_timeout: 2s"
	r.Items("a", 3)
	r.Items("b", 3)
	r.Configure("name: a, changes: xmin", "name: b, changes: xmin")
	worker := r.Worker()
	r.Tables(0, "sync")
	r.Exec("UPDATE a SET note = 'new'")
	migration := r.Session("SET application_name = 'migrate'; BEGIN; LOCK b")
	sync := r.Start("sync", "--json")
	sync.AwaitStderr("has locked public.b")
	// The cut holds nothing while it waits, so the migration can go on to another member.
	r.ExecIn(migration, "SET LOCAL statement_timeout = '2s'; SAVEPOINT s; LOCK a; ROLLBACK TO s")

	tables := rig.Named(sync.Tables(1))
	require.EqualValues(t, 3, tables["a"].Updated)
	require.Regexp(t, `session \d+ \(role \w+, application 'migrate'\) has locked public.b`, tables["b"].Error)
	require.Contains(t, awaitAlerts(r, worker, "failure", 1)[0], "application 'migrate'")
	r.ExecIn(migration, "COMMIT")
	r.Tables(0, "sync")
	require.Contains(t, awaitAlerts(r, worker, "recovery", 1)[0], "public.b")
}

func TestACutKeepsOneLockForEachMember(t *testing.T) {
	r := withSettings(t, holding, map[string]string{"max_locks_per_transaction": "10", "max_connections": "15", "max_prepared_transactions": "0"})
	r.Exec(`DO $$ BEGIN FOR i IN 1..20 LOOP
		EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, a int UNIQUE, b int UNIQUE, c int UNIQUE, d int UNIQUE)', i); COMMIT; END LOOP; END $$`)
	r.Items("z", 200)
	r.Configure("name: 'public.*', changes: xmin, max_rows_per_second: 100")
	require.Contains(t, r.Run(0, "check").Output(), "raise max_locks_per_transaction")
	sync := r.Start("sync", "--json")
	var locks []string
	r.Eventually("the cut reads the last table", func() bool {
		locks = r.DB.Rows(t, "SELECT count(*), count(*) FILTER (WHERE query LIKE 'COPY%\"z\"%')"+cutLocks)[0]
		return locks[1] != "0"
	})
	require.Contains(t, []string{"21", "23"}, locks[0], "21 tables, and at most the two indexes of the one that is being read")
	sync.Tables(0)
}

// awaitAlerts returns the worker's log lines for a kind of alert, and requires their number.
func awaitAlerts(r *rig.Rig, worker *rig.Worker, kind string, count int) (lines []string) {
	r.T.Helper()
	r.Eventually("the worker alerts of "+kind, func() bool {
		lines = nil
		for line := range strings.Lines(worker.Stderr()) {
			if strings.Contains(line, "msg=alert") && strings.Contains(line, "kind="+kind+" ") {
				lines = append(lines, line)
			}
		}
		return len(lines) >= count
	})
	require.Len(r.T, lines, count)
	return lines
}

func TestUnderSkipOneMembersLocksStopNoOther(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	r.Source = "lock_timeout: 3s, transaction_wait: 3s"
	start(r)

	for name, statement := range map[string]string{"truncated": "TRUNCATE %s", "locked": "BEGIN; LOCK %s; COMMIT"} {
		inTurn(r, "it is "+name+" during every cut", func(t *testing.T) {
			slow := "beside_" + name
			r.Items(slow, 200)
			load(r, []string{name}, "name: "+name+", changes: xmin", "name: "+slow+", changes: xmin")
			r.Configure("name: "+name+", changes: xmin, deletes: {allow_empty: true}", "name: "+slow+", changes: xmin, max_rows_per_second: 100")
			r.Exec("UPDATE " + slow + " SET note = 'new'")
			sync := r.Start("sync", "--json")
			r.Eventually("a cut reads the other table without it", func() bool {
				held := r.DB.Rows(t, fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE relation = '%s'::regclass)%s AND query LIKE 'COPY%%'", name, cutLocks))[0]
				if held[1] != "0" {
					r.Exec(fmt.Sprintf(statement, name))
				}
				return held[0] != "0" && held[1] == "0"
			})
			tables := rig.Named(sync.Tables(1))
			require.EqualValues(t, 200, tables[slow].Updated)
			require.Contains(t, tables[name].Error, "keeps being altered or locked")
		})
	}

	inTurn(r, "no holder of the lock is found", func(t *testing.T) {
		r.Exec(`CREATE TABLE refuses (yes bool); CREATE FUNCTION allowed() RETURNS bool LANGUAGE plpgsql AS
			'BEGIN IF EXISTS (TABLE refuses) THEN RAISE lock_not_available; END IF; RETURN true; END'`)
		load(r, []string{"a", "b"}, "name: a, changes: xmin, where: 'public.allowed()'", "name: b, changes: xmin")
		r.Exec("INSERT INTO refuses VALUES (true); DELETE FROM b WHERE id = 1")
		tables := r.ByName(1, "sync")
		require.EqualValues(t, 1, tables["b"].Deleted)
		require.Contains(t, tables["a"].Error, "another session has locked public.a")
	})

	inTurn(r, "a wait before the snapshot is long only once", func(t *testing.T) {
		entries := []string{"name: c, changes: xmin"}
		load(r, []string{"c"}, entries...)
		for i := range 6 {
			r.Exec(fmt.Sprintf("CREATE TABLE serial%d (id serial PRIMARY KEY)", i))
			entries = append(entries, fmt.Sprintf("name: serial%d, cursor: id", i))
		}
		r.Configure(entries...)
		session := r.Session("BEGIN; SELECT")
		waited := func(wait string) (members int) {
			for _, table := range r.Tables(1, "sync") {
				members += strings.Count(table.Error, "no first watermark could be taken in "+wait)
			}
			return members
		}
		require.LessOrEqual(t, waited("3s"), 4, "those that waited side by side")
		require.Zero(t, waited("3s"))
		r.ExecIn(session, "COMMIT")
		r.Tables(0, "sync")

		r.Exec("ALTER TABLE serial0 ADD note text")
		r.ExecIn(session, "BEGIN; LOCK serial0")
		timeouts := func() int { return strings.Count(r.DB.Cluster.Log(), "due to lock timeout") }
		before := timeouts()
		require.Equal(t, "succeeded", r.ByName(1, "sync")["c"].Outcome)
		require.Equal(t, before+1, timeouts())
	})
}

package group

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestTheGroupsOwnPublicationDoesNoHarm(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	start(r)

	inTurn(r, "a table that has left is locked", func(t *testing.T) {
		load(r, []string{"a", "gone"}, "name: a, changes: log", "name: gone, changes: log")
		vacuum := r.Session("BEGIN; LOCK gone IN SHARE UPDATE EXCLUSIVE MODE")
		r.Exec("DELETE FROM a WHERE id = 1")
		r.Configure("name: a, changes: log")
		synced := r.One(0, "sync")
		require.EqualValues(t, 1, synced.Deleted)
		require.Contains(t, synced.Warnings[0], "the next cut tries again")
		r.ExecIn(vacuum, "COMMIT")
		require.Empty(t, r.One(0, "sync").Warnings)
		require.Equal(t, [][]string{{"a"}}, r.DB.Rows(t, "SELECT tablename FROM pg_publication_tables"))
	})

	inTurn(r, "a DBA's takes its place", func(t *testing.T) {
		load(r, []string{"b", "c"}, "name: b, changes: log", "name: c, changes: log")
		r.Exec("CREATE PUBLICATION dbas FOR TABLE b")
		r.EditConfig("on_problem: skip", "on_problem: skip, publication: dbas")
		r.Exec("ALTER TABLE c DROP CONSTRAINT c_pkey")
		r.Tables(3, "sync")
		r.Exec("UPDATE c SET note = 'works'; ALTER TABLE c ADD PRIMARY KEY (id); ALTER PUBLICATION dbas ADD TABLE c")
		r.Run(0, "reseed", "--group", "g", "--from-target")
		r.Tables(0, "sync")
		require.Equal(t, [][]string{{"dbas"}}, r.DB.Rows(t, "SELECT pubname FROM pg_publication"))
		requireOneCut(r, "b", "c")
	})
}

func TestTablesThatHaveTheLastSlotsJoinAGroup(t *testing.T) {
	r := withSettings(t, "", map[string]string{"max_replication_slots": "4"})
	const a, b, c = "name: a, changes: log, max_retained_wal: 8MiB", "name: b, changes: log", "name: c, cursor: ts"
	load(r, []string{"a", "b", "c"}, a, b, c)
	worker := r.Worker()

	inTurn(r, "none leaves its workflow if no slot is free", func(t *testing.T) {
		r.Exec("SELECT pg_create_physical_replication_slot('standby' || i) FROM generate_series(1, 2) i")
		defer r.Exec("SELECT pg_drop_replication_slot('standby' || i) FROM generate_series(1, 2) i")
		r.Top = holding
		r.Configure(a, b, c)
		require.Contains(t, r.ByName(1, "sync")["a"].Error, "too few replication slots")
		r.Top = ""
		r.Configure(a, b, c)
		r.Tables(0, "sync")
	})

	inTurn(r, "their own do not count, and one that is left over alerts", func(t *testing.T) {
		r.Run(0, "pause", "a")
		r.Top = skipping
		r.Configure(a, b, c)
		require.Equal(t, "succeeded", r.ByName(1, "sync", "--group", "g")["b"].Outcome)
		require.Equal(t, "2", slots(r))
		for range 3 {
			r.Exec("SELECT pg_logical_emit_message(false, 'other', repeat('x', 3 << 20)); UPDATE b SET note = 'new'")
			r.Exec("CHECKPOINT")
			r.Sync("b")
		}
		require.Contains(t, awaitAlerts(r, worker, "retained_wal", 1)[0], "keeps its own slot until")
		r.Run(0, "resume", "a")
		r.Tables(0, "sync")
		require.Equal(t, "1", slots(r))
	})
}

func TestOnlyWhatConcernsAMemberMakesACutLookAtIt(t *testing.T) {
	r := alone(t, rig.DuckDB, holding+"\nmask_key: '${MASK_KEY}'")
	r.Env = []string{"MASK_KEY=the-first-key-that-is-long-enough"}
	r.Exec(`CREATE TYPE mood AS ENUM ('low'); CREATE DOMAIN feeling AS mood; CREATE TYPE pair AS (first feeling[]); CREATE DOMAIN couple AS pair;
		CREATE TABLE typed (id int PRIMARY KEY, value couple); INSERT INTO typed VALUES (1, ROW('{low}')::pair)`)
	load(r, []string{"plain", "masked"}, "name: plain, changes: log", "name: masked, changes: log, mask: [note]", "name: typed, changes: log")
	receipts := func() [][]string {
		return r.Query("SELECT replica, max(seq) FROM landing._tm_receipts WHERE replica IN ('masked', 'plain') GROUP BY 1 ORDER BY 1")
	}

	inTurn(r, "a type", func(t *testing.T) {
		before := receipts()
		r.Exec("ALTER TYPE mood RENAME VALUE 'low' TO 'down'; CREATE TYPE unrelated AS (a int)")
		require.EqualValues(t, 1, r.ByName(0, "sync")["typed"].Updated)
		require.Equal(t, before, receipts())
	})

	inTurn(r, "the mask's key", func(t *testing.T) {
		const query = "SELECT note FROM landing.masked WHERE id = 1"
		before, hash := receipts(), r.Value(query)
		r.Env = []string{"MASK_KEY=the-second-key-that-is-long-enough"}
		r.Tables(0, "sync")
		require.NotEqual(t, hash, r.Value(query))
		require.Equal(t, before[1], receipts()[1])
	})

	inTurn(r, "an integer cursor", func(t *testing.T) {
		r.Exec(`CREATE TABLE counted (id serial PRIMARY KEY, note text); INSERT INTO counted (note) VALUES ('a'), ('b'); CREATE TABLE empty (id serial PRIMARY KEY);
			CREATE TABLE timed (id int PRIMARY KEY, at bigint); ALTER ROLE ALL SET log_statement = 'all'`)
		load(r, nil, "name: counted, cursor: id", "name: empty, cursor: id", "name: timed, cursor: at, cursor_unit: milliseconds")
		r.Worker()
		snapshots := func() int { return strings.Count(r.DB.Cluster.Log(), "REPEATABLE READ") }
		before := snapshots()
		r.Tables(0, "sync")
		require.Equal(t, before+1, snapshots(), "the cut's own")

		r.Exec("SELECT setval('counted_id_seq', 1); UPDATE counted SET note = 'again' WHERE id = 2; INSERT INTO empty DEFAULT VALUES; INSERT INTO timed VALUES (1, 1700000000)")
		tables := r.ByName(2, "sync")
		require.Contains(t, tables["timed"].Error, "cursor_unit: seconds")
		r.Exec("DELETE FROM timed")
		tables = r.ByName(0, "sync")
		require.Equal(t, [2]int64{1, 1}, [2]int64{tables["counted"].Updated, tables["empty"].Inserted})
	})
}

func TestAGroupWithAPatternCanBeSeenAndPausedWhileTheSourceIsDown(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Top = skipping
	load(r, []string{"a", "b"}, "name: 'public.*', changes: xmin")
	r.Exec("REVOKE CONNECT ON DATABASE " + r.DB.Value(t, "SELECT current_database()") + " FROM PUBLIC, " + r.DB.Reader)
	require.Contains(t, r.Run(0, "pause", "a").Stderr, "the tables are those of the last cut")
	tables := r.ByName(0, "status")
	require.Equal(t, []string{"paused", "live"}, []string{tables["a"].State, tables["b"].State})
	require.Contains(t, r.Run(1, "sync").Stderr, "list public.*")
}

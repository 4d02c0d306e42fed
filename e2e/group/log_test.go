package group

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func slots(r *rig.Rig) string { return r.DB.Value(r.T, "SELECT count(*) FROM pg_replication_slots") }

func withSettings(t *testing.T, top string, settings map[string]string) *rig.Rig {
	t.Helper()
	t.Parallel()
	db := pgtest.NewCluster(t, pgtest.Options{Settings: settings}).New(t)
	r := rig.On(t, rig.DuckDB, db)
	r.SourceURL, r.Top = db.URL, top
	return r
}

// The snapshot sees such a commit before it is flushed, and only flushed WAL is decoded.
func TestACutHasTheKeysOfAsynchronousCommits(t *testing.T) {
	r := withSettings(t, holding, map[string]string{"synchronous_commit": "off", "wal_writer_delay": "2s", "wal_writer_flush_after": "100MB"})
	r.Exec(billing.Schema)
	r.Configure(billingTables("changes: xmin", "changes: log", "changes: log")...)
	r.Worker()
	r.Tables(0, "sync")
	for range 3 {
		r.Exec("SELECT churn(0)")
		require.EqualValues(t, 2, r.ByName(0, "sync")["invoice_lines"].Inserted)
		requireBalanced(r, "after an asynchronous commit")
	}
}

func TestTheSlotDoesNotPassACommitThatIsNotVisibleYet(t *testing.T) {
	t.Parallel()
	// Beside the wraparound, the invisible commit has a higher 32-bit id than the snapshot's xmax, and an epoch above zero.
	for name, firstXid := range map[string]uint32{"plain": 0, "across a wraparound": math.MaxUint32 - 400, "past a wraparound": 1000} {
		t.Run(name, func(t *testing.T) {
			r := withSettings(t, holding, map[string]string{"synchronous_standby_names": "absent", "synchronous_commit": "local"})
			r.Items("a", 3)
			r.Items("b", 3)
			if firstXid != 0 {
				require.NoError(t, r.DB.Cluster.JumpXID(2, firstXid))
			}
			r.Configure("name: a, changes: log", "name: b, changes: log")
			r.Worker()
			r.Tables(0, "sync")

			session, committed := r.DB.Conn(t), make(chan error)
			go func() {
				_, err := session.Exec(t.Context(), "SET synchronous_commit = on; UPDATE a SET note = 'late' WHERE id = 1; DELETE FROM b WHERE id = 1")
				committed <- err
			}()
			const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
			r.Eventually("the commit waits for a standby", func() bool { return r.DB.Value(t, "SELECT count(*)"+waiting) == "1" })
			r.Exec("DO $$ BEGIN FOR i IN 1..500 LOOP PERFORM txid_current(); COMMIT; END LOOP; END $$")
			if firstXid > 1000 {
				require.Equal(t, "t", r.DB.Value(t, "SELECT txid_current() >> 32 = 3 AND backend_xid::text::bigint > 1000000"+waiting))
			}
			r.Exec("UPDATE a SET note = 'seen' WHERE id = 2")
			tables := r.ByName(0, "sync")
			require.Equal(t, [2][3]int64{{0, 1, 0}, {}}, [2][3]int64{tables["a"].Wrote(), tables["b"].Wrote()})

			r.Exec("SELECT pg_cancel_backend(pid)" + waiting)
			require.NoError(t, <-committed)
			tables = r.ByName(0, "sync")
			require.Equal(t, [2][3]int64{{0, 1, 0}, {0, 0, 1}}, [2][3]int64{tables["a"].Wrote(), tables["b"].Wrote()})
			requireOneCut(r, "a", "b")
			require.Zero(t, r.ByName(0, "sync")["a"].RowsRead, "the slot has moved on since")
		})
	}
}

func TestAMemberJoinsOnlyAfterTheTransactionsThatHadItOpen(t *testing.T) {
	t.Parallel()
	for name, ends := range map[string][2]string{"open": {"SELECT", "COMMIT"}, "prepared": {"PREPARE TRANSACTION 'p'", "COMMIT PREPARED 'p'"}} {
		t.Run(name, func(t *testing.T) {
			r := alone(t, rig.DuckDB, holding)
			r.Source = "transaction_wait: 200ms"
			r.Items("old", 3)
			r.Items("joins", 3)
			r.Configure("name: old, changes: log")
			r.Tables(0, "sync")

			session := r.Session("BEGIN; UPDATE joins SET note = 'never decoded' WHERE id = 1; " + ends[0])
			r.Exec("UPDATE old SET note = 'on time' WHERE id = 1")
			r.Configure("name: old, changes: log", "name: joins, changes: log")
			tables := r.ByName(1, "sync")
			require.EqualValues(t, 1, tables["old"].Updated, "the others keep their schedule")
			require.Contains(t, tables["joins"].Error, "was open when public.joins was added to the publication")
			require.Equal(t, "failed", r.ByName(1, "sync")["joins"].Outcome)

			r.ExecIn(session, ends[1])
			require.EqualValues(t, 3, r.ByName(0, "sync")["joins"].Inserted)
			r.Exec("UPDATE joins SET note = 'decoded' WHERE id = 2")
			require.EqualValues(t, 1, r.ByName(0, "sync")["joins"].RowsRead)
			requireOneCut(r, "old", "joins")
		})
	}
}

func TestThirtyTablesShareASlotThatAPausedOneDoesNotHoldBack(t *testing.T) {
	t.Parallel()
	for name, top := range map[string]string{"skip": skipping, "hold": holding} {
		t.Run(name, func(t *testing.T) {
			r := alone(t, rig.DuckDB, top)
			var all []string
			for i := range 30 {
				all = append(all, fmt.Sprint("t", i))
				r.Items(all[i], 50)
			}
			r.Configure("name: 'public.*', changes: log")
			r.Worker()
			r.Tables(0, "sync")
			require.Equal(t, "1", slots(r))
			r.Run(0, "pause", "t0")
			before := cuts(r)["t0"]

			behind := func() int {
				n, err := strconv.Atoi(r.DB.Value(t, "SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots"))
				require.NoError(t, err)
				return n
			}
			const walPerRound = 16 << 20
			for round := range 6 {
				r.Exec(fmt.Sprintf(`UPDATE t0 SET note = 'round %[1]d' WHERE id = 1 + %[1]d; DELETE FROM t0 WHERE id = 50 - %[1]d; UPDATE t1 SET amount = %[1]d WHERE id = 1;
					SELECT pg_logical_emit_message(false, 'other', repeat('x', %[2]d))`, round, walPerRound))
				r.Exec("CHECKPOINT")
				tables := r.ByName(1, "sync")
				require.Equal(t, "declined", tables["t0"].Outcome)
				require.Equal(t, map[string]string{"skip": "succeeded", "hold": "held"}[name], tables["t1"].Outcome)
				require.Less(t, behind(), 3*walPerRound, "round %d", round)
			}
			at := cuts(r)
			require.Equal(t, before, at["t0"])
			require.Equal(t, name == "hold", at["t29"] == before)

			r.Run(0, "resume", "t0")
			paused := r.ByName(0, "sync")["t0"]
			require.Equal(t, [4]int64{6, 0, 6, 6}, [4]int64{paused.RowsRead, paused.Inserted, paused.Updated, paused.Deleted}, "it catches up exactly")
			require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"))
			requireOneCut(r, "t0", "t1", "t29")

			r.Run(0, "pause", "t0")
			r.Exec("INSERT INTO t0 (id) SELECT generate_series(100, 10200); DELETE FROM t0 WHERE id > 110 OR id = 1")
			r.Tables(1, "sync")
			require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"), "a list that is longer than its table is dropped")
			r.Run(0, "resume", "t0")
			paused = r.ByName(0, "sync")["t0"]
			require.Equal(t, [3]int64{11, 0, 1}, paused.Wrote())
			require.Zero(t, paused.Drift)
			requireOneCut(r, "t0", "t1")
		})
	}
}

func TestWhatTheSlotMissesIsCompared(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	for _, table := range []string{"a", "b", "c"} {
		r.Items(table, 5)
	}
	r.Configure("name: a, changes: log", "name: b, changes: log", "name: c, changes: xmin")
	r.Worker()
	r.Tables(0, "sync")
	publication := r.DB.Value(t, "SELECT pubname FROM pg_publication")

	r.Exec("TRUNCATE a; INSERT INTO a (id) VALUES (1), (9)")
	require.Equal(t, [3]int64{1, 1, 4}, r.ByName(0, "sync")["a"].Wrote())

	r.Exec("ALTER PUBLICATION " + publication + " DROP TABLE b")
	r.Exec("DELETE FROM b WHERE id = 1")
	r.Exec("ALTER PUBLICATION " + publication + " ADD TABLE b")
	tables := r.ByName(0, "sync")
	require.Equal(t, [2]int64{1, 0}, [2]int64{tables["b"].Deleted, tables["a"].RowsRead}, "only that table is compared")

	r.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	r.Exec("DELETE FROM b WHERE id = 2; DELETE FROM c WHERE id = 2")
	tables = r.ByName(3, "sync")
	require.Equal(t, []string{"slot", "slot", ""}, []string{tables["a"].Hold.Reason, tables["b"].Hold.Reason, tables["c"].Hold.Reason})
	require.EqualValues(t, 1, tables["c"].Deleted)
	require.Contains(t, r.Run(3, "check").Output(), "tidemark reseed --group g --from-target")
	r.Run(0, "reseed", "--group", "g", "--from-target")
	require.EqualValues(t, 1, r.ByName(0, "sync")["b"].Deleted)
	requireOneCut(r, "a", "b", "c")

	// The publication would now make the application's writes fail.
	r.Exec("ALTER TABLE b DROP CONSTRAINT b_pkey")
	require.Contains(t, r.ByName(2, "sync")["b"].Warnings[0], "it has been taken out of the publication")
	r.Exec("UPDATE b SET note = 'works'; ALTER TABLE b ADD PRIMARY KEY (id)")
	require.EqualValues(t, 3, r.ByName(0, "sync")["b"].Updated)

	r.Configure("name: a, changes: log", "name: c, changes: xmin")
	r.Tables(0, "sync")
	require.Equal(t, [][]string{{"a"}}, r.DB.Rows(t, "SELECT tablename FROM pg_publication_tables"))
	r.Run(0, "remove", "--group", "g")
	require.Equal(t, [][]string{{"0", "0"}}, r.DB.Rows(t, "SELECT (SELECT count(*) FROM pg_publication), count(*) FROM pg_replication_slots"))
}

func TestADBAsPublicationIsNeverAltered(t *testing.T) {
	r := alone(t, rig.DuckDB, holding+"\ngroups: {g: {publication: 'For Tidemark'}}")
	r.Items("a", 3)
	r.Items("other", 3)
	r.Exec(`CREATE TABLE parts (id int PRIMARY KEY, note text) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
		CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (99); INSERT INTO parts VALUES (1), (11);
		CREATE PUBLICATION "For Tidemark" FOR TABLE a, other; ALTER ROLE ` + r.DB.Reader + " REPLICATION")
	r.SourceURL = r.DB.ReaderURL
	r.Configure("name: a, changes: log", "name: parts, changes: log")
	const script = `ALTER PUBLICATION "For Tidemark" ADD TABLE "public"."parts"`
	require.Contains(t, r.Run(1, "check").Output(), script)
	require.Contains(t, r.ByName(1, "sync")["parts"].Error, script)

	r.Exec(script)
	r.Run(0, "check")
	r.Tables(0, "sync")
	r.Exec("UPDATE parts SET id = 12 WHERE id = 1; UPDATE a SET note = 'new'; UPDATE other SET note = 'ignored'")
	require.Equal(t, [3]int64{1, 0, 1}, r.ByName(0, "sync")["parts"].Wrote())
	requireOneCut(r, "a", "parts")
	r.Run(0, "remove", "--group", "g")
	require.Equal(t, "0", slots(r))
	require.Equal(t, "3", r.DB.Value(t, "SELECT count(*) FROM pg_publication_rel"))
}

func TestTheSlotIsAFailoverSlotWherePostgreSQLHasThem(t *testing.T) {
	t.Parallel()
	for _, major := range pgtest.Majors {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			db := pgtest.NewCluster(t, pgtest.Options{Major: major}).New(t)
			r := rig.On(t, rig.DuckDB, db)
			r.SourceURL, r.Top = db.URL, holding
			r.Exec(billing.Schema)
			r.Configure(mixed...)
			r.Tables(0, "sync")
			r.Exec("SELECT churn(i / 20.0) FROM generate_series(0, 19) i")
			r.Tables(0, "sync")
			requireOneCut(r, "invoices", "invoice_lines", "payments")
			require.Equal(t, map[bool]string{true: "true", false: pgtest.Null}[major >= 17], db.Value(t, "SELECT to_jsonb(s) ->> 'failover' FROM pg_replication_slots s"))
		})
	}
}

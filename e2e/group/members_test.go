package group

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestAnUnchangedMemberCostsTheTargetNoStatement(t *testing.T) {
	r := alone(t, rig.Snowflake, holding)
	var tables []string
	for name, method := range map[string]string{
		"by_cursor": "cursor: ts", "by_filter": "cursor: ts, where: id > 1", "by_xmin": "changes: xmin, deletes: {mode: soft}", "by_log": "changes: log",
		"by_refresh": "strategy: full_refresh", "by_auto": "cursor: auto", "busy": "changes: xmin",
	} {
		r.Items(name, 5)
		r.Exec("UPDATE " + name + " SET note = 'within the overlap'")
		tables = append(tables, "name: "+name+", "+method)
	}
	r.Exec("CREATE TABLE by_serial (id serial PRIMARY KEY); INSERT INTO by_serial DEFAULT VALUES")
	r.Configure(append(tables, "name: by_serial, cursor: id")...)
	r.Worker()
	r.Tables(0, "sync")
	before := cuts(r)

	r.Exec("DELETE FROM busy WHERE id = 1")
	r.Snow.ResetUsage()
	synced := r.ByName(0, "sync")
	own := slices.DeleteFunc(r.Snow.Statements(), func(s string) bool {
		return len(slices.Compact(regexp.MustCompile(`BY_[A-Z]+`).FindAllString(s, -1))) != 1
	})
	require.Empty(t, own)
	require.Equal(t, 1, r.Snow.Usage().Transactions)
	require.EqualValues(t, 1, synced["busy"].Deleted)
	for name, at := range cuts(r) {
		require.Greater(t, at, before[name], name)
		require.Equal(t, cuts(r)["busy"], at, name)
		require.Zero(t, synced[name].RowsRead, name)
	}
	require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_status WHERE loaded_through < cut_at - INTERVAL 30 SECOND OR group_name <> 'g'"))

	// One write to each is found, and so are a delete that an insert makes up for, and a row that leaves its filter.
	r.Exec(`UPDATE by_cursor SET note = 'new' WHERE id = 1; UPDATE by_filter SET id = 0 WHERE id = 1; UPDATE by_auto SET note = 'new' WHERE id = 1;
		DELETE FROM by_xmin WHERE id = 1; INSERT INTO by_xmin (id) VALUES (9); DELETE FROM by_refresh WHERE id = 1; DELETE FROM by_log WHERE id = 1;
		INSERT INTO by_serial DEFAULT VALUES`)
	synced = r.ByName(0, "sync")
	for name, wrote := range map[string][3]int64{
		"by_cursor": {0, 1, 0}, "by_auto": {0, 1, 0}, "by_xmin": {1, 0, 1}, "by_refresh": {0, 0, 1}, "by_log": {0, 0, 1}, "by_serial": {1, 0, 0},
	} {
		require.Equal(t, wrote, synced[name].Wrote(), name)
	}
	require.EqualValues(t, 1, synced["by_cursor"].RowsRead, "the overlap reads no row twice")

	r.Tamper("DELETE FROM landing.by_log")
	require.Equal(t, "row_count", r.ByName(3, "sync")["by_log"].Hold.Reason, "an unchanged member is still checked")
	require.EqualValues(t, 4, r.ByName(0, "reconcile", "by_log", "--level", "values")["by_log"].Inserted)
	requireOneCut(r, "by_log", "by_xmin", "by_cursor", "by_refresh", "by_serial")
}

func TestTheTargetSeesAllOfACutOrNoneOfIt(t *testing.T) {
	r := alone(t, rig.Snowflake, holding)
	r.Items("a", 3)
	r.Items("b", 3)
	r.Configure("name: a, changes: log", "name: b, changes: xmin")
	worker := r.Worker()
	r.Tables(0, "sync")
	before := cuts(r)
	changed := func() string {
		return r.Value("SELECT (SELECT count(*) FROM landing.a WHERE note = 'new') + (SELECT count(*) FROM landing.b WHERE note = 'new')")
	}
	r.Exec("UPDATE a SET note = 'new'; UPDATE b SET note = 'new'")

	stall := r.Snow.Inject(snowtest.Fault{Match: "MERGE INTO", Skip: 1, Kind: snowtest.Stall})
	refusal := r.Snow.Inject(snowtest.Fault{Match: `INSERT INTO "LANDING"."_TM_RECEIPTS"`, Skip: 1, Code: 3001})
	sync := r.Start("sync", "--json")
	<-stall.Fired()
	require.Equal(t, "0", changed(), "between the two members")
	stall.Release()
	outcomes := []string{}
	for _, table := range sync.Tables(1) {
		outcomes = append(outcomes, table.Outcome)
	}
	require.ElementsMatch(t, []string{"failed", "held"}, outcomes)
	require.Equal(t, 1, refusal.Count())
	require.Equal(t, "0", changed(), "after the target has refused the second")
	require.Equal(t, before, cuts(r))
	require.Contains(t, awaitAlerts(r, worker, "failure", 1)[0], "The other tables of group/g wait for it")

	r.Snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.LoseReply})
	r.Tables(0, "sync")
	require.Equal(t, "6", changed())
	requireOneCut(r, "a", "b")
	awaitAlerts(r, worker, "hold", 0)
}

func TestLostStateHoldsTheGroupOnce(t *testing.T) {
	onBoth(t, skipping, func(t *testing.T, r *rig.Rig) {
		for i := range 12 {
			r.Items(fmt.Sprint("t", i), 3)
		}
		r.Configure("name: 'public.*', cursor: ts", "name: t0, changes: log", "name: t1, changes: xmin")
		r.Tables(0, "sync")
		r.WipeTemporal()
		r.Exec("UPDATE t0 SET note = 'new' WHERE id = 1; DELETE FROM t1 WHERE id = 1; UPDATE t2 SET note = 'new' WHERE id = 1")
		require.Equal(t, "no_state", r.ByName(0, "status")["t5"].Hold.Reason)

		worker := r.Worker()
		held := r.Run(3, "sync")
		require.Contains(t, held.Output(), "tidemark reseed --group g --from-target")
		require.Less(t, strings.Count(held.Output(), "\n"), 12)
		r.Run(3, "check")
		r.Run(3, "reseed", "t3", "--from-target")
		awaitAlerts(r, worker, "hold", 1)

		r.Run(0, "reseed", "--group", "G", "--from-target")
		var read int64
		for _, table := range r.Tables(0, "sync") {
			read += table.RowsRead
		}
		require.EqualValues(t, 2, read)
		requireOneCut(r, "t0", "t1", "t2", "t11")
		awaitAlerts(r, worker, "recovery", 1)
	})
}

func TestOneCauseMakesOneAlertThatListsItsTables(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	for i := range 12 {
		r.Items(fmt.Sprint("t", i), 3)
	}
	r.Configure("name: 'public.*', changes: xmin")
	worker := r.Worker()
	r.Tables(0, "sync")
	r.Exec("ALTER TABLE t1 RENAME note TO remark; ALTER TABLE t2 RENAME note TO remark; ALTER TABLE t3 RENAME note TO remark; DROP TABLE t4; UPDATE t5 SET note = 'new'")
	for range 2 {
		tables := r.ByName(1, "sync")
		require.Equal(t, []string{"held", "failed", "succeeded"}, []string{tables["t1"].Outcome, tables["t4"].Outcome, tables["t5"].Outcome})
	}
	require.Contains(t, awaitAlerts(r, worker, "hold", 1)[0], "likewise 2 other tables: public.t2, public.t3")
	require.Contains(t, awaitAlerts(r, worker, "failure", 1)[0], "the source has dropped public.t4")
	status := r.Run(3, "status", "--check").Stdout
	require.Contains(t, status, "needing attention: 4")
	require.Contains(t, status, "the source has dropped public.t4")
	require.Equal(t, "held", r.Value(`SELECT json_extract_string(detail, 'outcome') FROM landing._tm_audit WHERE replica = 't1' AND action = 'run'`))

	r.Exec("ALTER TABLE t1 RENAME remark TO note; ALTER TABLE t2 RENAME remark TO note")
	r.Run(0, "reload", "t3", "--yes")
	r.Run(0, "remove", "t4")
	require.Len(t, r.Tables(0, "sync"), 11)
	requireOneCut(r, "t1", "t2", "t3", "t5")
	require.Equal(t, "NULL", cuts(r)["t4"])
}

func TestGuardsHoldAMemberBeforeTheCutCommits(t *testing.T) {
	r := alone(t, rig.DuckDB, holding)
	for _, table := range []string{"a", "b", "c", "whole"} {
		r.Items(table, 10)
	}
	r.Configure("name: a, changes: log, deletes: {max: 2}", "name: b, cursor: ts, max_rows: 3", "name: c, changes: xmin", "name: whole, deletes: {max: 2}")
	r.Worker()
	r.Tables(0, "sync")
	for _, c := range []struct{ table, change, reason string }{
		{"a", "DELETE FROM a WHERE id <= 3", "deletes"}, {"b", "UPDATE b SET note = 'new'", "max_rows"}, {"whole", "DELETE FROM whole WHERE id <= 3", "deletes"},
	} {
		before := cuts(r)
		r.Exec(c.change + "; UPDATE c SET amount = amount + 1 WHERE id = 1")
		for range 2 {
			tables := r.ByName(3, "sync")
			require.Equal(t, []string{c.reason, "member"}, []string{tables[c.table].Hold.Reason, tables["c"].Hold.Reason})
		}
		require.Equal(t, before, cuts(r))
		r.Run(0, "approve", c.table, "--reason", "meant")
		requireOneCut(r, "a", "b", "c", "whole")
	}

	r.Exec("DELETE FROM a WHERE id <= 6; UPDATE a SET note = 'new' WHERE id = 7")
	r.Tables(3, "sync")
	r.Run(0, "cancel", "a")
	kept := r.ByName(0, "sync")["a"]
	require.Equal(t, [3]int64{0, 1, 0}, kept.Wrote(), "an approval is for one cut, and a cancel keeps the rows")
	require.Contains(t, kept.Verified.Unverified, "were kept")
	require.Equal(t, "3", r.Value("SELECT count(*) FROM landing._tm_audit WHERE action = 'approve' AND reason = 'meant'"))
}

func TestALargeMemberIsLoadedAndComparedBesideTheCuts(t *testing.T) {
	r := alone(t, rig.DuckDB, holding)
	r.Items("small", 3)
	r.Items("large", 600)
	r.Exec("ANALYZE")
	r.Configure("name: small, changes: log")
	r.Worker()
	r.Tables(0, "sync")

	// The pace makes it large: the backfill must outlast a pause, a resume and a cut on a busy machine.
	r.Configure("name: small, changes: log", "name: large, changes: log, max_rows_per_second: 40, backfill: {chunk_rows: 100, parallel: 1}")
	first := r.Start("sync", "--json")
	r.Eventually("the backfill has a chunk", func() bool { return r.One(0, "status", "large").Running.Done > 0 })
	r.Run(0, "pause", "large", "--wait")
	r.Run(0, "resume", "large")
	r.Exec("UPDATE small SET note = 'new'; UPDATE large SET note = 'new' WHERE id = 1; DELETE FROM large WHERE id = 2")
	require.EqualValues(t, 3, r.Sync("small").Updated)
	require.Equal(t, "backfilling", r.One(0, "status", "large").State)
	require.Equal(t, [3]int64{600, 1, 1}, rig.Named(first.Tables(0))["large"].Wrote())
	requireOneCut(r, "small", "large")

	r.Tamper("UPDATE landing.large SET amount = 0 WHERE id = 5")
	reconcile := r.Start("reconcile", "large", "--level", "values", "--json")
	r.Eventually("the comparison runs", func() bool { return r.One(0, "status", "large").Running.Stage == "compare values" })
	r.Exec("UPDATE large SET note = 'meanwhile' WHERE id = 600")
	require.EqualValues(t, 1, r.Sync("large").Updated, "it stays in the cuts")
	require.Equal(t, cuts(r)["small"], cuts(r)["large"])
	repaired := reconcile.Tables(0)[0]
	require.EqualValues(t, 1, repaired.Drift)
	require.False(t, repaired.Verified.Values.IsZero())
	requireOneCut(r, "small", "large")
	require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"))

	reload := r.Start("reload", "large", "--yes", "--json")
	r.Eventually("the reload has a chunk", func() bool { return r.One(0, "status", "large").Running.Done > 0 })
	r.Sync("small")
	r.Run(0, "pause", "large", "--wait") // A busy worker may keep the DuckDB file until the reload has ended.
	require.Equal(t, "NULL", cuts(r)["large"], "it holds rows from outside a cut")
	r.Run(0, "resume", "large")
	r.Run(0, "cancel", "large")
	require.Equal(t, "cancelled", reload.Tables(1)[0].Outcome)
	require.Zero(t, r.ByName(0, "sync")["large"].RowsRead)
	requireOneCut(r, "small", "large")
}

func TestTablesMoveIntoAGroupAndOut(t *testing.T) {
	r := alone(t, rig.DuckDB, "")
	for _, table := range []string{"a", "b", "c"} {
		r.Items(table, 50)
	}
	r.Configure("name: a, changes: log", "name: b, changes: log", "name: c, cursor: ts")
	r.Tables(0, "sync")
	r.Exec("UPDATE a SET note = 'new' WHERE id = 1; DELETE FROM b WHERE id = 1; UPDATE c SET note = 'new' WHERE id = 1")
	r.Configure("name: a, changes: log, group: g", "name: b, changes: log, group: g", "name: c, cursor: ts, group: g")
	r.Run(0, "check")
	tables := r.ByName(0, "sync")
	require.Equal(t, [4]int64{1, 0, 1, 1}, [4]int64{tables["a"].RowsRead, tables["b"].RowsRead, tables["b"].Deleted, tables["c"].RowsRead})
	require.Equal(t, "1", slots(r))
	requireOneCut(r, "a", "b", "c")

	r.Exec("DELETE FROM b WHERE id = 2")
	r.Configure("name: a, changes: log, group: g", "name: b, changes: log", "name: c, cursor: ts, group: other")
	tables = r.ByName(3, "sync")
	require.Equal(t, []string{"", "no_state", "no_state"}, []string{tables["a"].Hold.Reason, tables["b"].Hold.Reason, tables["c"].Hold.Reason})
	r.Run(0, "reseed", "c", "--from-target")
	for r.Start("sync", "b").Wait().Code == 3 {
		r.Run(0, "reseed", "b", "--from-target")
	}
	r.Tables(0, "sync")
	r.RequireEqual("b")
	require.Equal(t, [][]string{{"a", "g"}, {"b", "NULL"}, {"c", "other"}}, r.Query("SELECT replica, group_name FROM landing._tm_status ORDER BY 1"))
}

func TestAGroupRunsOnItsSchedule(t *testing.T) {
	r := alone(t, rig.DuckDB, holding+"\ngroups: {g: {schedule: every 1s}}")
	r.Items("a", 3)
	r.Items("b", 3)
	r.Configure("name: a, cursor: ts, reconcile: {hashes: every 2s}", "name: b, cursor: ts, reconcile: {hashes: '@yearly'}")
	require.Equal(t, 3, strings.Count(r.Run(0, "apply", "--dry-run").Stdout, "would create the schedule tidemark/test/group/g/"))
	r.Worker()
	r.Eventually("a tick loads both", func() bool { return r.ByName(0, "status")["b"].State == "live" })
	r.Bypass("DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 1")
	r.Eventually("a tick reconciles one", func() bool {
		return r.ByName(0, "status")["a"].Verified.Level == "hashes" && r.Value("SELECT count(*) FROM landing.a") == "2"
	})
	require.Equal(t, "3", r.Value("SELECT count(*) FROM landing.b"))
}

// The refused row ends a COPY on the connection that all members share.
func TestARowThatCannotBeLoadedFailsOnlyItsMemberAndSaysWhy(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	for _, table := range []string{"a", "b", "c"} {
		r.Items(table, 3)
	}
	r.Configure("name: a, cursor: ts", "name: b, cursor: ts, on_bad_value: fail", "name: c, cursor: ts")
	r.Tables(0, "sync")
	r.Exec("UPDATE a SET note = 'new'; UPDATE b SET amount = 'NaN' WHERE id = 1; INSERT INTO b SELECT generate_series(4, 50000); UPDATE c SET note = 'new'")
	tables := r.ByName(1, "sync")
	require.Contains(t, tables["b"].Error, "amount")
	require.Equal(t, [2]int64{3, 3}, [2]int64{tables["a"].Updated, tables["c"].Updated})
}

package group

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// inAndOutOfAGroup runs a test with the settings as defaults, for members and for tables in no group.
func inAndOutOfAGroup(t *testing.T, targets []rig.Target, defaults string, test func(t *testing.T, r *rig.Rig, grouped bool)) {
	t.Parallel()
	for _, target := range targets {
		t.Run(string(target)+" in a group", func(t *testing.T) {
			test(t, alone(t, target, "defaults: {group: g, "+defaults+"}\ngroups: {g: {on_problem: skip}}"), true)
		})
		t.Run(string(target)+" in no group", func(t *testing.T) { test(t, alone(t, target, "defaults: {"+defaults+"}"), false) })
	}
}

func createFilled(r *rig.Rig, names ...string) {
	for _, name := range names {
		r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (id int PRIMARY KEY, amount int); INSERT INTO %[1]s SELECT i, i FROM generate_series(1, 100) i`, name))
	}
}

func TestOneCommandFollowsARenameWithNoRead(t *testing.T) {
	inAndOutOfAGroup(t, []rig.Target{rig.DuckDB, rig.Snowflake}, "overlap: 1s", func(t *testing.T, r *rig.Rig, grouped bool) {
		r.Exec("CREATE SCHEMA app")
		createFilled(r, "logged", "app.kept", "scanned", "aliased")
		r.Configure("name: public.*, changes: log, strategy: historical", "name: app.kept, changes: log", "name: scanned, changes: xmin")
		r.Worker()
		r.Tables(0, "sync")
		closed := r.Tables(0, "close", "2026-03", "logged")[0].Close
		r.Run(0, "signoff", "2026-03", "logged", "--by", "Controller")
		write := func(id int, tables ...string) {
			for _, table := range tables {
				r.Exec(fmt.Sprintf("UPDATE %[1]s SET amount = 0 WHERE id = %[2]d; DELETE FROM %[1]s WHERE id = %[2]d + 50", table, id))
			}
		}
		write(1, "logged", "app.kept", "scanned", "aliased")
		r.Exec("ALTER TABLE logged RENAME TO journal; ALTER TABLE app.kept RENAME TO stays; ALTER TABLE scanned RENAME TO swept; ALTER TABLE aliased RENAME TO alias")
		write(2, "journal", "app.stays", "swept", "alias")

		t.Log("no new name is loaded, and each old one says why")
		tables := rig.Named(r.Start("sync", "--json").Tables(map[bool]int{true: 3, false: 2}[grouped]))
		require.Equal(t, "renamed", tables["journal"].Hold.Reason)
		require.Contains(t, tables["swept"].Error, "tidemark rename public.scanned public.swept")
		require.Contains(t, tables["app.kept"].Error, "the source has renamed app.kept to app.stays")
		require.Contains(t, r.Run(3, "status", "--check").Stdout, "the source has renamed public.logged to public.journal")
		r.Run(0, "pause", "scanned")

		t.Log("refusals")
		require.Contains(t, r.Run(2, "rename", "app.kept", "app.stays").Stderr, "the config still names app.kept")
		r.Configure("name: public.*, changes: log, strategy: historical", "name: app.stays, as: kept, changes: log", "name: swept, changes: xmin",
			"name: alias, as: aliased, changes: log, strategy: historical")
		require.Contains(t, r.One(2, "rename", "logged", "swept").Error, "is not a table that was loaded as public.logged")
		r.Tamper("CREATE TABLE landing.journal_history (mine int)")
		require.Contains(t, r.One(2, "rename", "logged", "journal").Error, "is taken in the target")
		r.Tamper("DROP TABLE landing.journal_history")

		t.Log("as after a crash between two of the target's statements")
		r.Tamper("ALTER TABLE landing_bronze._tm_fence_logged RENAME TO _TM_FENCE_JOURNAL")
		for _, names := range [][2]string{{"app.kept", "app.stays"}, {"logged", "journal"}, {"scanned", "swept"}, {"aliased", "alias"}, {"logged", "journal"}} {
			require.NotNil(t, r.One(0, "rename", names[0], names[1]).Watermark)
		}
		require.Equal(t, "paused", r.One(0, "status", "swept").State)
		r.Run(0, "resume", "swept")
		write(3, "journal", "app.stays", "swept", "alias")
		synced := r.Tables(0, "sync")
		require.Len(t, synced, 4)
		for _, table := range synced {
			require.Equal(t, [3]int64{0, 3, 3}, table.Wrote(), table.Table)
			require.Empty(t, table.Warnings, table.Table)
			require.LessOrEqual(t, table.RowsRead, int64(6), table.Table)
			require.Zero(t, table.Drift, table.Table)
		}
		for _, table := range r.Tables(0, "status") {
			require.NotEqual(t, "hashes", table.Verified.Level, "%s needed no comparison", table.Table)
		}
		require.Empty(t, r.Differences("TABLE alias", "aliased"))
		r.RequireEqual("journal")
		r.RequireEqual("swept")
		require.Empty(t, r.Differences("TABLE app.stays", "kept"))
		require.Equal(t, "106", r.Value("SELECT count(*) FROM landing.journal_history"))
		require.Equal(t, [][]string{{"aliased", "public.alias"}, {"journal", "public.journal"}, {"kept", "app.stays"}, {"swept", "public.swept"}},
			r.Query("SELECT replica, source_table FROM landing._tm_status ORDER BY 1"))
		require.Equal(t, closed.Hash, r.Tables(0, "close", "2026-03", "journal", "--show")[0].Close.Hash)
		require.Equal(t, "1", r.Value("SELECT count(*) FROM landing._tm_signoffs WHERE replica IN ('journal', '_tm_group_g')"))
		require.Len(t, r.Tables(0, "status"), 4)
		require.NotContains(t, r.Start("status", "--check").Wait().Stdout, "problem")
		require.NotContains(t, r.Run(0, "apply").Output(), "no longer in the config")
	})
}

func TestARunningWorkerTellsOfTablesThatComeAndGo(t *testing.T) {
	inAndOutOfAGroup(t, []rig.Target{rig.DuckDB}, "schedule: every 2s", func(t *testing.T, r *rig.Rig, _ bool) {
		createFilled(r, "dropped", "before", "afresh")
		r.Configure("name: public.*, changes: xmin")
		worker := r.Worker()
		r.Tables(0, "sync")
		equal := func(table string) {
			r.Eventually(table+" has arrived", func() bool {
				status := r.One(0, "status", table)
				return status.State == "live" && status.LastRun.Outcome == "succeeded" && len(r.Differences("TABLE "+table, table)) == 0
			})
		}

		r.Exec("CREATE TABLE one (id int PRIMARY KEY); CREATE TABLE two (id int PRIMARY KEY); INSERT INTO one VALUES (1)")
		require.Contains(t, awaitAlerts(r, worker, "new_tables", 1)[0], "2 new tables: public.one, public.two.")
		equal("one")
		require.Contains(t, r.Run(0, "status", "two").Stdout, "picked up by a pattern")
		require.NotContains(t, r.Run(0, "status", "before").Stdout, "picked up")

		r.Exec("DROP TABLE dropped")
		require.Contains(t, awaitAlerts(r, worker, "failure", 1)[0], "the source has dropped public.dropped")
		require.Contains(t, r.Run(3, "status", "--check").Stdout, "the source has dropped public.dropped")
		r.Run(0, "remove", "dropped")

		r.Exec("ALTER TABLE before RENAME TO after; ALTER TABLE afresh RENAME TO anew")
		for _, names := range []string{"public.before public.after", "public.afresh public.anew"} {
			worker.AwaitStderr("tidemark rename " + names)
		}
		r.Eventually("the new name is held", func() bool { return r.One(0, "status", "after").Hold.Reason == "renamed" })
		r.Run(0, "rename", "before", "after")
		r.Exec("UPDATE after SET amount = 0 WHERE id = 1")
		equal("after")
		require.Equal(t, "101", r.Value("SELECT sum(inserted + updated)::int FROM landing._tm_receipts WHERE replica = 'after'"))
		awaitAlerts(r, worker, "new_tables", 1)

		t.Log("the other way out")
		r.Run(0, "reload", "anew", "--yes")
		r.Run(0, "remove", "afresh")
		equal("anew")
		require.Equal(t, "100", r.Value("SELECT count(*) FROM landing.afresh"))
		r.Eventually("nothing is left to attend to", func() bool { return r.Start("status", "--check").Wait().Code == 0 })
	})
}

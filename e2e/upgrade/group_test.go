//go:build upgrade

package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-dev/tidemark/internal/testenv/console"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const groupID = "tidemark/" + rig.Pipeline + "/group/g"

// joiners have 20 rows each at first. The last is paused by the release.
var joiners = []string{"cursored", "logged", "straddled", "paused"}

func TestTheReleasesTablesJoinAGroup(t *testing.T) {
	t.Parallel()
	for target, temporal := range map[rig.Target]temporalKind{rig.DuckDB: embedded, rig.Snowflake: separate} {
		t.Run(fmt.Sprintf("%s on %s Temporal", target, temporal), func(t *testing.T) {
			s := newSite(t, target, temporal)
			s.loadJoiners()
			untouched := s.untouchedCells()

			// Only the release's slots have the deletes.
			s.changeJoiners("before", 1, 2)
			open := s.Session("BEGIN; UPDATE cursored SET note = 'open' WHERE id = 5; UPDATE straddled SET note = 'open' WHERE id = 5; DELETE FROM straddled WHERE id = 6")
			s.upgrade()
			s.Top += "defaults: {group: g}\ngroups: {g: {on_problem: skip, schedule: " + leapDay + "}}"
			s.configureJoiners("")
			s.startWorker()
			s.changeJoiners("after", 3, 4)

			// The group's slot cannot be made until the open transaction ends, so it will never have that one's changes.
			first := s.Start("sync", "cursored", "logged", "straddled", "--json")
			s.awaitBlockedReads(1)
			s.ExecIn(open, "COMMIT")
			got := map[string]work{}
			for name, table := range rig.Named(first.Tables(0)) {
				got[name] = workOf(table)
			}
			require.Equal(t, map[string]work{
				"cursored": {read: 3, updated: 3}, "logged": {read: 2, updated: 2, deleted: 2}, "straddled": {read: 3, updated: 3, deleted: 3},
			}, got)

			s.requireOnlyTheGroupRuns()
			s.requirePauseWasHandedOver()
			s.changeJoiners("in the group", 7, 8)
			byLog := work{read: 1, updated: 1, deleted: 1}
			s.requireWork(map[string]work{"cursored": {read: 1, updated: 1}, "logged": byLog, "straddled": byLog, "paused": byLog}, "sync")
			s.requireWork(map[string]work{"cursored": {}, "logged": {}, "straddled": {}, "paused": {}}, "sync")

			slots := s.slots()
			require.Len(t, slots, 1, "one slot and one publication")
			require.Equal(t, [][]string{{"logged"}, {"paused"}, {"straddled"}}, s.DB.Rows(t, "SELECT tablename FROM pg_publication_tables ORDER BY 1"))
			require.Zero(t, s.worker.Stop().Code)
			require.Equal(t, untouched, s.untouchedCells())
			require.Equal(t, [][]string{{"g", "4", "1"}}, s.Query("SELECT group_name, count(cut_at), count(DISTINCT cut_at) FROM landing._tm_status GROUP BY 1"))
			for _, table := range joiners {
				s.RequireEqual(table)
			}
		})
	}
}

func (s *site) configureJoiners(schedule string) {
	s.Configure("name: cursored, "+byCursor+schedule, "name: logged, changes: log"+schedule, "name: straddled, changes: log"+schedule, "name: paused, changes: log"+schedule)
}

// loadJoiners runs the release, and leaves its workflows running.
func (s *site) loadJoiners() {
	t := s.T
	for _, table := range joiners {
		s.Items(table, 20)
	}
	for _, table := range joiners[1:] {
		s.allowLog(table)
	}
	s.Exec("GRANT pg_read_all_stats TO " + s.DB.Reader) // Or the group's first watermark would wait for the open transaction.
	s.configureJoiners(", schedule: " + leapDay)
	s.startWorker()
	s.Run(0, "apply")
	s.Tables(0, "sync")
	s.Run(0, "pause", "paused", "--for", "12h")
	require.Equal(t, [][]string{{"3", "3"}}, s.DB.Rows(t, "SELECT count(*), (SELECT count(*) FROM pg_publication) FROM pg_replication_slots"))
	require.Contains(t, s.schedules(), console.TableID("logged")+"/sync")
	require.Equal(t, "0", s.Value("SELECT count(*) FROM (DESCRIBE landing._tm_status) WHERE lower(column_name) IN ('group_name', 'cut_at')"))
}

// changeJoiners updates one row of each table, and deletes one of each that is on the log.
func (s *site) changeJoiners(note string, update, remove int) {
	for _, table := range joiners {
		s.Exec(fmt.Sprintf("UPDATE %s SET note = '%s' WHERE id = %d", table, note, update))
	}
	for _, table := range joiners[1:] {
		s.Exec(fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, remove))
	}
}

// untouchedCells returns the rows that no test changes, Tidemark's own columns included.
func (s *site) untouchedCells() (cells [][]string) {
	for _, table := range joiners {
		cells = append(cells, s.Query("SELECT * FROM landing."+table+" WHERE id > 10 ORDER BY id")...)
	}
	return cells
}

func (s *site) schedules() (ids []string) {
	s.T.Helper()
	listed, err := s.temporal.ScheduleClient().List(s.T.Context(), client.ScheduleListOptions{})
	require.NoError(s.T, err)
	for listed.HasNext() {
		entry, err := listed.Next()
		require.NoError(s.T, err)
		ids = append(ids, entry.ID)
	}
	return ids
}

func (s *site) requireOnlyTheGroupRuns() {
	s.Eventually("the tables' workflows have ended", func() bool {
		return len(s.temporal.List("WorkflowType = 'tidemark.table' AND ExecutionStatus = 'Completed'")) == len(joiners)
	})
	s.Run(0, "apply")
	s.Eventually("the group's schedules have replaced the tables'", func() bool {
		ids := s.schedules()
		return slices.Contains(ids, groupID+"/sync") && !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, groupID+"/") })
	})
	s.requireSchedulesMatch("--dry-run")
	require.Empty(s.T, s.temporal.List("WorkflowType = 'tidemark.table' AND ExecutionStatus = 'Running'"))
}

func (s *site) requirePauseWasHandedOver() {
	t := s.T
	for name, status := range s.ByName(0, "status") {
		require.Equal(t, map[bool]string{false: "live", true: "paused"}[name == "paused"], status.State, name)
		require.Empty(t, status.Hold, name)
	}
	require.Equal(t, [][]string{{"20", "0"}}, s.Query("SELECT count(*), count(*) FILTER (WHERE note NOT LIKE 'note %') FROM landing.paused"))
	s.Run(0, "resume", "paused")
	s.Tables(0, "sync")
	require.Equal(t, []work{{read: 20, inserted: 20}, {read: 2, updated: 2, deleted: 2}}, s.pastWork("paused"))
}

//go:build upgrade

package upgrade

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/console"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// leapDay is a schedule that does not fire during a test.
const leapDay = "'0 0 29 2 *'"

// plainTables have 20 rows each at first, and are named for the state that the release leaves them in.
var plainTables = []string{"live", "logged", "versioned", "soft", "held", "paused", "scheduled"}

// handover is what the release left, to compare with afterwards.
type handover struct {
	statuses map[string]rig.Table
	cells    map[string][][]string
	slots    [][]string
	// evidence is the JSON file of the signed close, whose hash is closeHash.
	evidence, closeHash string
}

func TestTodaysBuildContinuesFromTheRelease(t *testing.T) {
	t.Parallel()
	for _, temporal := range []temporalKind{embedded, separate} {
		for _, target := range []rig.Target{rig.DuckDB, rig.Snowflake} {
			t.Run(fmt.Sprintf("%s on %s Temporal", target, temporal), func(t *testing.T) {
				s := newSite(t, target, temporal)
				open := s.addGatedViews("unfinished", "running")
				left := s.makeState()
				histories := s.histories()
				s.upgrade()
				left.cells = s.cells()
				stored := s.storedDocuments(histories)
				s.requireStateWasStored(stored)
				s.requireNothingLost(stored)

				s.Exec("DELETE FROM logged WHERE id = 3") // Only the release's slot has this delete.
				// An embedded worker applies the config as it starts, which would hide a difference.
				s.requireSchedulesMatch("--dry-run")
				open()
				s.startWorker()
				s.requireBackfillsFinish()
				s.requireSchedulesMatch()
				s.requireScheduleFires()
				s.requireNothingChanged(left)
				s.requireChangesLoad()
				s.requireHoldAndPauseEnd()
				s.requireCloseStands(left)
				s.requireNoDrift()
				s.requireOldCloseIsWatched(left)
				require.Equal(t, left.slots, s.slots())
				require.Zero(t, s.worker.Stop().Code)
				for _, table := range slices.Concat(plainTables, []string{"unfinished", "running"}) {
					s.RequireEqual(table)
				}
			})
		}
	}
}

// configureTables takes the schedule of the table "scheduled".
func (s *site) configureTables(schedule string) {
	s.Configure(
		fmt.Sprintf("name: live, %s, schedule: %[2]s, reconcile: {quick: %[2]s, hashes: %[2]s}, close: {schedule: %[2]s, period_column: ts, sum: [amount]}", byCursor, leapDay),
		"name: logged, changes: log",
		"name: versioned, strategy: historical, "+byCursor,
		"name: soft, deletes: {mode: soft}, "+byCursor,
		"name: held, max_rows: 5, "+byCursor,
		"name: paused, "+byCursor,
		"name: scheduled, reconcile: never, schedule: "+schedule+", "+byCursor,
		"name: unfinished, "+inChunks,
		"name: running, "+inChunks)
}

// makeState runs the release, and leaves its worker in the middle of a job.
func (s *site) makeState() (left handover) {
	t := s.T
	for _, table := range plainTables {
		s.Items(table, 20)
	}
	s.allowLog("logged")
	s.configureTables("never")
	s.startWorker()
	s.Tables(0, append([]string{"sync"}, plainTables...)...)

	for _, table := range []string{"live", "logged", "versioned", "soft"} {
		s.Exec(fmt.Sprintf("UPDATE %[1]s SET note = 'before' WHERE id = 1; DELETE FROM %[1]s WHERE id = 2", table))
	}
	s.Exec("UPDATE held SET note = 'bulk' WHERE id <= 10; UPDATE paused SET note = 'waiting' WHERE id <= 3")
	s.Tables(3, "sync", "live", "logged", "versioned", "soft", "held")
	s.Tables(0, "reconcile", "live", "versioned", "soft", "--level", "quick")
	s.Run(0, "close", "2024-03", "live")
	signed := s.One(0, "signoff", "2024-03", "live", "--by", "the controller", "--note", "agreed")
	left.evidence, left.closeHash = s.evidenceFile(signed), signed.Close.Hash
	s.Run(0, "close", "2024-04", "live")
	// Ticks cost processor time, so they start late.
	s.configureTables("every 5s")
	s.Run(0, "apply")
	s.Run(0, "pause", "paused", "--for", "12h")
	s.temporal.Signal("paused", "sync", "{}")

	// Signals start these, because a waiting command would take an embedded server over when the worker ends.
	s.temporal.Signal("unfinished", "sync", "{}")
	s.temporal.Signal("running", "sync", "{}")
	s.awaitBlockedReads(2)
	s.Run(0, "cancel", "unfinished")

	// Today's build reads these tables' state as a document, and replays the others' from their first event.
	for _, table := range []string{"live", "logged", "held", "paused"} {
		s.temporal.ContinueAsNew(table)
	}
	left.statuses, left.slots = s.ByName(0, "status"), s.slots()
	require.Len(t, left.slots, 1)
	require.Equal(t, "max_rows", left.statuses["held"].Hold.Reason)
	require.Equal(t, "paused", left.statuses["paused"].State)
	require.Equal(t, "backfilling", left.statuses["unfinished"].State)
	require.Equal(t, 3, left.statuses["running"].Running.Done)
	return left
}

// cells returns every cell of the replicas that no tick writes, Tidemark's own columns included.
func (s *site) cells() map[string][][]string {
	s.T.Helper()
	cells := map[string][][]string{}
	for _, table := range []string{"live", "logged", "versioned", "versioned_history", "soft", "held", "paused"} {
		cells[table] = s.Query("SELECT * FROM landing." + table + " ORDER BY ALL")
	}
	return cells
}

// slots lists each slot's name with the publication's name and oid. A slot has no oid, so that it was not
// made again shows in the delete that it carries across the upgrade.
func (s *site) slots() [][]string {
	s.T.Helper()
	return s.DB.Rows(s.T, "SELECT slot_name, pubname, p.oid FROM pg_replication_slots, pg_publication AS p")
}

func (s *site) evidenceFile(table rig.Table) string {
	s.T.Helper()
	require.GreaterOrEqual(s.T, len(table.Files), 2)
	text, err := os.ReadFile(table.Files[1])
	require.NoError(s.T, err)
	return string(text)
}

// requireStateWasStored keeps the round trip from passing on states that hold only settings.
func (s *site) requireStateWasStored(stored documents) {
	var fields []string
	for _, state := range stored["state"] {
		for field := range decode[map[string]json.RawMessage](s.T, string(state)) {
			fields = append(fields, field)
		}
	}
	require.Subset(s.T, fields, []string{"standing", "queue", "hold", "held_ticket", "paused", "paused_until", "recent", "raised", "last_run", "unsigned"})
}

func (s *site) requireSchedulesMatch(flags ...string) {
	result := s.Run(0, append([]string{"apply", "--json"}, flags...)...)
	applied := decode[struct {
		Schedules    []struct{ Action, Schedule string }
		Unconfigured []string
	}](s.T, result.Stdout)
	require.Empty(s.T, applied.Schedules)
	require.Empty(s.T, applied.Unconfigured)
}

func (s *site) requireBackfillsFinish() {
	t := s.T
	ended := s.temporal.Await("running", "ends the release's job by itself", func(status rig.Table) bool { return status.LastRun.Name != "" })
	require.Equal(t, "succeeded", ended.LastRun.Outcome, ended.LastRun.Error)
	require.Equal(t, []work{{read: 500, inserted: 500}}, s.pastWork("running"))
	require.Equal(t, work{read: 200, inserted: 200}, workOf(s.Sync("unfinished")))
	for _, view := range []string{"running", "unfinished"} {
		require.Equal(t, []int{1, 1, 1}, s.readsBeforeTheGate(view), view)
	}
}

// requireNothingChanged requires that the upgrade itself moves no watermark, and that a sync finds nothing to do.
func (s *site) requireNothingChanged(left handover) {
	t := s.T
	statuses := s.ByName(0, "status")
	for _, table := range []string{"live", "logged", "versioned", "soft", "held", "paused"} {
		was, now := left.statuses[table], statuses[table]
		require.Equal(t, was.State, now.State, table)
		require.Equal(t, was.Watermark, now.Watermark, table)
		require.Equal(t, was.Watermark, now.LoadedThrough, table)
		require.Equal(t, was.Hold, now.Hold, table)
		require.Equal(t, was.Verified, now.Verified, table)
		require.Equal(t, was.Queued, now.Queued, table)
	}
	s.requireWork(map[string]work{"live": {}, "versioned": {}, "soft": {}, "unfinished": {}, "running": {}}, "sync")
	require.Equal(t, left.cells, s.cells())
}

func (s *site) requireChangesLoad() {
	t := s.T
	for _, table := range []string{"live", "logged", "versioned", "soft"} {
		s.Exec(fmt.Sprintf("UPDATE %[1]s SET note = 'after' WHERE id = 1; INSERT INTO %[1]s (id, note) VALUES (21, 'new')", table))
	}
	changed := work{read: 2, inserted: 1, updated: 1}
	s.requireWork(map[string]work{"live": changed, "versioned": changed, "soft": changed, "logged": {read: 2, inserted: 1, updated: 1, deleted: 1}}, "sync")

	// A sweep from the release's baseline reads the rows written since, and a comparison of hashes would read all.
	for _, table := range []string{"live", "versioned", "soft"} {
		s.Bypass(fmt.Sprintf("UPDATE %[1]s SET amount = 0 WHERE id = 4; DELETE FROM %[1]s WHERE id = 3", table))
	}
	swept := work{read: 3, updated: 1, deleted: 1}
	for table, result := range s.requireWork(map[string]work{"live": swept, "versioned": swept, "soft": swept}, "reconcile", "--level", "quick") {
		require.Equal(t, "quick", result.Verified.Level, table)
	}

	require.Equal(t, [][]string{{"2"}, {"3"}}, s.Query("SELECT id FROM landing.soft WHERE _tm_deleted_at IS NOT NULL ORDER BY id"))
	require.Equal(t, [][]string{
		{"1", "note 1", "false", "true"}, {"1", "before", "false", "true"}, {"1", "after", "false", "true"},
		{"2", "note 2", "false", "true"}, {"2", "note 2", "true", "true"},
		{"3", "note 3", "false", "true"}, {"3", "note 3", "true", "true"},
	}, s.Query(`SELECT id, note, _tm_deleted, _tm_valid_to IS NOT DISTINCT FROM lead(_tm_valid_from) OVER (PARTITION BY id ORDER BY _tm_valid_from)
		FROM landing.versioned_history WHERE id <= 3 ORDER BY id, _tm_valid_from`), "each version ends when the next begins")
}

func (s *site) requireHoldAndPauseEnd() {
	t := s.T
	refused := s.ByName(1, "sync", "held", "paused")
	require.Equal(t, []string{"held", "declined"}, []string{refused["held"].Outcome, refused["paused"].Outcome})
	require.Equal(t, work{read: 10, updated: 10}, workOf(s.One(0, "approve", "held")))

	s.Run(0, "resume", "paused")
	require.Equal(t, "live", s.temporal.AwaitIdle("paused").State)
	require.Equal(t, []work{{read: 20, inserted: 20}, {read: 3, updated: 3}}, s.pastWork("paused"), "the sync that waited in the release's queue ran")
}

func (s *site) requireScheduleFires() {
	s.Exec("UPDATE scheduled SET note = 'for the next tick' WHERE id <= 2")
	written := s.DB.Value(s.T, "SELECT to_json(clock_timestamp())")
	s.temporal.Await("scheduled", "is synced by a tick", func(status rig.Table) bool { return status.Watermark.After(decode[time.Time](s.T, written)) })
	// Further ticks would only slow the test.
	require.NoError(s.T, s.temporal.ScheduleClient().GetHandle(s.T.Context(), console.TableID("scheduled")+"/sync").Delete(s.T.Context()))
	// A tick that took its watermark before the write and its snapshot after leaves the rows to be read once more.
	loaded, reread := work{read: 20, inserted: 20}, work{read: 2}
	updated := work{read: 2, updated: 2}
	require.Contains(s.T, [][]work{{loaded, updated}, {loaded, updated, reread}}, s.pastWork("scheduled"))
}

func (s *site) requireCloseStands(left handover) {
	t := s.T
	require.NoError(t, os.RemoveAll(s.Path("closes")))
	shown := s.One(0, "close", "2024-03", "live", "--show")
	require.Equal(t, left.closeHash, shown.Close.Hash)
	require.Empty(t, lostFields("close", json.RawMessage(left.evidence), json.RawMessage(s.evidenceFile(shown))))
	page, err := os.ReadFile(shown.Files[0])
	require.NoError(t, err)
	require.Contains(t, string(page), left.closeHash)
	require.Contains(t, string(page), "the controller")

	require.Regexp(t, `awaiting a signature +2024-04\n`, s.Run(0, "status", "live").Stdout)
	s.Run(0, "signoff", "2024-04", "live", "--by", "the auditor")
}

func (s *site) requireOldCloseIsWatched(left handover) {
	t := s.T
	s.Bypass("UPDATE live SET ts = '2024-03-15Z' WHERE id = 5")
	s.Reconcile("hashes", "live")
	require.Regexp(t, `1 row in 2024-03 changed since the watch began(?s:.*)id=5 `, s.Run(4, "close", "2024-03", "live", "--diff").Stdout)
	again := s.One(0, "close", "2024-03", "live")
	require.Equal(t, 2, again.Close.Revision)
	require.Contains(t, s.evidenceFile(again), `"supersedes":{"table":"public.live","period":"2024-03","revision":1,"hash":"`+left.closeHash)
	require.Contains(t, s.evidenceFile(again), `"watched_from":`)
	s.Run(0, "verify", s.Path("closes"))
}

func (s *site) requireNoDrift() {
	compared := s.requireWork(map[string]work{
		"live": {read: 19}, "logged": {read: 19}, "versioned": {read: 19}, "soft": {read: 19},
		"held": {read: 20}, "paused": {read: 20}, "scheduled": {read: 20}, "unfinished": {read: 500}, "running": {read: 500},
	}, "reconcile", "--level", "hashes")
	for table, result := range compared {
		require.Zero(s.T, result.Drift, table)
		require.Equal(s.T, "live", result.State, table)
	}
}

package target

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/bill"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/temporaltest"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// ticking is a pipeline into Snowflake with a worker. It has its own PostgreSQL, since another test's open
// transaction would make old rows look new.
type ticking struct {
	*rig.Rig
	temporal client.Client
}

func newTicking(t *testing.T) ticking {
	t.Helper()
	t.Parallel()
	db := pgtest.NewCluster(t, pgtest.Options{Settings: map[string]string{"autovacuum": "off"}}).New(t)
	address := temporaltest.New(t).Address
	temporal, err := client.Dial(client.Options{HostPort: address})
	require.NoError(t, err)
	t.Cleanup(temporal.Close)
	r := ticking{rig.On(t, rig.Snowflake, db), temporal}
	r.SourceURL, r.Top = db.URL, fmt.Sprintf("temporal: {address: '%s'}", address)
	return r
}

// tick does what the schedules of some tables or groups do.
func (r ticking) tick(units ...string) (outcomes []workflows.Outcome) {
	r.T.Helper()
	var runs []client.WorkflowRun
	for _, unit := range units {
		ask := workflows.Ask{Pipeline: rig.Pipeline, Table: unit, Request: job.Request{Kind: job.Sync}, Scheduled: true}
		run, err := r.temporal.ExecuteWorkflow(r.T.Context(), client.StartWorkflowOptions{ID: rand.Text(), TaskQueue: "tidemark-" + rig.Pipeline}, workflows.RequestWorkflow, ask)
		require.NoError(r.T, err)
		runs = append(runs, run)
	}
	ctx, cancel := context.WithTimeout(r.T.Context(), 5*time.Minute)
	defer cancel()
	for _, run := range runs {
		var outcome workflows.Outcome
		if err := run.Get(ctx, &outcome); err != nil {
			var ok bool
			outcome, ok = workflows.OutcomeOf(err)
			require.True(r.T, ok, err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// quietTick requires that a tick succeeds, and sends Snowflake nothing.
func (r ticking) quietTick(why string, units ...string) {
	r.T.Helper()
	for _, unit := range units {
		r.Snow.ResetUsage()
		outcome := r.tick(unit)[0]
		require.Equal(r.T, job.Succeeded, outcome.Ending, outcome.Error)
		require.Zero(r.T, r.Snow.Usage().Requests, "%s, %s", unit, why)
	}
}

// method is a way to replicate a table that rig.Items makes. In its SQL, @ is that table, and the replica is @ or @_v.
type method struct {
	name, settings, setup string
	// rows selects what the replica must hold. Each of changes must arrive with the next tick.
	rows    string
	changes []string
}

const (
	update    = "UPDATE @ SET note = md5(note) WHERE id = 1"
	insert    = "INSERT INTO @ (id, amount) SELECT max(id) + 1, 1 FROM @"
	remove    = "DELETE FROM @ WHERE id = 2"
	leave     = "UPDATE @ SET amount = -1 WHERE id = 3"
	view      = "CREATE VIEW @_v AS SELECT * FROM @"
	positive  = "@ WHERE amount > 0"
	deleteLog = `CREATE TABLE @_gone (id bigint PRIMARY KEY, at timestamptz DEFAULT now());
		CREATE FUNCTION @_note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO @_gone VALUES (OLD.id) ON CONFLICT (id) DO UPDATE SET at = now(); RETURN NULL; END';
		CREATE TRIGGER gone AFTER DELETE ON @ FOR EACH ROW EXECUTE FUNCTION @_note()`
)

var methods = []method{
	{"cursor", "cursor: ts", "", "@", []string{update, insert}},
	{"filtered", "cursor: ts, where: 'amount > 0'", "", positive, []string{update, leave}},
	{"flagged", "cursor: ts, deletes: {when: 'amount < 0'}", "", positive, []string{leave}},
	{"logged", "cursor: ts, deletes: {log: {table: @_gone, key: id, cursor: at}}", deleteLog, "@", []string{remove, "INSERT INTO @ VALUES (2, 1)", remove}},
	{"two", "cursor: [ts, made]", "ALTER TABLE @ ADD made timestamptz DEFAULT now()", "@", []string{update}},
	{"serial", "cursor: id, cursor_unit: sequence", "", "@", []string{insert}},
	{"epoch", "cursor: n, cursor_unit: seconds", "ALTER TABLE @ ADD n bigint DEFAULT extract(epoch FROM now())", "@", []string{insert}},
	{"xmin", "changes: xmin", "", "@", []string{update, remove, "TRUNCATE @; INSERT INTO @ SELECT i, 7 FROM generate_series(1, 4) i"}},
	{"auto", "cursor: auto", "", "@", []string{remove + ";" + insert}},
	{"log", "changes: log", "", "@", []string{update, remove}},
	{"whole", "strategy: full_refresh", "", "@", []string{update, remove}},
	{"wholeview", "strategy: full_refresh, key: id", view, "@", []string{update, remove}},
	{"view", "cursor: ts, key: id, where: 'amount > 0'", view, positive, []string{update, leave}},
	{"history", "strategy: historical, cursor: ts", "", "@", []string{update, "ALTER TABLE @ ADD extra int DEFAULT 1"}},
}

// copyOf is one table that is replicated by a method.
type copyOf struct {
	method
	table, replica, group string
}

func (r ticking) create(m method, table, group string) copyOf {
	c := copyOf{m, table, table, group}
	if r.Items(table, 5); m.setup != "" {
		r.Exec(c.sql(m.setup))
	}
	if m.setup == view {
		c.replica += "_v"
	}
	return c
}

func (c copyOf) sql(text string) string { return strings.ReplaceAll(text, "@", c.table) }

func (c copyOf) entry() string {
	entry := "name: " + c.replica + ", " + c.sql(c.settings)
	if c.group != "" {
		entry += ", group: " + c.group
	}
	return entry
}

func (c copyOf) unit() string {
	if c.group != "" {
		return config.GroupID(c.group)
	}
	return "public." + c.replica
}

func (r ticking) requireEqual(c copyOf, after string) {
	r.T.Helper()
	const columns = "SELECT id || ':' || coalesce(note, '') FROM "
	require.Equal(r.T, r.DB.Rows(r.T, columns+c.sql(c.rows)+" ORDER BY id"), r.Query(columns+"landing."+c.replica+" ORDER BY id"), "%s, after %s", c.replica, after)
}

func TestATickThatFindsNoChangeSendsSnowflakeNothing(t *testing.T) {
	t.Parallel()
	for name, group := range map[string]string{"tables": "", "group": "g"} {
		t.Run(name, func(t *testing.T) {
			r := newTicking(t)
			var copies []copyOf
			var entries, units []string
			for _, m := range methods {
				c := r.create(m, m.name, group)
				if copies, entries = append(copies, c), append(entries, c.entry()); group == "" || units == nil {
					units = append(units, c.unit())
				}
			}
			configureIn(r.Rig, "heartbeat: never", entries...)
			worker := r.Worker()
			r.Tables(0, "sync")
			r.tick(units...) // The first cut made the publication, and read whole tables.
			before := r.ByName(0, "status")

			// Another worker has no session, and knows only what Temporal tells it.
			worker.Stop()
			r.Worker()
			r.quietTick("at first", units...)
			for name, table := range r.ByName(0, "status") {
				require.True(t, table.LoadedThrough.After(*before[name].LoadedThrough), name)
			}

			for _, c := range copies {
				for _, change := range c.changes {
					r.Exec(c.sql(change))
					outcome := r.tick(c.unit())[0]
					require.Equal(t, job.Succeeded, outcome.Ending, outcome.Error)
					r.requireEqual(c, change)
					r.quietTick("after "+c.sql(change), c.unit())
				}
			}
		})
	}
}

func TestAnIdleTickNeverHidesWork(t *testing.T) {
	r := newTicking(t)
	for _, table := range []string{"solo", "member", "paused", "logged"} {
		r.Items(table, 5)
	}
	entries := []string{"name: solo, changes: xmin", "name: member, cursor: ts, group: g", "name: paused, cursor: ts, group: g", "name: logged, changes: log, max_retained_wal: 4MB"}
	units := []string{"public.solo", "group/g"}
	r.Top += "\ngroups: {g: {on_problem: skip}}"
	configureIn(r.Rig, "heartbeat: never", entries...)
	worker := r.Worker()
	r.Tables(0, "sync")

	// The count comes back to that of the last sync, and the replica has a row more.
	r.Exec("INSERT INTO solo VALUES (6, 1)")
	require.EqualValues(t, 1, r.Reconcile("hashes", "solo").Inserted)
	r.Exec("DELETE FROM solo WHERE id = 6")
	require.EqualValues(t, 1, r.tick("public.solo")[0].Counts.Deleted)

	// A transaction that was open at a tick.
	session := r.Session("BEGIN; UPDATE member SET note = 'late' WHERE id = 1")
	r.quietTick("with an open transaction", "group/g")
	r.ExecIn(session, "COMMIT")
	require.EqualValues(t, 1, r.tick("group/g")[0].Counts.Updated)

	r.Run(0, "pause", "paused")
	r.tick("group/g")
	r.Exec("UPDATE paused SET note = 'waits'")
	r.Snow.ResetUsage()
	require.Equal(t, job.Declined, r.tick("group/g")[0].Ending)
	require.Zero(t, r.Snow.Usage().Requests, "a paused member keeps its group awake")
	r.Run(0, "resume", "paused")
	r.tick("group/g")
	r.RequireEqual("paused")

	// Other tables' WAL is not kept for long, and the receipts alone still vouch for the slot.
	r.quietTick("with little WAL", "public.logged")
	r.Exec("CREATE TABLE other AS SELECT repeat(md5(i::text), 30) FROM generate_series(1, 5000) i")
	written := r.DB.Value(t, "SELECT pg_current_wal_lsn()")
	r.tick("public.logged")
	require.Equal(t, "t", r.DB.Value(t, "SELECT confirmed_flush_lsn >= '"+written+"' FROM pg_replication_slots"))
	r.quietTick("after the slot has moved", "public.logged")
	require.Empty(t, r.Sync("logged").Warnings)

	// A comparison with a filter catches up with the log, and leaves the whole one that this calls for.
	r.Exec("TRUNCATE logged; INSERT INTO logged VALUES (1, 1), (9, 9)")
	r.Reconcile("hashes", "logged", "--where", "id = 1")
	r.tick("public.logged")
	r.RequireEqual("logged")

	// A command checks the target, and commits nothing to a table that has not changed.
	r.Snow.ResetUsage()
	r.Sync("solo")
	require.Equal(t, [2]int{2, 0}, [2]int{r.Snow.Usage().Statements, r.Snow.Usage().Transactions})

	// A heartbeat writes the status, and finds a replica that has gone.
	worker.Stop()
	configureIn(r.Rig, "heartbeat: 1ms", entries...)
	r.Worker()
	const claimed = "SELECT min(epoch_us(loaded_through)) FROM landing._tm_status WHERE replica <> 'logged'"
	now := r.DB.Value(t, "SELECT (extract(epoch FROM now()) * 1e6)::bigint")
	require.Less(t, r.Value(claimed), now)
	r.tick(units...)
	require.Greater(t, r.Value(claimed), now)
	r.Tamper("DROP TABLE landing.solo; DROP TABLE landing.member")
	for _, outcome := range r.tick(units...) {
		require.Equal(t, job.Held, outcome.Ending, outcome.Error)
	}
}

func TestTheOverlapStagesNoRowTwice(t *testing.T) {
	t.Parallel()
	for _, target := range []rig.Target{rig.DuckDB, rig.Snowflake} {
		t.Run(string(target), func(t *testing.T) {
			t.Parallel()
			r := rig.On(t, target, pgtest.NewCluster(t, pgtest.Options{Settings: map[string]string{"autovacuum": "off"}}).New(t))
			r.Items("items", 100)
			r.Configure("name: items, cursor: ts, backfill: {chunk_rows: 30}")
			r.Worker()
			r.Sync()
			// The last of them takes several chunks.
			for _, rows := range []int64{10, 3, 80, 5} {
				r.Exec(fmt.Sprint("UPDATE items SET note = md5(note) WHERE id <= ", rows))
				table := r.Sync()
				require.Equal(t, [2]int64{rows, rows}, [2]int64{table.RowsRead, table.Updated})
			}

			require.Equal(t, "true", r.Value("SELECT (document->>'span')::bigint < 3600e9 FROM landing._tm_receipts ORDER BY seq DESC LIMIT 1"),
				"the usual volume would be too low, and a sync that reads the whole overlap would alert")

			// The overlap is for a writer whose cursor is late.
			r.Bypass("UPDATE items SET note = 'late', ts = now() - interval '30 minutes' WHERE id = 99")
			require.Equal(t, [3]int64{0, 1, 0}, r.Sync().Wrote())
			require.EqualValues(t, 81, r.Sync("--force").RowsRead)

			// A reseed, and a longer overlap, ask for rows again.
			r.Run(0, "reseed", "items", "--watermark", time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))
			require.EqualValues(t, 81, r.Sync().RowsRead)
			r.EditConfig("cursor: ts", "cursor: ts, overlap: 48h")
			require.EqualValues(t, 100, r.Sync().RowsRead)
			r.RequireEqual("items")
		})
	}
}

func TestCheckEstimatesWhatTheSchedulesSend(t *testing.T) {
	r := newTicking(t)
	var entries []string
	for _, table := range []string{"solo", "a", "b", "c"} {
		r.Items(table, 5)
		entries = append(entries, "name: "+table+", cursor: ts, group: g")
	}
	entries[0] = "name: solo, cursor: ts, schedule: every 15m, reconcile: {quick: never, hashes: never}"
	configureIn(r.Rig, "heartbeat: 1ms", entries...)
	r.Worker()
	r.Tables(0, "sync")
	for unit, j := range map[string]bill.Job{"public.solo": {}, "group/g": {Group: true, Tables: 3}} {
		count := func(run func()) int {
			r.Snow.ResetUsage()
			run()
			return r.Snow.Usage().Statements
		}
		r.Exec("UPDATE solo SET note = md5(note); UPDATE a SET note = md5(note); UPDATE b SET note = md5(note); UPDATE c SET note = md5(note)")
		j.Kind = job.Sync
		assert.Equal(t, j.Statements(true), count(func() { r.tick(unit) }), "%s with changes", unit)
		assert.Equal(t, j.Statements(false), count(func() { r.tick(unit) }), "%s at a heartbeat", unit)
		j.Kind = job.Reconcile
		assert.Equal(t, j.Statements(false), count(func() { r.Run(0, "reconcile", strings.Replace(unit, "group/", "--group=", 1), "--level", "quick") }), "%s in a reconciliation", unit)
	}

	configureIn(r.Rig, "heartbeat: 2h", entries[0])
	var checked struct{ Bill bill.Estimate }
	require.NoError(t, json.Unmarshal([]byte(r.Run(0, "check", "--json").Stdout), &checked))
	sync := bill.Job{Kind: job.Sync}
	require.Equal(t, bill.Estimate{Idle: bill.Day{Wakes: 12, Statements: 12 * sync.Statements(false)}, Busy: bill.Day{Wakes: 96, Statements: 96 * sync.Statements(true)}}, checked.Bill)
}

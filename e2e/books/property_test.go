package books

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

var seed = flag.Uint64("seed", 1, "the seed of the random writes")

// Every table gets the same writes, so one oracle judges every way of loading.
var methods = map[string]string{
	"by_cursor": "cursor: ts, deletes: {mode: soft}, backfill: {chunk_rows: 20}",
	"by_log":    "changes: log, strategy: historical",
	"by_xmin":   "changes: xmin",
	"refreshed": "strategy: full_refresh",
	"keyless":   "strategy: full_refresh",
}

// The instants lie on both sides of the ends of months in Paris.
var (
	instants = []string{"'2025-09-30 21:59:59.999999Z'", "'2025-09-30 22:00Z'", "'2025-10-15Z'", "'2025-10-31 22:59:59Z'", "'2025-10-31 23:00Z'",
		"'2025-11-15Z'", "'2025-11-30 23:00Z'", "'2025-09-02Z'", "NULL"}
	currencies = []string{"'EUR'", "'USD'", "''", "NULL"}
)

func randomWrite(dice *rand.Rand) string {
	id, booked, currency := dice.IntN(60), instants[dice.IntN(len(instants))], currencies[dice.IntN(len(currencies))]
	amount := []string{"NULL", "0", fmt.Sprint(dice.IntN(200_000)-50_000, " / 100.0"), fmt.Sprint(dice.IntN(100))}[dice.IntN(4)]
	insert := fmt.Sprintf("INSERT INTO @ SELECT %d, %s, %s, %s, '', '2020-01-01' WHERE NOT EXISTS (SELECT FROM @ WHERE id = %[1]d)", id, booked, currency, amount)
	update := func(set string) string { return fmt.Sprintf("UPDATE @ SET %s WHERE id = %d", set, id) }
	writes := []string{
		insert, insert, insert, fmt.Sprint("DELETE FROM @ WHERE id = ", id),
		update("booked = " + booked), update("currency = " + currency), update("amount = " + amount), update("note = note || 'x'"),
		update("booked = " + booked + ", amount = " + amount), update("id = -id") + " AND NOT EXISTS (SELECT FROM @ o WHERE o.id = -@.id)",
	}
	return "SET session_replication_role = " + []string{"origin", "origin", "replica"}[dice.IntN(3)] + ";" + writes[dice.IntN(len(writes))] + ";"
}

func writeRandomly(r *rig.Rig, dice *rand.Rand, n int) {
	var sql strings.Builder
	for range n {
		write := randomWrite(dice)
		for table := range methods {
			sql.WriteString(strings.ReplaceAll(write, "@", table))
		}
	}
	r.Exec(sql.String())
}

func TestClosesRollForwardAndTheWatchListsWhatMoved(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]struct {
		target rig.Target
		group  string
	}{"duckdb": {rig.DuckDB, ""}, "snowflake": {rig.Snowflake, ""}, "group": {rig.DuckDB, "group: g, "}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// An open transaction anywhere on a server delays a new slot.
			db := pgtest.NewCluster(t, pgtest.Options{}).New(t)
			r := rig.On(t, setup.target, db)
			r.SourceURL, r.Top = db.URL, "timezone: Europe/Paris\ndefaults: {"+setup.group+"close: {period_column: booked, sum: amount, by: currency}}"
			closeAtRandom(t, r, rand.New(rand.NewPCG(*seed, uint64(len(name)))))
		})
	}
}

func closeAtRandom(t *testing.T, r *rig.Rig, dice *rand.Rand) {
	r.Exec("CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.ts := now(); RETURN NEW; END'")
	var settings []string
	for table, method := range methods {
		r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (id int PRIMARY KEY, booked timestamptz, currency text, amount numeric(12,2), note text, ts timestamptz);
			CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON %[1]s FOR EACH ROW EXECUTE FUNCTION stamp()`, table))
		settings = append(settings, "name: "+table+", "+method)
	}
	r.Exec("ALTER TABLE keyless DROP CONSTRAINT keyless_pkey")
	writeRandomly(r, dice, 150)
	r.Configure(settings...)
	worker := r.Worker()
	r.Tables(0, "sync")

	o := &oracle{moved: map[string]map[string][2]row{}, net: map[string]totals{}}
	var listed int
	for round, step := range []string{"2025-09", "sync", "2025-10", "crash", "reload", "2025-11", "sync", "2025-09"} {
		writeRandomly(r, dice, 40)
		o.look(r, "by_cursor")
		switch step {
		case "crash":
			worker = crashASync(r, worker, dice)
			fallthrough
		case "sync":
			r.Tables(0, "sync")
			r.Tables(0, "reconcile", "by_cursor", "--level", "hashes")
		case "reload":
			for _, table := range []string{"by_cursor", "keyless"} {
				r.Tables(0, "reload", table, "--yes")
			}
			r.Tables(0, "sync")
		default:
			for _, table := range r.Tables(0, "close", step) {
				requireRollForward(t, o, partOf(t, table), round == 0)
			}
			o.closed(step)
			continue
		}
		for period := range o.moved {
			listed += requireDiff(r, o, period)
		}
	}
	require.Greater(t, listed, 20, "closed periods have moved")
	requireDiff(r, o, "2025-09")
}

// crashASync leaves loads whose commit was undone, or whose answer was lost.
func crashASync(r *rig.Rig, worker *rig.Worker, dice *rand.Rand) *rig.Worker {
	if r.Snow != nil {
		faults := []*snowtest.Injected{
			r.Snow.Inject(snowtest.Fault{Match: `INSERT INTO .*_TM_RECEIPTS`, Times: 2}),
			r.Snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.LoseReply, Times: 2}),
		}
		r.Tables(0, "sync")
		require.Equal(r.T, []int{2, 2}, []int{faults[0].Count(), faults[1].Count()})
		return worker
	}
	command := r.Start("sync")
	time.Sleep(time.Duration(300+dice.IntN(500)) * time.Millisecond)
	worker.Kill()
	command.Kill()
	return r.Worker()
}

func requireRollForward(t *testing.T, o *oracle, e evidence, first bool) {
	t.Helper()
	if first {
		require.NotEmpty(t, e.RollForward.Baseline)
		return
	}
	require.NotNil(t, e.RollForward.From, "%s: %s", e.Table, e.RollForward.Baseline)
	closing := totals{}
	for _, r := range o.rows {
		closing.add(r, 1)
	}
	require.Len(t, e.RollForward.Lines, len(currencies))
	for _, l := range e.RollForward.Lines {
		currency := text(l.Labels[0])
		require.Equal(t, []string{"0 0.00", "0 0.00", closing[currency].String()}, []string{l.Remainder.String(), l.Undone.String(), l.Closing.String()}, "%s %q", e.Table, currency)
		if e.Table != "public.keyless" { // It has only the difference of its totals.
			for cause, got := range map[string]figures{"inserted": l.Inserted, "changed": l.Changed, "deleted": l.Deleted} {
				require.Equal(t, o.causes[cause][currency].String(), got.String(), "%s %q %s", e.Table, currency, cause)
			}
		}
	}
}

func requireDiff(r *rig.Rig, o *oracle, period string) (rows int) {
	t, code := r.T, 4
	t.Helper()
	if len(o.moved[period]) == 0 {
		code = 0
	}
	rowOf := func(e *entry) row {
		if e == nil {
			return row{}
		}
		return row{cmp.Or(e.Day, "NULL"), text(e.Labels[0]), text(e.Sums[0])}
	}
	var wantNet []string
	for currency, sum := range o.net[period] {
		if sum != (total{}) {
			wantNet = append(wantNet, currency+" "+sum.String())
		}
	}
	tables := diff(r, code, period)
	require.Len(t, tables, len(methods))
	for _, table := range tables {
		moved, net := map[string][2]row{}, []string(nil)
		for _, change := range table.Changes {
			moved[change.Key] = [2]row{rowOf(change.Old), rowOf(change.New)}
		}
		for _, l := range table.Net {
			net = append(net, text(l.Labels[0])+" "+l.String())
		}
		require.Equal(t, slices.Sorted(slices.Values(wantNet)), slices.Sorted(slices.Values(net)), "%s %s", table.Table, period)
		if table.Table != "public.keyless" {
			require.Equal(t, o.moved[period], moved, "%s %s", table.Table, period)
			require.Len(t, table.Changes, len(moved))
		}
	}
	return len(o.moved[period])
}

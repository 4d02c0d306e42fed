package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

// advice lists what could make a table's syncs slow or incomplete.
func advice(t *load.Table, h postgres.Health) (advice []string) {
	c, byCursor := t.Config, plan.UsesCursor(t.Config)
	byTime, cursors := byCursor && t.Relation.Sequence == nil, strings.Join(c.Cursors(), " and ")
	for _, item := range []struct {
		applies bool
		text    string
	}{
		{byCursor && len(h.Unindexed) > 0, fmt.Sprintf("no index starts with the cursor %s, so every sync scans the table; create one", strings.Join(h.Unindexed, ", or with "))},
		{!plan.Refreshes(c) && !h.KeyIndexed, "no index starts with the key, so every chunk scans the table; create one"},
		{byCursor && h.NullCursors, fmt.Sprintf("some rows have a NULL %s; only the backfill and reconciliations bring their changes", cursors)},
		{byTime && !h.Stamped, fmt.Sprintf("no trigger sets %s, so a write that leaves it alone is found only by a reconciliation", c.Cursor)},
		{byCursor && !h.SeesSessions && !t.Identity.Standby, "the role lacks pg_read_all_stats, so another role's long transaction holds the watermark back further than it need"},
		{byTime && t.Identity.Standby, "a standby cannot see the primary's open transactions; one that outlasts the overlap is found only by a reconciliation"},
		{byCursor && t.GuessesZone() && t.Relation.ZonelessCursor(), t.ZoneAdvice()},
		{byTime && h.Subscribed, "a logical subscription writes it, so rows arrive after their cursor was set; if that lags by more than the overlap, they are found only by a reconciliation. Prefer `changes: log`, or the publisher"},
		{byTime && h.Foreign, "some rows are in a foreign table, whose open transactions cannot be seen; one that outlasts the overlap is found only by `reconcile --level hashes`"},
		{c.FromXmin && !plan.JoinsOnlyByWrite(c), "its filter or row security may depend on the time or on other tables, so every sync also compares all keys"},
		{c.FromXmin && !t.Relation.Unique, "without a unique key the row counts prove nothing, so every sync also compares all keys"},
		{c.FromXmin && t.Ledger.Scope.Kept != nil, "the replica has rows from before `since`, so every sync also compares all keys"},
		{c.FromXmin && t.Relation.Filtered, "a write to a row while row security hides it is found only by `reconcile --level hashes`"},
		{byCursor && !byTime && c.Deletes.When != "", "setting a flag moves no id, so only a reconciliation applies deletes.when to a replicated row"},
		{!plan.Refreshes(c) && !c.FromXmin && len(h.Others) > 0, "it also depends on " + strings.Join(h.Others, ", ") + "; what a change there does to it is found only by a reconciliation"},
		{len(t.Relation.Layout.Key) > 0 && !t.Relation.Unique, fmt.Sprintf("nothing enforces that the key (%s) is unique; two rows with one key stop the job that finds them, which may be only a reconciliation",
			strings.Join(t.Relation.KeyNames(), ", "))},
		{!plan.Refreshes(c) && !t.Relation.HasTable() && !h.Foreign, "a view has no xmin; set base_table so that `reconcile --level quick` finds writes that bypass the cursor"},
		{c.IsMember() && byTime && c.Deletes.When == "" && c.Deletes.Log.Name == "",
			"a cursor sees no deletes, so a cut keeps deleted rows until a reconciliation; if rows are ever deleted, use `changes: xmin` or `changes: log`"},
		{t.Relation.Filtered, "row security may hide rows, so none is ever deleted from the replica"},
	} {
		if item.applies {
			advice = append(advice, item.text)
		}
	}
	if byCursor && !byTime {
		advice = append(advice, sequenceAdvice(t, h)...)
	}
	return slices.Concat(advice, t.LogState.Advice, typeAdvice(t.Relation))
}

// sequenceAdvice says what a cursor that is a sequence cannot see.
func sequenceAdvice(t *load.Table, h postgres.Health) []string {
	const remedy = "; only a reconciliation finds them, and `changes: xmin` has no such gap"
	s := t.Relation.Sequence
	advice := []string{"the cursor " + t.Config.Cursor + " is a sequence, which sees no updates or deletes, nor ids that an application draws ahead" + remedy}
	switch {
	case s.Cache > 1:
		advice = append(advice, fmt.Sprintf("%s has CACHE %d, so sessions write ids out of order, and syncs miss rows", s.Name, s.Cache)+remedy)
	case t.Identity.Standby || h.Subscribed || h.Foreign:
		advice = append(advice, "the rows are written on another server, whose open transactions cannot be seen, so syncs miss those whose id commits late"+remedy)
	}
	if s.Name != "" && !s.Readable {
		advice = append(advice, "the role may not read "+s.Name+", so a row with an id ahead of it would hide the rows that follow; grant it SELECT on the sequence")
	}
	return advice
}

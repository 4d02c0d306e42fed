package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// scope is the config's, keeping the instant at which `since` was fixed.
func (f TableFacts) scope() ledger.Scope {
	t, was := f.table(), f.Ledger.Scope
	scope := ledger.Scope{
		Key: []string{}, Where: t.Where, DeletedWhen: t.Deletes.When, FromLog: t.FromLog, FromXmin: t.FromXmin,
		History: t.Strategy == config.Historical, Since: was.Since, Admitted: was.Admitted, Kept: was.Kept,
	}
	// The replica's names stand for the key and cursor, so that a rename in the source can be mapped back.
	for _, column := range f.Relation.Layout.KeyColumns() {
		scope.Key = append(scope.Key, column.Name)
	}
	if UsesCursor(t) {
		scope.Cursor, scope.CursorUnit, scope.CursorTimezone = f.Relation.Cursor, f.Relation.CursorUnit, t.CursorTimezone
	}
	return scope
}

func (f TableFacts) keyChanged() bool { return !slices.Equal(f.Ledger.Scope.Key, f.scope().Key) }

// KeyNarrowed reports whether the key's columns may be unable to hold the keys that they had.
func (f TableFacts) KeyNarrowed() bool {
	return slices.ContainsFunc(ColumnChangesOf(f).Narrowed, func(pair [2]schema.Column) bool { return slices.Contains(f.scope().Key, pair[1].Name) })
}

func (f TableFacts) sinceChanged() bool {
	was, now := f.Ledger.Scope.Since, f.table().Since
	return !was.At.Equal(now.At) || was.Months != now.Months || was.Age != now.Age
}

// admitted fixes a new `since` at an instant. A refresh deletes what it does not read, so for a table that is
// refreshed the instant never moves later.
func (f TableFacts) admitted() time.Time {
	at, was := f.table().Since.Instant(f.Source.Clock), f.Ledger.Scope.Admitted
	if f.refreshes() && f.Seq > 0 && at.After(was) {
		return was
	}
	return at
}

func scopeHold(f TableFacts) *job.Hold {
	// The bounds of chunks, and the keys to delete, are of the old key.
	holdsOldKeys := f.keyChanged() && (f.Ledger.Pass != nil || len(f.Ledger.PendingDeletes) > 0)
	if f.refreshes() && !holdsOldKeys || f.NeedsBackfill() && f.Replica.Rows == 0 {
		return nil
	}
	was, now := f.Ledger.Scope, f.scope()
	undo := job.Way{To: "or keep things as they were", Command: "put the old setting back in the config"}
	if f.keyChanged() {
		return hold(job.ScopeChanged, fmt.Sprintf("its key was (%s) and is now (%s).", strings.Join(was.Key, ", "), strings.Join(now.Key, ", ")), reloadWay(f.Job), undo)
	}
	// Every window has covered a zone that was guessed, so stating it loses nothing. It would move `since`, though.
	if facts := f.Ledger.Facts; facts != nil && was.Admitted.IsZero() &&
		(slices.Contains(facts.Zones, now.CursorTimezone) || slices.Contains(facts.Zones, job.AnyZone)) {
		was.CursorTimezone = now.CursorTimezone
	}
	var changed []string
	for _, setting := range []struct{ name, was, now string }{
		{"cursor", was.Cursor, now.Cursor}, {"cursor_timezone", was.CursorTimezone, now.CursorTimezone},
		{"where", was.Where, now.Where}, {"deletes.when", was.DeletedWhen, now.DeletedWhen},
		{"changes: log", fmt.Sprint(was.FromLog), fmt.Sprint(now.FromLog)}, {"changes: xmin", fmt.Sprint(was.FromXmin), fmt.Sprint(now.FromXmin)},
		{"cursor_unit", string(was.CursorUnit), string(now.CursorUnit)},
	} {
		if setting.was != setting.now {
			changed = append(changed, fmt.Sprintf("`%s` was %q and is now %q", setting.name, setting.was, setting.now))
		}
	}
	if changed == nil {
		return nil
	}
	return hold(job.ScopeChanged, "its "+strings.Join(changed, "; ")+".", way(f.Job, "accept it; the next sync compares every row", "reseed", "--from-target"), undo)
}

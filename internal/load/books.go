package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// TotalsOf resolves a table's `close` settings, for no one period.
func TotalsOf(r *postgres.Relation, timezone string) (t schema.Totals, err error) {
	pick := func(setting, name string, fits func(schema.Kind) bool, want string) schema.Column {
		column, ok := r.Column(name)
		if err == nil && (!ok || !fits(column.Type.Kind)) {
			err = fault.New(fault.Usage, fmt.Sprintf("close.%s names %q, which is not %s of %s", setting, name, want, r.Table.ID()), "correct it in the config")
		}
		return column
	}
	settings := r.Table.Close
	for _, name := range settings.Sum {
		t.Sum = append(t.Sum, pick("sum", name, func(k schema.Kind) bool { return k == schema.Decimal || k.IsInteger() }, "a replicated decimal or integer column"))
	}
	for _, name := range settings.By {
		t.By = append(t.By, pick("by", name, func(k schema.Kind) bool { return k != schema.JSON }, "a replicated column that can be grouped"))
	}
	if t.Zone = timezone; settings.PeriodColumn != "" {
		t.Period = pick("period_column", settings.PeriodColumn, func(k schema.Kind) bool {
			return k == schema.Date || k == schema.Timestamp || k == schema.TimestampTZ
		}, "a replicated date or timestamp column")
	}
	if t.Period.Type.Kind == schema.Timestamp {
		t.ColumnZone = cmp.Or(r.Table.PeriodColumnZone(), timezone)
	}
	return t, err
}

// ScopeOf selects the replica's rows that a close adds up.
func ScopeOf(r *postgres.Relation, since time.Time) warehouse.Selection {
	if since.IsZero() || !r.HasTimeCursor() {
		return warehouse.Selection{}
	}
	return warehouse.Selection{Cursor: r.Cursor, Since: r.CursorAt(since)}
}

// BooksOf says how a table's movements are recorded. It is nil without `close.sum`, and for settings that only a close refuses.
func BooksOf(r *postgres.Relation, timezone string, since time.Time) *warehouse.Books {
	totals, err := TotalsOf(r, timezone)
	if err != nil || len(totals.Sum) == 0 {
		return nil
	}
	books := &warehouse.Books{Totals: totals, Scope: ScopeOf(r, since)}
	basis := []string{totals.Zone, totals.ColumnZone, books.Scope.Since, r.Table.Where, r.Table.Deletes.When, fmt.Sprint(len(totals.By))}
	for _, column := range slices.Concat([]schema.Column{totals.Period}, totals.By, totals.Sum) {
		basis = append(basis, column.Name, column.Type.String())
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", basis))
	books.Basis = hex.EncodeToString(sum[:8])
	return books
}

// keepBooks makes the batch record its movements, if the table has any to record.
func (a *Attempt) keepBooks() {
	if a.books == nil {
		return
	}
	books, c := *a.books, a.Job.Comparison
	// A comparison of keys is how a sync by xmin ends.
	endsSync := c != nil && c.Level == job.Keys && a.Config.FromXmin
	switch kind := a.Batch.Kind; job.PassKind(kind) {
	case job.Rerun, job.Reread, job.Adoption, job.Fill, job.ExtendSince:
		books.Repairs = true
	default:
		books.Repairs = (kind == "repair" || kind == "purge" && c != nil) && !endsSync
	}
	a.Batch.Books = &books
}

// watchOldCloses starts the watch on what the first release closed, at the first job after the upgrade.
func (t *Table) watchOldCloses(ctx context.Context) error {
	if t.Survey.Head == nil || t.Ledger.Facts != nil || !BooksOf(t.Relation, t.Job.Settings.Timezone, time.Time{}).Watches() {
		return nil
	}
	closes, err := t.Replica.MatchedCloses(ctx)
	var watch ledger.WatchOldCloses
	for _, c := range closes {
		if period, err := evidence.ParsePeriod(c.Period, t.Job.Settings.Timezone); err == nil && !c.AsOf.Before(period.To) {
			watch.Periods = append(watch.Periods, ledger.ClosedPeriod{Name: c.Period, Revision: c.Revision, WatchedFrom: t.Seen.Clock})
		}
	}
	t.Attempt.Add(watch)
	return err
}

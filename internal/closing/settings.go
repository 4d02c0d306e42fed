package closing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/scaffold"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// maxGroups keeps the evidence a document that a person can read.
const maxGroups = 2_000

var errTooManyGroups = fault.New(fault.Usage, fmt.Sprintf("close.by makes more than %d groups", maxGroups), "group by columns with fewer values")

// totalsOf resolves a table's `close` settings for a period.
func totalsOf(r *postgres.Relation, period evidence.Period, timezone string) (t schema.Totals, err error) {
	wide := slices.DeleteFunc(mapping.WideNumerics(r.Attributes, r.Table, r.KeyNames()), func(w mapping.WideNumeric) bool { return !slices.Contains(r.Table.Close.Sum, w.Column) })
	if len(wide) > 0 {
		return t, fault.New(fault.Usage, fmt.Sprintf("close.sum names %q, which is text in the replica of %s", wide[0].Column, r.Table.ID()), scaffold.WideNumericAdvice(r.Table, wide))
	}
	if t, err = load.TotalsOf(r, timezone); err != nil || t.Period.Name == "" {
		return t, err
	}
	if t.Period.Type.Kind == schema.Date {
		t.From, t.To = period.From.Format(time.DateOnly), period.To.Format(time.DateOnly)
		return t, nil
	}
	zone, err := time.LoadLocation(t.ColumnZone) // It is empty, and so UTC, for a column that has a zone.
	if err != nil {
		return t, fmt.Errorf("find the zone of close.period_column: %w", err)
	}
	t.From, t.To = period.From.In(zone).Format(time.DateTime), period.To.In(zone).Format(time.DateTime)
	return t, nil
}

// zoneAdvice warns if the totals rest on a guess at the period column's zone.
func zoneAdvice(table config.Table, t schema.Totals) []string {
	if t.ColumnZone == "" || t.Zone == "UTC" || table.PeriodColumnZone() != "" {
		return nil
	}
	return []string{fmt.Sprintf("%s has no time zone, and is read as time in %s; state its zone in close.period_timezone, which is UTC for many applications", t.Period.Source, t.Zone)}
}

// CheckSettings refuses `close` settings that a close would, for `check`.
func CheckSettings(ctx context.Context, snapshot *postgres.Snapshot, f postgres.Filter, timezone string) (warnings []string, _ error) {
	t, err := totalsOf(snapshot.Relation, evidence.Period{}, timezone)
	if err != nil || len(t.By) == 0 {
		return zoneAdvice(snapshot.Table, t), err
	}
	groups, err := snapshot.CountDistinct(ctx, f, t.By, checkedRows)
	if err == nil && groups > maxGroups {
		err = errTooManyGroups
	}
	return zoneAdvice(snapshot.Table, t), err
}

// checkedRows keeps `check` quick on a large table.
const checkedRows = 1_000_000

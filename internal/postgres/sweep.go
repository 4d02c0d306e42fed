package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// sweepReach is how far back a 32-bit xmin can be told apart, less room for a long reconciliation.
const sweepReach = math.MaxInt32 - 200_000_000

// Baseline returns where a later sweep must start to see every write that this snapshot does not.
// That is its xmin, which also precedes the subtransactions of whatever is still open.
func (s *Snapshot) Baseline(ctx context.Context) (b job.Baseline, err error) {
	if !s.HasTable() {
		return b, nil
	}
	var base uint32
	if err := s.conn.QueryRow(ctx, "SELECT $1::text::regclass::oid", s.base()).Scan(&base); err != nil {
		return b, err
	}
	var foreign, readable bool
	err = s.conn.QueryRow(ctx, family+`SELECT md5(concat(nullif($3::bigint, 0), pg_get_viewdef($2::oid), string_agg(c.oid || ':' || c.relfilenode, ',' ORDER BY c.oid))),
		bool_or(c.relkind = 'f'), has_column_privilege($1, 'xmin', 'SELECT')
		FROM family f JOIN pg_class c USING (oid)`, base, s.OID, s.Source.Timeline).Scan(&b.Storage, &foreign, &readable)
	// A foreign table's rows have no xmin, and a grant on columns does not cover it.
	if readable && !foreign {
		b.Xmin, b.Started = s.Source.Xid, s.Source.Started
	}
	return b, err
}

// SweepGap says why a sweep from one baseline cannot vouch for everything up to another, or "" if it can.
// The first baseline was taken at the given time or later.
func SweepGap(from, to job.Baseline, taken time.Time) string {
	switch {
	case to.Xmin == 0:
		return "it has a foreign partition, or the role may not read its xmin"
	case from.Xmin == 0 || from.Storage != to.Storage:
		return "the table's files, partitions or timeline have changed"
	// A server that was restored from its disk gives out the same transaction ids again, and looks like any restart.
	case from.Started.IsZero() && to.Started.After(taken), !from.Started.IsZero() && !from.Started.Equal(to.Started):
		return "the server has restarted, and may have been restored"
	case !WithinSweep(from.Xmin, to.Xmin):
		return "too many transactions have passed"
	}
	return ""
}

// writtenSince selects the rows that were written at or after a baseline. Ages, unlike xids, compare
// across a wraparound. A frozen row keeps its xmin, so it is found if it is new; if it is ancient its
// xmin may look new again, which costs only a look at the row.
func writtenSince(from job.Baseline) string {
	// Most rows fail the first test, and are spared the second.
	return fmt.Sprintf("age(xmin) <= (SELECT age('%d'::xid)) AND age(xmin) >= 0", uint32(from.Xmin))
}

// CountWritten counts, in one scan, the rows that the filter selects whatever their xmin, and those among them
// that were written since its baseline.
func (s *Snapshot) CountWritten(ctx context.Context, f Filter) (all, written int64, err error) {
	recent := writtenSince(*f.WrittenSince)
	f.WrittenSince = nil
	err = s.conn.QueryRow(ctx, "SELECT count(*), count(*) FILTER (WHERE "+recent+")"+s.from(f), pgx.QueryExecModeExec).Scan(&all, &written)
	return all, written, err
}

// SweptKeys is the layout in which to copy a table's keys and sweep it in one scan. Its last column is
// NULL except in the rows that were written at or after the baseline.
func (r *Relation) SweptKeys(from job.Baseline) schema.Layout {
	layout := r.Layout.KeyOnly()
	layout.Columns = append(slices.Clip(layout.Columns), schema.Column{
		Name: "_tm_written", Type: schema.Type{Kind: schema.Bool}, Wire: schema.Bool, Select: "CASE WHEN " + writtenSince(from) + " THEN true END",
	})
	return layout
}

// Sweep calls each with the key of every selected row that was written at or after a baseline.
func (s *Snapshot) Sweep(ctx context.Context, f Filter, from job.Baseline, each func(schema.Key)) error {
	recent := writtenSince(from)
	layout := s.Layout.KeyOnly()
	if !s.IsView {
		f.WrittenSince = &from
		return s.Copy(ctx, layout, f, s.keyStream(layout, each))
	}
	inRange := ""
	for _, term := range s.inRange(f) {
		inRange += " AND " + term
	}
	key := names(layout.Columns)
	return s.eachKey(ctx, layout, fmt.Sprintf("%s AND (%s) IN (SELECT %s FROM %s AS _tm_base WHERE %s%s)", s.from(f), key, qualified(layout.Columns), s.base(), recent, inRange), each)
}

// qualified keeps a key column that the base table lacks from resolving to the view's.
func qualified(columns []schema.Column) (list string) {
	for i, column := range columns {
		if i > 0 {
			list += ", "
		}
		list += ident("_tm_base", column.Source)
	}
	return list
}

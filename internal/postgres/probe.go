package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Probe asks whether a table has changed, without describing it.
type Probe struct {
	Table   config.Table
	Cursors []job.Cursor
	// Filter is a window of the cursor. Without cursors, it must have WrittenSince.
	Filter Filter
}

// Probed is a probe's answer. Rows counts the whole table, unless it has a cursor.
type Probed struct{ Place, Changed, Rows int64 }

// Cursors describes the relation's for a later Probe.
func (r *Relation) Cursors() (cursors []job.Cursor) {
	for _, c := range r.cursors {
		cursors = append(cursors, job.Cursor{Name: c.name, Kind: string(c.kind), Rounds: c.rounds, Unit: c.unit})
	}
	return cursors
}

func (p Probe) query(place int) string {
	r, f := &Relation{Table: p.Table}, p.Filter
	for _, c := range p.Cursors {
		r.cursors = append(r.cursors, cursor{name: c.Name, kind: schema.Kind(c.Kind), rounds: c.Rounds, unit: c.Unit})
	}
	if plain := f.From.IsZero() && f.FromID == nil; plain && f.WrittenSince != nil {
		recent := writtenSince(*f.WrittenSince)
		f.WrittenSince = nil
		return fmt.Sprintf("SELECT %d, count(*) FILTER (WHERE %s), count(*)%s", place, recent, r.from(f))
	}
	// A row that has left the table's filter is a change too. EXISTS would tempt the planner to scan.
	r.Table.Where, r.Table.Deletes.When = "", ""
	return fmt.Sprintf("SELECT %d, count(*), 0%s", place, r.from(f))
}

// Probe returns the answers by each probe's place. One is missing if the source refused its statement; reading
// that table then says why.
func (c *Cut) Probe(ctx context.Context, probes []Probe) (map[int]Probed, error) {
	answers := make(map[int]Probed, len(probes))
	for first := 0; first < len(probes); first += tablesPerStatement {
		var queries []string
		for i := first; i < min(first+tablesPerStatement, len(probes)); i++ {
			queries = append(queries, probes[i].query(i))
		}
		var found []Probed
		err := c.within(ctx, func(tx *transaction) (err error) {
			rows, _ := tx.Query(ctx, strings.Join(queries, " UNION ALL "), pgx.QueryExecModeExec)
			if found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Probed]); err != nil {
				return err
			}
			_, err = checkLocks(ctx, tx.Conn, "a member", c.locked, []uint32{})
			return err
		})
		switch {
		case err == nil:
			for _, answer := range found {
				answers[int(answer.Place)] = answer
			}
		case fault.ClassOf(err) == fault.Transient && !errors.Is(err, ErrGaveWay):
			return nil, err
		}
	}
	return answers, nil
}

// WithinSweep reports whether the rows written between two snapshots can be told by their xmin.
func WithinSweep(from, to uint64) bool { return from != 0 && from <= to && to-from < sweepReach }

package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

const (
	// sampledRows is how many rows of each chunk a large table's sample holds: about 400 pages of
	// ordinary rows, which puts a chunk within a few percent of its size.
	sampledRows = 20_000
	// sampleAbove is the size from which a table is sampled. Smaller ones are split exactly.
	sampleAbove = 64 << 20
	// scanFactor enlarges ranges that no index serves, since each of them costs a scan of the table.
	scanFactor = 8
	// chunkBytes bounds a chunk of wide rows, and so the temporary disk, by what they take in the source.
	chunkBytes = 1 << 30
)

// sortsAlike reports whether the source orders a key column as the targets do.
func (r *Relation) sortsAlike(column schema.Column) bool {
	return column.Type.Kind != schema.Text || slices.Contains(r.byteOrdered, column.Source)
}

// RangeColumns returns the key columns that cut ranges which both sides share, and those ranges' size. Unless
// wholeKey is set, rows stay together that the index could not tell apart, however many they are.
func (r *Relation) RangeColumns(rows int64, wholeKey bool) ([]schema.Column, int64) {
	columns := r.Layout.KeyColumns()
	alike := slices.IndexFunc(columns, func(c schema.Column) bool { return !r.sortsAlike(c) })
	if alike == 0 {
		rows = min(rows, math.MaxInt64/scanFactor) * scanFactor
	}
	if alike < 0 || wholeKey {
		return columns, rows
	}
	return columns[:max(alike, 1)], rows
}

// Split returns bounds that divide the selected rows into chunks of about chunkRows, and about how many
// rows there are. It goes by the rows themselves, so skewed and sparse keys split evenly.
func (s *Snapshot) Split(ctx context.Context, f Filter, chunkRows int64) (bounds []schema.Key, rows int64, err error) {
	columns := s.Layout.KeyColumns()
	if f.TargetOrder {
		columns, chunkRows = s.RangeColumns(chunkRows, f.WholeKey)
	}
	from, share := s.from(f), 1.0
	if !s.IsView && s.bytes > sampleAbove && chunkRows > sampledRows && f.From.IsZero() && f.FromID == nil && f.WrittenSince == nil {
		share = float64(sampledRows) / float64(chunkRows)
		from = fmt.Sprintf(" FROM %s TABLESAMPLE SYSTEM (%g) REPEATABLE (0)%s", s.name(), 100*share, s.where(f))
	}
	var sampled int64
	if err := s.conn.QueryRow(ctx, "SELECT count(*)"+from, pgx.QueryExecModeExec).Scan(&sampled); err != nil {
		return nil, 0, err
	}
	rows = int64(float64(sampled) / share)
	chunks := (rows-1)/chunkRows + 1
	if !f.TargetOrder {
		chunks = max(chunks, s.chunksByBytes(rows))
	}
	if chunks <= 1 || sampled == 0 || len(columns) == 0 {
		return nil, rows, nil
	}
	// Equal chunks, so that no small last one runs on its own.
	step := (sampled + chunks - 1) / chunks
	bounds, err = s.keysFrom(ctx, schema.Layout{Columns: columns, Key: s.Layout.KeyOnly().Key[:len(columns)]}, fmt.Sprintf(
		" FROM (SELECT %s, row_number() OVER (ORDER BY %s) - 1 AS _tm_place%s) AS numbered WHERE _tm_place > 0 AND _tm_place %% %d = 0 ORDER BY _tm_place",
		names(columns), strings.Join(s.order(len(columns), f.TargetOrder), ", "), from, step))
	return slices.Compact(bounds), rows, err
}

// IsOneSmallChunk reports whether the catalog alone shows that Split would find no bounds, and RefuseNullKeys no row.
func (r *Relation) IsOneSmallChunk() bool {
	const smallBytes, leastRowBytes = 1 << 20, 24
	nullable := slices.ContainsFunc(r.Layout.KeyColumns(), func(c schema.Column) bool { return !c.NotNull })
	return !r.IsView && !r.hasChildren && !nullable && r.storedBytes <= smallBytes && r.bytes/leastRowBytes <= r.Table.Backfill.ChunkRows
}

// chunksByBytes says how many chunks some of the relation's rows need to stay within chunkBytes.
func (r *Relation) chunksByBytes(rows int64) int64 {
	share := float64(rows) / float64(max(rows, r.analysedRows, 1))
	return int64(math.Ceil(share * float64(r.storedBytes) / chunkBytes))
}

// Estimate says about how many rows a filter selects: exactly if they are few, and else by the planner.
func (s *Snapshot) Estimate(ctx context.Context, f Filter) (int64, error) {
	const counted = 1_000_000
	rows, err := s.Count(ctx, f, counted)
	if err != nil || rows < counted {
		return rows, err
	}
	var explained []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	if err := s.conn.QueryRow(ctx, "EXPLAIN (FORMAT JSON) SELECT"+s.from(f), pgx.QueryExecModeExec).Scan(&explained); err != nil {
		return 0, err
	}
	return max(rows, int64(explained[0].Plan.Rows)), nil
}

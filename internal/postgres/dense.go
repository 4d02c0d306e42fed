package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	// mostBlocks bounds the groups that the source keeps in memory, at about 130 bytes each.
	mostBlocks = 100_000
	// blocksMemory holds that many, so that the source writes no temporary file.
	blocksMemory = "'16MB'"
	// leastPerBlock is how full blocks must be to cost less than a row for each key.
	leastPerBlock = 4
)

// KeyBlock is 64 consecutive integers, with a bit for each.
type KeyBlock struct {
	First int64
	// Present are the keys of rows, and Written those of the rows that were written at or after a baseline.
	Present, Written uint64
}

// Each calls visit with the integers whose bits are set.
func (b KeyBlock) Each(set uint64, visit func(key int64)) {
	for ; set != 0; set &= set - 1 {
		visit(b.First + int64(bits.TrailingZeros64(set)))
	}
}

// HasDenseKeys reports whether KeyBlocks can read a range of about so many rows: the key is one integer, with few gaps.
func (s *Snapshot) HasDenseKeys(ctx context.Context, f Filter, rows int64) (bool, error) {
	columns := s.Layout.KeyColumns()
	// A paced read must take its rows one by one.
	if !s.Unique || s.limiter != nil || len(columns) != 1 {
		return false, nil
	}
	key := columns[0]
	if !slices.Contains([]string{"smallint", "integer", "bigint"}, key.SourceType) || !key.Type.Kind.IsInteger() || !key.Type.Holds(schema.Type{Kind: key.Wire}) {
		return false, nil
	}
	most := min(mostBlocks, rows/leastPerBlock)
	// A few keys may lie far from the rest, as after a sequence has been moved. Each of those may take a block.
	for _, outliers := range []int64{0, most / 4} {
		if blocks, err := s.blocksBetween(ctx, f, outliers); err != nil || blocks+2*outliers <= most {
			return err == nil, err
		}
	}
	return false, nil
}

// blocksBetween counts the blocks that a range's keys span, without some of the least and the greatest.
func (s *Snapshot) blocksBetween(ctx context.Context, f Filter, skipped int64) (blocks int64, err error) {
	key := ident(s.KeyNames()[0])
	end := func(direction string) string {
		return fmt.Sprintf("((SELECT %[1]s FROM %[2]s WHERE %[3]s ORDER BY %[1]s %[4]s OFFSET %[5]d LIMIT 1)::bigint >> 6)",
			key, s.name(), strings.Join(append(s.inRange(f), "TRUE"), " AND "), direction, skipped)
	}
	err = s.conn.QueryRow(ctx, "SELECT coalesce("+end("DESC")+" - "+end("ASC")+", 0)", pgx.QueryExecModeExec).Scan(&blocks)
	return blocks, err
}

// KeyBlocks reads the selected rows' keys, and sweeps them in the same scan unless the baseline is zero.
func (s *Snapshot) KeyBlocks(ctx context.Context, f Filter, from job.Baseline) (blocks []KeyBlock, err error) {
	key := ident(s.KeyNames()[0])
	present := fmt.Sprintf("bit_or(1::bigint << (%s & 63)::int)", key)
	written := "0::bigint"
	if from.Xmin != 0 {
		written = fmt.Sprintf("coalesce(%s FILTER (WHERE %s), 0)", present, writtenSince(from))
	}
	stream := batch.NewRows(3, func(cells [][]byte) error {
		word := binary.BigEndian.Uint64
		blocks = append(blocks, KeyBlock{First: int64(word(cells[0])) << 6, Present: word(cells[1]), Written: word(cells[2])})
		return nil
	})
	// The planner expects a group for each row, and would sort them on disk.
	settings := overrides{"enable_sort": "off", "work_mem": blocksMemory}
	err = s.copyWith(ctx, settings, stream, fmt.Sprintf("SELECT %s::bigint >> 6, %s, %s%s GROUP BY 1", key, present, written, s.from(f)))
	return blocks, err
}

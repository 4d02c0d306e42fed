package reconcile

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// A range of dense integer keys fits in memory, so a local replica is matched against it in one scan, where buckets
// take two.

var nullKey = schema.NewKey([][]byte{nil})

// report calls found with the keys of some of a block's bits.
func report(first int64, set uint64, inSource bool, found func(schema.Key, bool)) {
	postgres.KeyBlock{First: first}.Each(set, func(key int64) { found(integerKey(key), inSource) })
}

// matchKeys compares the keys, and reports those that a sweep from the baseline finds.
func (f *finder) matchKeys(ctx context.Context, filter postgres.Filter, from job.Baseline, found func(schema.Key, bool)) error {
	blocks, err := readBlocks(ctx, f.Snapshot, filter, from, found)
	if err != nil {
		return err
	}
	unmatched := make(map[int64]uint64, len(blocks))
	begin := func() {
		for _, b := range blocks {
			unmatched[b.First] = b.Present
		}
	}
	err = f.Replica.KeyBlocks(ctx, f.selection(filter), begin, func(b warehouse.KeyBlock) {
		switch {
		case b.NoKey:
			found(nullKey, false)
		case b.Irregular:
			report(b.First, b.Present, false, found) // Looking them all up shows which it is.
		default:
			report(b.First, b.Present&^unmatched[b.First], false, found)
		}
		if unmatched[b.First] &^= b.Present; unmatched[b.First] == 0 {
			delete(unmatched, b.First)
		}
	})
	if err != nil {
		return err
	}
	for first, set := range unmatched {
		report(first, set, true, found)
	}
	return nil
}

// hashBlock is the source's rows among 64 consecutive keys.
type hashBlock struct {
	// present has a bit for each row, and unmatched for each that the replica has not shown.
	present, unmatched uint64
	hashes             [64]int64
}

// hashBlocks finds blocks by their first key.
type hashBlocks struct {
	all map[int64]*hashBlock
	// last spares most look-ups, since both sides mostly come in the key's order.
	last      *hashBlock
	lastFirst int64
}

// of returns a key's block, or nil.
func (h *hashBlocks) of(key int64) *hashBlock {
	if first := key &^ 63; h.last == nil || h.lastFirst != first {
		h.last, h.lastFirst = h.all[first], first
	}
	return h.last
}

// matchRows compares the hashes of whole rows.
func (f *finder) matchRows(ctx context.Context, filter postgres.Filter, found func(schema.Key, bool)) error {
	source := hashBlocks{all: map[int64]*hashBlock{}}
	f.scanned = 0
	err := f.digest(ctx, f.Snapshot.Layout, filter, func(d batch.Digest) error {
		key := d.IntegerKey()
		b := source.of(key)
		if b == nil {
			b = &hashBlock{}
			source.all[key&^63] = b
		}
		b.present, b.hashes[key&63] = b.present|1<<(key&63), d.Row
		f.scanned++
		return nil
	})
	if err != nil {
		return err
	}
	begin := func() {
		for _, b := range source.all {
			b.unmatched = b.present
		}
	}
	err = f.Replica.KeyedHashes(ctx, f.selection(filter), begin, func(row warehouse.KeyedHash) {
		b, bit := source.of(row.Key), uint64(1)<<(row.Key&63)
		switch {
		case !row.HasKey:
			found(nullKey, false)
		case b != nil && b.unmatched&bit != 0 && row.HasHash && row.Hash == b.hashes[row.Key&63]:
			b.unmatched &^= bit
		default:
			found(integerKey(row.Key), false)
		}
	})
	if err != nil {
		return err
	}
	for first, b := range source.all {
		report(first, b.unmatched, true, found)
	}
	return nil
}

package reconcile

import (
	"context"
	"math/bits"
	"strconv"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// denseKeys is the hashes of a range's integer keys, as a diff.Side. It keeps only a bit for each.
type denseKeys struct {
	hasher  batch.IntegerHasher
	blocks  []postgres.KeyBlock
	buckets []warehouse.Bucket
}

// readBlocks returns a range's keys, and reports those that a sweep from the baseline finds.
func readBlocks(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter, from job.Baseline, found func(schema.Key, bool)) ([]postgres.KeyBlock, error) {
	blocks, err := snapshot.KeyBlocks(ctx, filter, from)
	if err != nil {
		return nil, err
	}
	rows := 0
	for _, block := range blocks {
		rows += bits.OnesCount64(block.Present)
		report(block.First, block.Written, true, found)
	}
	observe.Progress(ctx, int64(rows))
	return blocks, nil
}

func (d *denseKeys) read(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter, from job.Baseline, found func(schema.Key, bool)) (err error) {
	if d.blocks, err = readBlocks(ctx, snapshot, filter, from, found); err != nil {
		return err
	}
	for _, block := range d.blocks {
		block.Each(block.Present, func(key int64) {
			hash := d.hasher.KeyHash(key)
			d.buckets[hash&int64(len(d.buckets)-1)].Add(hash)
		})
	}
	return nil
}

func integerKey(key int64) schema.Key {
	var text [20]byte
	return schema.NewKey([][]byte{strconv.AppendInt(text[:0], key, 10)})
}

func (d *denseKeys) Buckets(context.Context) ([]warehouse.Bucket, error) { return d.buckets, nil }

func (d *denseKeys) Each(_ context.Context, buckets []int, each func(int64, func() schema.Key)) error {
	wanted := make([]bool, len(d.buckets))
	for _, bucket := range buckets {
		wanted[bucket] = true
	}
	var current int64
	spell := func() schema.Key { return integerKey(current) }
	for _, block := range d.blocks {
		block.Each(block.Present, func(key int64) {
			if hash := d.hasher.KeyHash(key); wanted[hash&int64(len(wanted)-1)] {
				current = key
				each(hash, spell)
			}
		})
	}
	return nil
}

package diff

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Side is one of the two multisets.
type Side interface {
	Buckets(ctx context.Context) ([]warehouse.Bucket, error)
	// Each visits the hashes in some buckets. The key function is valid during the call only.
	Each(ctx context.Context, buckets []int, each func(hash int64, key func() schema.Key)) error
}

const (
	// mostInMemory bounds the local hashes that are matched at once.
	mostInMemory = 200_000
	// pileBits is how many bits of a hash choose its pile.
	pileBits = 4
)

// Compare calls found with the key of every hash that one side has more often than the other. A key may
// be reported twice. The remote side is read once, and the local side at most twice. Temporary files go into dir.
func Compare(ctx context.Context, dir string, local, remote Side, found func(key schema.Key, isLocal bool)) error {
	ours, err := local.Buckets(ctx)
	if err != nil {
		return err
	}
	theirs, err := remote.Buckets(ctx)
	if err != nil {
		return err
	}
	differing := part{local: local, remote: remote, usedBits: bits.Len(uint(len(ours) - 1))}
	for i := range ours {
		if ours[i] != theirs[i] {
			differing.buckets, differing.rows = append(differing.buckets, i), differing.rows+ours[i].Count
		}
	}
	if len(differing.buckets) == 0 {
		return nil
	}
	return differing.compare(ctx, dir, found)
}

// part is some buckets of both sides.
type part struct {
	local, remote Side
	buckets       []int
	// rows counts the local side's hashes in them.
	rows int64
	// usedBits is how many of a hash's low bits have chosen its bucket and its piles.
	usedBits int
}

// compare divides a part that is too large for memory into piles on disk, and compares those.
func (p part) compare(ctx context.Context, dir string, found func(schema.Key, bool)) error {
	if p.rows <= mostInMemory {
		return p.match(ctx, found)
	}
	var ours, theirs piles
	defer ours.close()
	defer theirs.close()
	if err := ours.fill(ctx, dir, p.local, p.buckets, p.usedBits); err != nil {
		return err
	}
	if err := theirs.fill(ctx, dir, p.remote, p.buckets, p.usedBits); err != nil {
		return err
	}
	for i := range ours {
		err := ctx.Err()
		switch pile := (part{ours[i], theirs[i], []int{0}, ours[i].Len(), p.usedBits + pileBits}); {
		case err != nil:
		case pile.rows == p.rows:
			err = pile.match(ctx, found) // So many hashes fall into one pile only if they are equal, and so take no room.
		default:
			err = pile.compare(ctx, dir, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p part) match(ctx context.Context, found func(schema.Key, bool)) error {
	unmatched := make(map[int64]int32, min(p.rows, mostInMemory))
	if err := p.local.Each(ctx, p.buckets, func(hash int64, _ func() schema.Key) { unmatched[hash]++ }); err != nil {
		return err
	}
	err := p.remote.Each(ctx, p.buckets, func(hash int64, key func() schema.Key) {
		if unmatched[hash] == 0 {
			found(key(), false)
			return
		}
		unmatched[hash]--
		p.rows--
	})
	if err != nil || p.rows == 0 {
		return err
	}
	return p.local.Each(ctx, p.buckets, func(hash int64, key func() schema.Key) {
		if unmatched[hash] > 0 {
			unmatched[hash]--
			found(key(), true)
		}
	})
}

// piles divides one side's hashes by their next bits. Each pile has one bucket.
type piles [1 << pileBits]*Set

func (p *piles) fill(ctx context.Context, dir string, side Side, buckets []int, usedBits int) (err error) {
	for i := range p {
		if p[i], err = newSet(dir, 1, bufferSize/len(p), func(raw []byte) (schema.Key, error) { return schema.Key(raw), nil }); err != nil {
			return err
		}
	}
	var raw []byte
	failure := side.Each(ctx, buckets, func(hash int64, key func() schema.Key) {
		if err == nil {
			raw = append(raw[:0], key()...)
			err = p[hash>>usedBits%int64(len(p))].Add(hash, raw)
		}
	})
	return cmp.Or(failure, err)
}

func (p *piles) close() {
	for _, pile := range p {
		if pile != nil {
			pile.Close()
		}
	}
}

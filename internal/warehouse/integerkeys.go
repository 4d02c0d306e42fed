package warehouse

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// KeyedHash is a row's integer key and its stored hash. A row that somebody else added may lack either.
type KeyedHash struct {
	Key, Hash       int64
	HasKey, HasHash bool
}

// KeyBlock is the rows whose keys are among 64 consecutive integers, with a bit for each key.
type KeyBlock struct {
	First   int64
	Present uint64
	// Irregular says that a key is there twice, or that a row has no stored key hash.
	Irregular bool
	// NoKey marks the one block of the rows whose key is NULL.
	NoKey bool
}

// IntegerKeyReader is a local Session, which can pass on all rows' keys for less than it takes to compare buckets.
// Its methods read the rows of "FROM from", and call each one call at a time, in any order.
type IntegerKeyReader interface {
	KeyedHashes(ctx context.Context, key, hash, from string, args []string, each func(KeyedHash)) error
	KeyBlocks(ctx context.Context, key, keyHash, from string, args []string, each func(KeyBlock)) error
}

// KeyedHashes calls begin, and then each for every selected row. If the read has to start again, it calls begin
// again. The key must be one integer, and the target local.
func (r *Replica) KeyedHashes(ctx context.Context, s Selection, begin func(), each func(KeyedHash)) error {
	return r.readIntegerKeys(ctx, s, func(reader IntegerKeyReader, key, from string, args []string) error {
		begin()
		return reader.KeyedHashes(ctx, key, "r."+r.col(schema.HashColumn), from, args, each)
	})
}

// KeyBlocks is KeyedHashes for every block that has a selected row.
func (r *Replica) KeyBlocks(ctx context.Context, s Selection, begin func(), each func(KeyBlock)) error {
	return r.readIntegerKeys(ctx, s, func(reader IntegerKeyReader, key, from string, args []string) error {
		begin()
		return reader.KeyBlocks(ctx, key, "r."+r.col(schema.KeyHashColumn), from, args, each)
	})
}

func (r *Replica) readIntegerKeys(ctx context.Context, s Selection, read func(reader IntegerKeyReader, key, from string, args []string) error) error {
	where, args := r.where(s)
	key, from := "CAST(r."+r.col(r.layout.KeyColumns()[0].Name)+" AS BIGINT)", r.table.String()+" AS r WHERE "+where
	return restarting(func() error {
		return r.Use(ctx, func(session Session) error {
			reader, ok := session.(IntegerKeyReader)
			if !ok {
				return fmt.Errorf("%s compares keys only in buckets", r.dialect.Traits().Name)
			}
			return read(reader, key, from, args)
		})
	})
}

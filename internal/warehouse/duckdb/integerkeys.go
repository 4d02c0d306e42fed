package duckdb

import (
	"context"
	sqldriver "database/sql/driver"
	"fmt"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// KeyedHashes implements warehouse.IntegerKeyReader.
func (s *session) KeyedHashes(ctx context.Context, key, hash, from string, args []string, each func(warehouse.KeyedHash)) error {
	return s.stream(ctx, fmt.Sprintf("%s, CAST(%s AS BIGINT)", key, hash), from, args, byValue(func(row []sqldriver.Value) {
		var k warehouse.KeyedHash
		k.Key, k.HasKey = row[0].(int64)
		k.Hash, k.HasHash = row[1].(int64)
		each(k)
	}))
}

// KeyBlocks implements warehouse.IntegerKeyReader.
func (s *session) KeyBlocks(ctx context.Context, key, keyHash, from string, args []string, each func(warehouse.KeyBlock)) error {
	blocks := fmt.Sprintf("(SELECT %[1]s & -64 AS first, bit_or(1::UBIGINT << CAST(%[1]s & 63 AS UBIGINT)) AS present, "+
		"count(*) AS n, count(%[2]s) AS hashed FROM %[3]s GROUP BY 1)", key, keyHash, from)
	return s.stream(ctx, "first, present, n <> bit_count(present) OR n <> hashed", blocks, args, byValue(func(row []sqldriver.Value) {
		first, hasKey := row[0].(int64)
		present, _ := row[1].(uint64)
		each(warehouse.KeyBlock{First: first, Present: present, Irregular: row[2] == true, NoKey: !hasKey})
	}))
}

// byValue reads numbers as they are, which costs less than spelling and parsing them.
func byValue(each func(row []sqldriver.Value)) chunkReader {
	return func(chunk *driver.DataChunk) (err error) {
		values := make([]sqldriver.Value, chunk.ColumnCount())
		for row := range chunk.GetSize() {
			for i := range values {
				if values[i], err = chunk.GetValue(i, row); err != nil {
					return err
				}
			}
			each(values)
		}
		return nil
	}
}

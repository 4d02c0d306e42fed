package warehouse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Bucket summarises a multiset of hashes. A sum, unlike XOR, does not let two equal rows cancel out.
type Bucket struct {
	Count int64
	// Sum is taken modulo 2^63.
	Sum int64
}

// Add puts a hash in the bucket.
func (b *Bucket) Add(hash int64) { b.Merge(Bucket{1, hash}) }

// Merge puts another bucket's hashes in the bucket.
func (b *Bucket) Merge(other Bucket) {
	b.Count += other.Count
	b.Sum = (b.Sum + other.Sum) & math.MaxInt64
}

func (r *Replica) sumOf(hash string) string {
	return "CAST(" + r.dialect.LowBits("SUM("+hash+")", 1<<63) + " AS BIGINT)"
}

func parseBucket(row [][]byte) (b Bucket, err error) {
	if b.Count, err = parseInt(row[0]); err == nil {
		b.Sum, err = parseInt(row[1])
	}
	return b, err
}

// hashOf reads a stored hash. Rows that somebody else added have none, or may have a negative one.
func (r *Replica) hashOf(column string) string {
	return "GREATEST(COALESCE(r." + r.col(column) + ", 0), 0)"
}

// Buckets summarises a stored hash column into n buckets, by each hash modulo n, which is a power of two.
func (r *Replica) Buckets(ctx context.Context, s Selection, column string, n int) ([]Bucket, error) {
	where, args := r.where(s)
	from := fmt.Sprintf("(SELECT COUNT(*) AS n, %s AS total, %s AS place FROM (SELECT %s AS h FROM %s AS r WHERE %s) AS x GROUP BY %[2]s) AS b",
		r.sumOf("x.h"), r.dialect.LowBits("x.h", uint64(n)), r.hashOf(column), r.table, where)
	buckets := make([]Bucket, n)
	return buckets, restarting(func() error {
		clear(buckets)
		return r.stream(ctx, "CAST(b.n AS VARCHAR), CAST(b.total AS VARCHAR), CAST(b.place AS VARCHAR)", from, args, func(row [][]byte) error {
			at, err := parseInt(row[2])
			if err == nil {
				buckets[at], err = parseBucket(row)
			}
			return err
		})
	})
}

// Total summarises a stored hash column as one bucket.
func (r *Replica) Total(ctx context.Context, s Selection, column string) (Bucket, error) {
	buckets, err := r.Buckets(ctx, s, column, 1)
	return buckets[0], err
}

// bucketsPerList bounds a list in a statement, as Snowflake does.
const bucketsPerList = 16_000

// InBuckets calls each with the hash of every row in the given buckets, and holds none of those rows in memory. Its
// key function is valid during the call only.
func (r *Replica) InBuckets(ctx context.Context, s Selection, column string, n int, buckets []int, each func(hash int64, key func() schema.Key)) error {
	where, args := r.where(s)
	from, columns := r.table.String()+" AS r WHERE "+where, r.layout.KeyColumns()
	selected := "CAST(" + r.hashOf(column) + " AS VARCHAR)"
	if len(columns) > 0 {
		selected = r.texts(columns) + ", " + selected
	}
	wanted := make([]bool, n)
	for _, bucket := range buckets {
		wanted[bucket] = true
	}
	var current [][]byte
	key := func() schema.Key { return r.keyOf(current) }
	read := func(row [][]byte) error {
		hash, err := parseInt(row[len(columns)])
		if err == nil && wanted[hash%int64(n)] {
			current = row
			each(hash, key)
		}
		return err
	}
	if len(buckets) > max(bucketsPerList, n/2) {
		return r.stream(ctx, selected, from, args, read) // Each list would cost a scan.
	}
	for some := range slices.Chunk(buckets, bucketsPerList) {
		list := make([]string, len(some))
		for i, bucket := range some {
			list[i] = strconv.Itoa(bucket)
		}
		if err := r.stream(ctx, selected, fmt.Sprintf("%s AND %s IN (%s)", from, r.dialect.LowBits(r.hashOf(column), uint64(n)), strings.Join(list, ", ")), args, read); err != nil {
			return err
		}
	}
	return nil
}

// TotalsOf summarises the hashes that Hashes would fetch.
func (r *Replica) TotalsOf(ctx context.Context, keys []schema.Key) (rowHashes, keyHashes Bucket, err error) {
	err = r.eachKeyList(keys, func(list keyList) error {
		statement := fmt.Sprintf("SELECT COUNT(*), %s, COUNT(*), %s FROM %s AS r, %s WHERE %s AND %s",
			r.sumOf(r.hashOf(schema.HashColumn)), r.sumOf(r.hashOf(schema.KeyHashColumn)), r.table, list.from, list.on("r"), r.live())
		return r.query(ctx, statement, []string{list.arg}, func(row [][]byte) error {
			ofRows, rowsErr := parseBucket(row)
			ofKeys, keysErr := parseBucket(row[2:])
			rowHashes.Merge(ofRows)
			keyHashes.Merge(ofKeys)
			return errors.Join(rowsErr, keysErr)
		})
	})
	return rowHashes, keyHashes, err
}

// localLookUpBytes is larger than other lists of keys, because DuckDB may scan the replica for each list.
const localLookUpBytes = 4 << 20

// Hashes calls each with the stored hashes of every live row that has one of the keys.
func (r *Replica) Hashes(ctx context.Context, keys []schema.Key, each func(key schema.Key, rowHash, keyHash int64)) error {
	return r.HashesAt(ctx, keys, func(i int, rowHash, keyHash int64) { each(keys[i], rowHash, keyHash) })
}

// HashesAt is Hashes with each key's index.
func (r *Replica) HashesAt(ctx context.Context, keys []schema.Key, each func(i int, rowHash, keyHash int64)) error {
	limit := localLookUpBytes
	if r.dialect.Traits().Remote {
		limit = keyListBytes
	}
	return r.eachNumberedList(keys, limit, func(list keyList) error {
		statement := fmt.Sprintf("SELECT k.n, %s, %s FROM %s AS r, %s WHERE %s AND %s",
			r.hashOf(schema.HashColumn), r.hashOf(schema.KeyHashColumn), r.table, list.from, list.on("r"), r.live())
		return r.query(ctx, statement, []string{list.arg}, func(row [][]byte) error {
			i, indexErr := parseInt(row[0])
			rowHash, rowErr := parseInt(row[1])
			keyHash, keyErr := parseInt(row[2])
			err := errors.Join(indexErr, rowErr, keyErr)
			if err == nil {
				each(int(i), rowHash, keyHash)
			}
			return err
		})
	})
}

// eachNumberedList is eachKeyList without k.t, which is half of a list's bytes.
func (r *Replica) eachNumberedList(keys []schema.Key, limit int, use func(keyList) error) error {
	var arg []byte
	var hasNull bool
	for i, key := range keys {
		arg = strconv.AppendInt(append(arg, `,{"n":`...), int64(i), 10)
		arg = append(append(append(arg, `,"k":`...), key...), '}')
		if hasNull = hasNull || strings.Contains(string(key), "null"); len(arg) < limit && i < len(keys)-1 {
			continue
		}
		if err := use(r.keyList("["+string(arg[1:])+"]", hasNull)); err != nil {
			return err
		}
		arg, hasNull = arg[:0], false
	}
	return nil
}

// CommittedParts returns, in order, the receipts from a seq on whose batch's id is this one, a hyphen and more.
func (r *Replica) CommittedParts(ctx context.Context, batch string, least int64) (receipts []ledger.Receipt, err error) {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s BETWEEN ? AND ? ORDER BY %s",
		r.col("document"), r.name(receiptsTable.name), r.receiptsFrom(least), r.col("batch_id"), r.col("seq"))
	err = r.query(ctx, statement, []string{r.id, batch + "-", batch + "-~"}, func(row [][]byte) error {
		receipt, err := decodeReceipt(row[0])
		if receipt != nil {
			receipts = append(receipts, *receipt)
		}
		return err
	})
	return receipts, err
}

// Split returns bounds, made of some leading key columns, that divide the selected rows into ranges of a size.
func (r *Replica) Split(ctx context.Context, s Selection, columns []schema.Column, rows int64) (bounds []schema.Key, err error) {
	if len(columns) == 0 {
		return nil, nil
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = "r." + r.col(column.Name)
	}
	where, args := r.where(s)
	statement := fmt.Sprintf("SELECT %s FROM (SELECT %[2]s, ROW_NUMBER() OVER (ORDER BY %[2]s) - 1 AS _tm_place FROM %s AS r WHERE %s) AS r "+
		"WHERE _tm_place > 0 AND MOD(_tm_place, %d) = 0 ORDER BY _tm_place", r.texts(columns), strings.Join(names, ", "), r.table, where, rows)
	err = r.query(ctx, statement, args, func(row [][]byte) error {
		bounds = append(bounds, schema.NewKey(canonical(nil, columns, row)))
		return nil
	})
	return slices.Compact(bounds), err
}

// CheckBand makes sure that the target can evaluate a band.
func (r *Replica) CheckBand(ctx context.Context, band string) error {
	err := r.query(ctx, fmt.Sprintf("SELECT 1 FROM %s AS r WHERE (%s\n) LIMIT 0", r.table, band), nil, func([][]byte) error { return nil })
	if err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	// The target's own remedy would be for a mistake in Tidemark's SQL, not in the user's.
	if e, ok := errors.AsType[*fault.Error](err); ok {
		err = e.Cause
	}
	return fault.Wrap(fault.Usage, fmt.Errorf("the target cannot evaluate --where: %w", err),
		"it runs on both sides, so use plain SQL and columns that have the same name in both")
}

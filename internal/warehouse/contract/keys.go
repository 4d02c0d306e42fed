package contract

import (
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	lowUUID  = "00000000-0000-4000-8000-000000000001"
	highUUID = "f0000000-0000-4000-8000-000000000001"
)

// keyed are rows that are all key, in the order of their bytes. Most differ from the one before in
// one column, by the least that a collation or a conversion might overlook.
var keyed = []row{
	{lowUUID, "A", "2026-10-25 00:30:00", "00ff"},
	{lowUUID, "a", "2026-10-25 00:30:00", "00ff"},
	{lowUUID, "a", "2026-10-25 00:30:00", "00ff00"},
	{lowUUID, "a", "2026-10-25 00:30:00.000001", "00ff00"},
	{lowUUID, "a ", "2026-10-25 00:30:00.000001", "00ff00"},
	{highUUID, "", "2026-10-25 00:30:00", ""},
	{highUUID, "it's \"null\" \\N\n🌊?", "2026-10-25 00:30:00", "5c"},
}

func keysOf(content ...row) []schema.Key {
	keys := make([]schema.Key, len(content))
	for i, r := range content {
		keys[i] = r.key()
	}
	return keys
}

func keying(t *trial) {
	s := t.scratch(layoutOf(4,
		column("ref", kind(schema.UUID)), column("code", text), column("at", kind(schema.TimestampTZ)), column("tag", kind(schema.Bytes))))
	s.fill(keyed...)

	var found rows
	some := []row{keyed[1], keyed[3], keyed[5], keyed[6]}
	t.must("read rows by key", s.ValuesOf(t.ctx, warehouse.Selection{}, keysOf(some...), found.add))
	t.expectRows("the rows found by key", found, some...)
	hashing(s)
	listing(s)
	splitting(s)

	// A NULL key is in no source, so a comparison must come across it and be able to delete it.
	t.exec(fmt.Sprintf("UPDATE %s SET %s = NULL WHERE %s = ''", s.Name(), t.col("ref"), t.col("code")))
	damaged := append(row{null}, keyed[5][1:]...)
	bounds := keysOf(keyed[2], row{highUUID})
	for i, want := range [][]row{{keyed[0], keyed[1], damaged}, keyed[2:5], keyed[6:]} {
		t.expectRows(fmt.Sprintf("the rows of range %d of 3", i+1), s.values(warehouse.Selection{Range: schema.RangeAt(bounds, i)}), want...)
	}
	s.load("a delete by key", s.batch(warehouse.Batch{Delete: keysOf(damaged, keyed[1], keyed[3], keyed[6])}), job.Counts{Deleted: 4})
	s.holds("a delete by key", keyed[0], keyed[2], keyed[4])
}

// hashing compares the stored hashes with those that a comparison would compute from the source.
func hashing(s *scratch) {
	const n = 4
	t, all := s.t, warehouse.Selection{}
	var (
		buckets         [n]warehouse.Bucket
		hashes, bucket0 []row
	)
	digester := batch.NewDigester(s.layout, batch.Options{UUIDAsText: s.Dialect().Traits().UUIDAsText}, func(d batch.Digest) error {
		key := string(keyed[len(hashes)].key())
		buckets[d.Row%n].Add(d.Row)
		hashes = append(hashes, row{key, fmt.Sprint(d.Row, d.Key)})
		if d.Key%n == 0 {
			bucket0 = append(bucket0, row{key, fmt.Sprint(d.Key)})
		}
		return nil
	})
	t.must("hash the rows", copyRows(digester, s.layout, keyed))

	summed, err := s.Buckets(t.ctx, all, schema.HashColumn, n)
	t.must("sum the hashes", err)
	expect(t, "the buckets' counts and sums", fmt.Sprint(buckets), fmt.Sprint(summed))

	var total warehouse.Bucket
	for _, bucket := range buckets {
		total.Merge(bucket)
	}
	byKey, _, err := s.TotalsOf(t.ctx, keysOf(keyed...))
	t.must("sum the hashes by key", err)
	expect(t, "their count and sum", total, byKey)

	var found []row
	t.must("read hashes by key", s.Hashes(t.ctx, keysOf(keyed...), func(key schema.Key, rowHash, keyHash int64) {
		found = append(found, row{string(key), fmt.Sprint(rowHash, keyHash)})
	}))
	t.expectRows("the stored hashes", found, hashes...)

	found = nil
	t.must("read a bucket", s.InBuckets(t.ctx, all, schema.KeyHashColumn, n, []int{0}, func(hash int64, key func() schema.Key) {
		found = append(found, row{string(key()), fmt.Sprint(hash)})
	}))
	t.expectRows("the keys in a bucket", found, bucket0...)
}

func splitting(s *scratch) {
	const list = "bounds"
	t := s.t
	bounds, err := s.Split(t.ctx, warehouse.Selection{}, s.layout.KeyColumns(), 3)
	t.must("split the rows", err)
	expect(t, "the bounds", fmt.Sprint(keysOf(keyed[3], keyed[6])), fmt.Sprint(bounds))

	t.must("store the bounds", s.ChangeList(t.ctx, warehouse.ListChange{List: list, Add: bounds}))
	for i := range len(bounds) + 1 {
		within, stored, err := s.RangeAt(t.ctx, list, i)
		t.must("read a range", err)
		expect(t, "a stored range", fmt.Sprint(schema.RangeAt(bounds, i), len(bounds)), fmt.Sprint(within, stored))
	}
}

func listing(s *scratch) {
	const list = "gone"
	t, keys := s.t, keysOf(keyed...)
	slices.Reverse(keys)
	t.must("store a list", s.ChangeList(t.ctx, warehouse.ListChange{List: list, Clear: true, Add: append(keys[:4:4], keys[0])}))
	t.must("shorten a list", s.ChangeList(t.ctx, warehouse.ListChange{List: list, Drop: keys[1:2]}))
	stored, err := s.List(t.ctx, list, 2)
	t.must("read a list", err)
	expect(t, "the start of a list", fmt.Sprint([]schema.Key{keys[0], keys[2]}), fmt.Sprint(stored))

	listed, live, err := s.Exposure(t.ctx, list)
	t.must("count a list", err)
	expect(t, "the listed keys and the live rows", [2]int64{3, int64(len(keyed))}, [2]int64{listed, live})

	// The table itself is asked, because a failure to delete a cleared list's rows is only logged.
	t.must("clear a list", s.ChangeList(t.ctx, warehouse.ListChange{List: list, Clear: true}))
	t.expectRows("the rows of a cleared list", t.query(fmt.Sprintf("SELECT %s FROM %s WHERE %s = '%s' AND %s = '%s'",
		t.col("row_key"), s.sibling("_tm_keys"), t.col("replica"), s.ID(), t.col("list_id"), list)))
}

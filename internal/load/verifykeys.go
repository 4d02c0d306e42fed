package load

import (
	"bytes"
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Differences are the rows that differ, by key.
type Differences struct {
	// Missing are in the source only, Changed in both, Duplicated in the replica more than once, and
	// Gone in the replica only: the source was asked for each of those by key, and had none.
	Missing, Changed, Duplicated, Gone []schema.Key
	// Columns names, for Changed rows compared by value, the columns that differ.
	Columns map[schema.Key][]string
	// Unmatched counts, for a table without a key, the rows of the source and of the replica that
	// have no equal on the other side.
	Unmatched [2]int64
	// Read counts the whole rows that were read from the source, each once.
	Read int64

	// kept has some of the rows to load, so that they need not be read again. keptKeys are their keys, sorted.
	kept     []batch.Row
	keptKeys []schema.Key
}

// ToLoad lists the rows that a repair reads.
func (d Differences) ToLoad() []schema.Key { return slices.Concat(d.Missing, d.Changed, d.Duplicated) }

// FetchDiffering puts the source's version of each differing row into the batch.
func (a *Attempt) FetchDiffering(ctx context.Context, snapshot *postgres.Snapshot, found Differences) error {
	rows := a.NewRows(snapshot)
	err := batch.Replay(rows.writer.Stream(), found.kept)
	if err == nil {
		err = rows.Copy(ctx, ByKeys(Without(found.ToLoad(), found.keptKeys), postgres.Filter{})...)
	}
	if err != nil {
		rows.Abort()
		return err
	}
	return rows.Close()
}

// Verifier looks up keys in a snapshot and in the replica, to tell which rows really differ.
type Verifier struct {
	Snapshot *postgres.Snapshot
	Replica  *warehouse.Replica
	Options  batch.Options
	// ByValue compares the replica's real values too.
	ByValue bool
	// Unclaimed says that the replica has no stored hashes, so only values can be compared.
	Unclaimed bool
	// TotalsFirst fetches the replica's hashes only if their totals differ from the source's.
	TotalsFirst bool
	// KeepBytes is how much memory the differing rows may take, for FetchDiffering.
	KeepBytes int
}

// Verifier returns one that compares stored hashes.
func (a *Attempt) Verifier(snapshot *postgres.Snapshot) Verifier {
	return Verifier{Snapshot: snapshot, Replica: a.Replica, Options: a.Pipeline.Options(snapshot.Table)}
}

// keyState is what the two sides hold for one key.
type keyState struct {
	inSource, inReplica int
	hashes              [2]int64
	row                 batch.Row
	differs             bool
	cells               [][]byte
	columns             []string
}

// storedHashes is what the replica holds for one key: so many rows, and the hashes of one of them.
type storedHashes struct {
	rows   int
	hashes [2]int64
}

// keptOverhead is what a kept row takes besides its bytes: its place in two growing slices, and rounding.
const keptOverhead = 64

// VerifyKeys looks up suspects on both sides. No filter but the table's own applies, so a row that has only
// left a band, or fallen behind `since`, is still found.
func (v Verifier) VerifyKeys(ctx context.Context, suspects []schema.Key) (_ Differences, err error) {
	found := Differences{Columns: map[schema.Key][]string{}}
	suspects = Distinct(suspects)
	var stored []storedHashes
	// A local replica is asked for all keys together, since each statement may scan it.
	if !v.Unclaimed && !v.Replica.Dialect().Traits().Remote {
		if stored, err = v.storedHashes(ctx, suspects); err != nil {
			return found, err
		}
	}
	room := min(len(suspects), keysPerQuery)
	seen, states := make(map[schema.Key]*keyState, room), make([]keyState, room)
	for keys := range slices.Chunk(suspects, keysPerQuery) {
		clear(seen)
		clear(states)
		for i, key := range keys {
			seen[key] = &states[i]
		}
		if !v.Unclaimed {
			if stored, err = v.lookUpHashes(ctx, keys, seen, stored); err != nil {
				return found, err
			}
			for i, s := range stored[:len(keys)] {
				states[i].inReplica, states[i].differs = s.rows, s.rows > 0 && s.hashes != states[i].hashes
			}
			stored = stored[len(keys):]
		}
		if v.ByValue {
			if err := v.lookUpValues(ctx, keys, seen); err != nil {
				return found, err
			}
		}
		for i, key := range keys {
			s := &states[i]
			if err := v.classify(key, s, &found); err != nil {
				return found, err
			}
			if s.row != nil && (s.differs || s.inReplica != 1) {
				found.kept, found.keptKeys = append(found.kept, s.row), append(found.keptKeys, key)
				v.KeepBytes -= len(s.row) + keptOverhead
			}
		}
	}
	return found, nil
}

func (v Verifier) storedHashes(ctx context.Context, keys []schema.Key) ([]storedHashes, error) {
	stored := make([]storedHashes, len(keys))
	return stored, v.Replica.HashesAt(ctx, keys, func(i int, rowHash, keyHash int64) {
		stored[i] = storedHashes{stored[i].rows + 1, [2]int64{rowHash, keyHash}}
	})
}

func (v Verifier) classify(key schema.Key, s *keyState, found *Differences) error {
	found.Read += int64(s.inSource)
	switch {
	case s.inSource > 1:
		return warehouse.DuplicateKey(v.Snapshot.Table.ID(), key, v.Snapshot.Layout)
	case s.inSource == 0:
		if s.inReplica > 0 && !v.Snapshot.Filtered {
			found.Gone = append(found.Gone, key)
		}
	case s.inReplica == 0:
		found.Missing = append(found.Missing, key)
	case s.inReplica > 1:
		found.Duplicated = append(found.Duplicated, key)
	case s.differs:
		found.Changed = append(found.Changed, key)
		if s.columns != nil {
			found.Columns[key] = s.columns
		}
	}
	return nil
}

// lookUpHashes notes the source's hashes in seen. It returns the replica's, which it fetches unless they are known.
func (v Verifier) lookUpHashes(ctx context.Context, keys []schema.Key, seen map[schema.Key]*keyState, known []storedHashes) ([]storedHashes, error) {
	layout := v.Snapshot.Layout
	var sourceRows, sourceKeys warehouse.Bucket
	err := v.Snapshot.CopyRows(ctx, postgres.Filter{Keys: keys}, batch.NewDigester(layout, v.Options, func(d batch.Digest) error {
		key, err := batch.DecodeKey(layout, d.RawKey)
		// A case-insensitive key may answer for another spelling, which the target counts as another row.
		if s := seen[key]; s != nil {
			s.inSource, s.hashes = s.inSource+1, [2]int64{d.Row, d.Key}
			sourceRows.Add(d.Row)
			sourceKeys.Add(d.Key)
			if v.KeepBytes -= batch.RowSize(d.Cells) + keptOverhead; v.KeepBytes >= 0 {
				s.row = batch.NewRow(d.Cells)
			}
		}
		return err
	}))
	if err != nil || len(known) > 0 {
		return known, err
	}
	if v.TotalsFirst {
		replicaRows, replicaKeys, err := v.Replica.TotalsOf(ctx, keys)
		if err != nil {
			return nil, err
		}
		if replicaRows == sourceRows && replicaKeys == sourceKeys {
			equal := make([]storedHashes, len(keys))
			for i, key := range keys {
				equal[i] = storedHashes{seen[key].inSource, seen[key].hashes}
			}
			return equal, nil
		}
	}
	return v.storedHashes(ctx, keys)
}

func (v Verifier) lookUpValues(ctx context.Context, keys []schema.Key, seen map[schema.Key]*keyState) error {
	for _, s := range seen {
		s.inSource, s.inReplica = 0, 0
	}
	err := v.SourceValues(ctx, postgres.Filter{Keys: keys}, func(cells [][]byte) error {
		if s := seen[v.KeyOf(cells)]; s != nil {
			s.inSource, s.cells = s.inSource+1, make([][]byte, len(cells))
			for i, cell := range cells {
				s.cells[i] = slices.Clone(cell)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return v.Replica.ValuesOf(ctx, warehouse.Selection{Unclaimed: v.Unclaimed}, keys, func(cells [][]byte) error {
		s := seen[v.KeyOf(cells)]
		if s == nil {
			return nil
		}
		s.inReplica++
		for i, want := range s.cells {
			if (want == nil) != (cells[i] == nil) || !bytes.Equal(want, cells[i]) {
				s.differs, s.columns = true, append(s.columns, v.Snapshot.Layout.Columns[i].Source)
			}
		}
		return nil
	})
}

// verifyReplicated verifies only the suspects that the replica holds, so that it admits no new row.
func (v Verifier) verifyReplicated(ctx context.Context, suspects []schema.Key) (Differences, error) {
	var replicated []schema.Key
	err := v.Replica.Hashes(ctx, Distinct(suspects), func(key schema.Key, _, _ int64) { replicated = append(replicated, key) })
	if err != nil {
		return Differences{}, err
	}
	return v.VerifyKeys(ctx, replicated)
}

// SourceValues reads rows as the canonical text that the source works out for itself.
func (v Verifier) SourceValues(ctx context.Context, filter postgres.Filter, each func([][]byte) error) error {
	return v.Snapshot.CopyTexts(ctx, filter, Meter(ctx, v.Snapshot.Table, batch.NewTextRows(v.Snapshot.Layout, v.Options, each)))
}

// KeyOf picks the key out of such a row.
func (v Verifier) KeyOf(cells [][]byte) schema.Key {
	var room [4][]byte
	parts := room[:0]
	for _, at := range v.Snapshot.Layout.Key {
		parts = append(parts, cells[at])
	}
	return schema.NewKey(parts)
}

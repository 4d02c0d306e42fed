package warehouse

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// write takes the batch's rows through bronze into the replica.
func (l *load) write(ctx context.Context) error {
	b := l.batch
	if b.Rows.Count == 0 && b.Mode != Replace {
		return nil
	}
	if b.Mode == Append && b.Rows.Unique && b.History.IsZero() && !l.dialect.Traits().Remote && len(l.toolColumns()) == 0 {
		l.receipt.Counts.Inserted, l.grown = b.Rows.Count, b.Rows.Count
		if err := l.copyInto(ctx, l.table); err != nil || b.Books == nil {
			return err
		}
		return l.record(ctx, l.entering(l.table), b.Books.Repairs)
	}
	if err := l.fillBronze(ctx); err != nil {
		return err
	}
	if len(l.layout.Key) == 0 {
		return observe.Span(ctx, "MERGE", l.replaceKeyless)
	}
	if !b.Rows.Unique {
		if err := l.refuseDuplicates(ctx); err != nil {
			return err
		}
	}
	if b.Mode == Replace {
		if err := l.removeAbsent(ctx); err != nil {
			return err
		}
	}
	if err := l.recordVersions(ctx); err != nil {
		return err
	}
	return observe.Span(ctx, "MERGE", l.merge)
}

// filesView shows a local session's files as a table.
var filesView = Name{"main", "_tm_batch"}

// mostInLocalBronze is the largest batch that a local target stores before it merges it.
const mostInLocalBronze = 100_000

// fillBronze sets batchRows. A local target reads the files in place if the batch is large or one of many, as in a
// repair or a cut, since storing them costs as much as merging them.
func (l *load) fillBronze(ctx context.Context) error {
	err := observe.Span(ctx, "TRUNCATE", func(ctx context.Context) error {
		return execAll(ctx, l.session, "TRUNCATE TABLE "+l.bronzeTable.String())
	})
	if err != nil {
		return err
	}
	inPlace := IsFollowed(ctx) || l.takesEpoch || l.batch.Rows.Count > mostInLocalBronze
	if l.batchRows = l.bronzeTable; inPlace && !l.dialect.Traits().Remote && l.batch.Rows.Count > 0 {
		l.batchRows = filesView
	}
	return l.copyInto(ctx, l.batchRows)
}

func (l *load) copyInto(ctx context.Context, table Name) error {
	if l.batch.Rows.Count == 0 {
		return nil
	}
	constants := map[string]string{
		schema.BatchColumn:    l.batchSQL(),
		schema.LoadedAtColumn: l.instantSQL(l.now),
	}
	var fields []CopyField
	for i, f := range l.fields() {
		copied := CopyField{Name: l.dialect.Fold(f.name), Type: f.typ}
		switch {
		case i < len(l.layout.Columns):
			copied.File = schema.FileColumn(i)
		case f.name == schema.DeletedAtColumn && table == filesView:
			copied.SQL = "NULL"
		case f.name == schema.DeletedAtColumn:
			continue
		case constants[f.name] != "":
			copied.SQL = constants[f.name]
		default:
			copied.File = f.name
		}
		fields = append(fields, copied)
	}
	return observe.Span(ctx, "COPY", func(ctx context.Context) error {
		n, err := l.session.Copy(ctx, Copy{Into: table, AsView: table == filesView, From: l.staged, Fields: fields})
		if err == nil && n != l.batch.Rows.Count {
			return fmt.Errorf("COPY loaded %d rows of the %d that were staged", n, l.batch.Rows.Count)
		}
		return err
	})
}

func (l *load) batchSQL() string { return "'" + l.batch.ID + "'" }

// refuseDuplicates runs before the merge, which would insert both rows without complaint.
func (l *load) refuseDuplicates(ctx context.Context) error {
	key, err := l.duplicateIn(ctx, l.session, l.batchRows)
	if err != nil || key == "" {
		return err
	}
	return DuplicateKey(l.receipt.Ledger.Table, key, l.layout)
}

// DuplicateKey is the error for a source that yields a key twice.
func DuplicateKey(table string, key schema.Key, layout schema.Layout) error {
	return fault.New(fault.Data,
		fmt.Sprintf("%s has more than one row with the key %s", table, key.Describe(layout.KeyColumns())),
		"set `key` to columns that are unique, or fix the view; the replica and the watermark are unchanged")
}

func (r *Replica) duplicateIn(ctx context.Context, session Session, table Name) (key schema.Key, err error) {
	statement := fmt.Sprintf("SELECT %s FROM %s AS r GROUP BY %s HAVING COUNT(*) > 1 LIMIT 1",
		r.texts(r.layout.KeyColumns()), table, r.keyNames("r"))
	err = session.Query(ctx, statement, nil, func(row [][]byte) error {
		key = r.keyOf(row)
		return nil
	})
	return key, err
}

// Duplicate returns a key that the replica holds more than once, or "".
func (r *Replica) Duplicate(ctx context.Context) (key schema.Key, err error) {
	err = r.Use(ctx, func(session Session) (err error) {
		key, err = r.duplicateIn(ctx, session, r.table)
		return err
	})
	return key, err
}

// on joins the replica to bronze. The bounds let the target skip the rest of the replica.
func (l *load) on(alias string) string {
	on := l.sameKey(alias, "b")
	if rows := l.batch.Rows; rows.Bounded {
		on += fmt.Sprintf(" AND %s.%s BETWEEN %d AND %d", alias, l.col(l.layout.KeyColumns()[0].Name), rows.First, rows.Last)
	}
	return on
}

func (l *load) differs(name string) string {
	return fmt.Sprintf("r.%s IS DISTINCT FROM b.%s", l.col(name), l.col(name))
}

func (l *load) merge(ctx context.Context) error {
	b := l.batch
	if err := l.recordRemoval(ctx, b.Duplicated, false, true); err != nil {
		return err
	}
	removed, err := l.deleteKeys(ctx, b.Duplicated)
	if err != nil {
		return err
	}
	if err := l.recordMerge(ctx); err != nil {
		return err
	}
	m := l.mergeOfBronze()
	m.Size, m.Stored = b.size(), l.receipt.Ledger.Rows
	if m.On = l.on("r"); b.Mode != Compare {
		m.Compared = []string{l.dialect.Fold(schema.HashColumn)}
		for _, column := range l.layout.KeyColumns() {
			m.Compared = append(m.Compared, l.dialect.Fold(column.Name))
		}
	}
	switch {
	case b.Mode == Compare:
		terms := []string{"NOT " + l.live()}
		for _, column := range l.layout.Columns {
			terms = append(terms, l.differs(column.Name))
		}
		if deleted := marked(l.toolColumns()); deleted != "" {
			terms = append(terms, deleted)
		}
		m.Changed = strings.Join(terms, " OR ")
	case !b.Force:
		m.Changed = l.differs(schema.HashColumn) + " OR NOT " + l.live()
	}
	var spelling sync.WaitGroup
	m.OnIdleCore = func() { spelling.Go(l.spellMovements) }
	inserted, updated, err := l.session.Merge(ctx, m)
	spelling.Wait()
	if err != nil {
		return err
	}
	l.grown += inserted - removed
	// A row that replaced its duplicates counts as updated, once.
	if inserted < 0 {
		inserted, updated = 0, updated+inserted
	}
	reinserted := min(int64(len(b.Duplicated)), inserted)
	l.receipt.Counts.Inserted += inserted - reinserted
	l.receipt.Counts.Updated += updated + reinserted
	if b.Mode == Compare {
		return l.stampEqualRows(ctx)
	}
	return nil
}

// stampEqualRows gives hashes to adopted rows whose values were already right.
func (l *load) stampEqualRows(ctx context.Context) error {
	var sets []string
	for _, f := range bookkeeping {
		sets = append(sets, l.col(f.name)+" = b."+l.col(f.name))
	}
	for _, c := range l.toolColumns() {
		if c.Role == schema.DeletedFlag {
			sets = append(sets, Quote(c.Name)+" = FALSE") // The tool may have left it NULL.
		}
	}
	return execAll(ctx, l.session, fmt.Sprintf("UPDATE %s AS r SET %s FROM %s AS b WHERE %s AND %s",
		l.table, strings.Join(sets, ", "), l.batchRows, l.on("r"), l.differs(schema.HashColumn)))
}

// replaceKeyless swaps in all of bronze. Without keys, only a shrinking table counts as deletes.
func (l *load) replaceKeyless(ctx context.Context) error {
	if l.batch.Mode != Replace {
		return fault.New(fault.Usage, fmt.Sprintf("%s has no key, so part of it cannot be loaded", l.table), "set `key`, or run `tidemark reload`")
	}
	digest := fmt.Sprintf("SELECT COUNT(*), %s FROM ", l.sumOf("r."+l.col(schema.HashColumn)))
	var sides [2]Bucket
	for i, table := range []Name{l.table, l.batchRows} {
		err := l.session.Query(ctx, digest+table.String()+" AS r", nil, func(row [][]byte) (err error) {
			sides[i], err = parseBucket(row)
			return err
		})
		if err != nil {
			return err
		}
	}
	before, after := sides[0].Count, sides[1].Count
	if sides[0] == sides[1] && !l.batch.Force {
		return nil
	}
	if after < before {
		if err := l.batch.Guard(before-after, before); err != nil {
			return err
		}
	}
	if err := l.recordSwap(ctx, sides[0] == sides[1]); err != nil {
		return err
	}
	counts := &l.receipt.Counts
	counts.Inserted, counts.Updated, counts.Deleted = max(after-before, 0), min(before, after), max(before-after, 0)
	l.grown += after - before
	m := l.mergeOfBronze()
	return execAll(ctx, l.session, "DELETE FROM "+l.table.String(),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s AS b", l.table, QuoteAll("", m.Columns), m.inserts(), m.From))
}

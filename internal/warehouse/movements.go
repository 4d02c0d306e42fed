package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Cause is why a movement happened.
type Cause string

// The causes.
const (
	Inserted Cause = "inserted"
	Changed  Cause = "changed"
	Deleted  Cause = "deleted"
	// Undone is the undoing of an edit that was made in the target. It is no movement of the source.
	Undone Cause = "undone"
)

// Movement is what one load did to the rows of one day and one set of labels, for one cause.
type Movement struct {
	Day string
	// Labels are spelt as a key is.
	Labels   schema.Key
	Cause    Cause
	Repaired bool
}

// These two are not among ownTables, because a target that has no `close.sum` may lack them.
var (
	movementsTable = own("_tm_movements",
		field{"seq", intType}, field{"after_close", textType}, field{"day", dateType}, field{"labels", textType},
		field{"cause", textType}, field{"repaired", boolType}, field{"row_count", intType}, field{"sums", textType})
	changesTable = own("_tm_changes",
		field{"seq", intType}, field{"period", textType}, field{"revision", intType}, field{"row_key", textType}, field{"document", textType})
)

// prepareBooks creates them, once in each process. It comes before the transaction, which DDL would commit.
func (s *Store) prepareBooks(ctx context.Context, b *Batch) error {
	if b.Books == nil || s.hasBooks.Load() {
		return nil
	}
	release, err := s.takeTurn(ctx, ddlTurn)
	if err != nil {
		return err
	}
	defer release()
	for _, table := range []ownTable{movementsTable, changesTable} {
		if err := s.create(ctx, s.name(table.name), table.fields); err != nil {
			return err
		}
	}
	s.hasBooks.Store(true)
	return nil
}

// record notes what a statement is about to do. Moves are added up in the target, and only those in closed periods are fetched.
func (l *load) record(ctx context.Context, m moving, repaired bool) error {
	if l.batch.Books == nil {
		return nil
	}
	var touched []watched
	err := l.eachMove(ctx, m, nil, func(found move) error {
		l.journal.add(found, repaired, 1)
		for _, period := range l.watched {
			if !found.undoes && (period.Has(found.old) || period.Has(found.now)) && !slices.Contains(touched, period) {
				touched = append(touched, period)
			}
		}
		return nil
	})
	if err != nil || touched == nil {
		return err
	}
	days := [2]string{touched[0].From, touched[0].To}
	for _, period := range touched {
		days = [2]string{min(days[0], period.From), max(days[1], period.To)}
	}
	err = l.eachMove(ctx, m, &days, func(found move) error {
		if _, duplicated := slices.BinarySearch(l.duplicated, found.key); found.undoes || duplicated {
			return nil
		}
		_, repairedKey := slices.BinarySearch(l.batch.Repaired, found.key)
		return l.noteChange(found, repaired || repairedKey)
	})
	if err != nil {
		return err
	}
	return l.writeChanges(ctx) // A purge may be one transaction of any size.
}

func (l *load) writeChanges(ctx context.Context) error {
	changes := l.journal.changes
	l.journal.changes = nil
	return l.insertBooks(ctx, changesTable, changes)
}

func (l *load) insertBooks(ctx context.Context, table ownTable, rows []schema.Key) error {
	err := l.insertTuples(ctx, l.session, table, rows)
	if err != nil {
		l.hasBooks.Store(false) // Somebody may have dropped it.
	}
	return err
}

// recordMerge comes after duplicates have been removed, and before the merge.
func (l *load) recordMerge(ctx context.Context) error {
	b := l.batch
	if b.Books == nil {
		return nil
	}
	if err := l.record(ctx, l.merging(), b.Books.Repairs); err != nil {
		return err
	}
	// A few keys have another cause than the rest of their batch.
	correct := func(keys []schema.Key, repaired, undoes bool) error {
		return l.eachKeyList(keys, func(list keyList) error {
			return l.eachMove(ctx, l.merging().among(list), nil, func(found move) error {
				l.journal.add(found, b.Books.Repairs, -1)
				found.undoes = found.undoes || undoes
				l.journal.add(found, repaired, 1)
				return nil
			})
		})
	}
	repaired := slices.DeleteFunc(slices.Clone(b.Repaired), func(key schema.Key) bool {
		_, duplicated := slices.BinarySearch(l.duplicated, key)
		return duplicated
	})
	if err := correct(l.duplicated, false, true); err != nil {
		return err
	}
	return correct(repaired, true, false)
}

// recordRemoval notes the rows that some keys are about to lose.
func (l *load) recordRemoval(ctx context.Context, keys []schema.Key, repaired, undoes bool) error {
	if l.batch.Books == nil {
		return nil
	}
	return l.eachKeyList(slices.Compact(slices.Sorted(slices.Values(keys))), func(list keyList) error {
		m := l.leaving().among(list)
		if undoes {
			m.undoes = "1 = 1"
		}
		return l.record(ctx, m, repaired || l.batch.Books.Repairs)
	})
}

// recordSwap notes the difference between a table that has no key and bronze.
func (l *load) recordSwap(ctx context.Context, undoes bool) error {
	if l.batch.Books == nil {
		return nil
	}
	totals := map[Movement]*move{}
	for _, m := range []moving{l.leaving(), l.entering(l.batchRows)} {
		m.undoes = "1 = 0"
		err := l.eachMove(ctx, m, nil, func(found move) error {
			if e := cmp.Or(found.old, found.now); e != nil {
				at := Movement{Day: e.Day, Labels: evidence.LabelKey(e.Labels)}
				none := &evidence.Entry{Day: e.Day, Labels: e.Labels, Sums: make([]*string, len(e.Sums))}
				was := cmp.Or(totals[at], &move{old: none, now: none})
				totals[at] = &move{old: cmp.Or(found.old, was.old), now: cmp.Or(found.now, was.now), undoes: undoes}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, total := range totals {
		if l.journal.add(*total, l.batch.Books.Repairs, 1); !undoes {
			if err := l.noteChange(*total, l.batch.Books.Repairs); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeMovements stores the journal.
func (l *load) writeMovements(ctx context.Context) error {
	l.spellMovements()
	if err := l.insertBooks(ctx, movementsTable, l.journal.movements); err != nil {
		return err
	}
	return l.writeChanges(ctx)
}

// moved tells the ledger of a load that has written or deleted rows.
func (l *load) moved() []ledger.Transition {
	if c := l.receipt.Counts; c.Inserted+c.Updated+c.Deleted == 0 {
		return nil
	}
	return []ledger.Transition{ledger.MoveRows{Basis: cmp.Or(l.batch.Books, &Books{}).Basis, Changed: l.journal.changed, Blind: l.watched == nil}}
}

// Movements calls each for those that were recorded after a close.
func (r *Replica) Movements(ctx context.Context, closeHash string, each func(Movement, evidence.Tally)) error {
	columns := fmt.Sprintf("%s, %s, CASE WHEN %s THEN 1 ELSE 0 END, %s, %s", r.col("labels"), r.col("cause"), r.col("repaired"), r.col("row_count"), r.col("sums"))
	clauses := fmt.Sprintf("%s = ? AND %s = ?", r.col("replica"), r.col("after_close"))
	return r.selectKnown(ctx, movementsTable, columns, clauses, []string{r.id, closeHash}, func(row [][]byte) error {
		sums, _ := schema.Key(row[4]).Parts()
		tally, err := evidence.Figures{Rows: string(row[3]), Sums: sums}.Tally()
		if err != nil {
			return fault.Wrap(fault.Data, fmt.Errorf("a row of _tm_movements is damaged: %w", err), "delete that row; the roll-forward then shows it as a remainder")
		}
		each(Movement{Labels: schema.Key(row[0]), Cause: Cause(row[1]), Repaired: string(row[2]) == "1"}, tally)
		return nil
	})
}

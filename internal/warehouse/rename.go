package warehouse

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Loaded is a replica with its latest receipt.
type Loaded struct {
	*Replica
	Head ledger.Receipt
}

// LoadedFrom returns the replicas whose source tables had one of the oids, the one with the latest commit first.
func (s *Store) LoadedFrom(ctx context.Context, oids map[uint32]bool) (found []Loaded, _ error) {
	replica, seq, receipts := s.col("replica"), s.col("seq"), s.name(receiptsTable.name)
	like := "%"
	if len(oids) == 1 { // This spares a table in no group the receipts of all others.
		for oid := range oids {
			like = fmt.Sprintf(`%%"relation":%d,%%`, oid)
		}
	}
	statement := fmt.Sprintf("SELECT r.%[1]s, r.%[4]s FROM %[3]s AS r JOIN (SELECT %[1]s, MAX(%[2]s) AS %[2]s FROM %[3]s GROUP BY %[1]s) AS l "+
		"ON r.%[1]s = l.%[1]s AND r.%[2]s = l.%[2]s WHERE r.%[4]s LIKE ? ORDER BY r.%[5]s DESC", replica, seq, receipts, s.col("document"), s.col("committed_at"))
	err := s.Replica("", schema.Layout{}).queryOwn(ctx, receiptsTable, statement, []string{like}, func(row [][]byte) error {
		// Another replica's damaged receipt must not stop this table. That replica's own jobs report it.
		if head, _ := decodeReceipt(row[1]); head != nil && oids[head.Ledger.Relation] {
			found = append(found, Loaded{s.Replica(string(row[0]), schema.Layout{}), *head})
		}
		return nil
	})
	return found, err
}

// Removed reports whether `remove` has retired the replica since its latest receipt.
func (l Loaded) Removed(ctx context.Context) (removed bool, _ error) {
	statement := fmt.Sprintf("SELECT 1 FROM %s WHERE %s = ? AND %s = 'remove' AND %s >= %s",
		l.name(auditTable.name), l.col("replica"), l.col("action"), l.col("recorded_at"), l.instantSQL(l.Head.CommittedAt))
	err := l.queryOwn(ctx, auditTable, statement, []string{l.id}, func([][]byte) error {
		removed = true
		return nil
	})
	return removed, err
}

// MoveTo gives a replica's tables and records to a name that has none. The receipts move last, so after a crash they
// still say what is to be moved, and the call can be repeated.
func (r *Replica) MoveTo(ctx context.Context, to *Replica) error {
	if r.id == to.id {
		return nil
	}
	var statements []string
	moved := []ownTable{keysTable, receiptsTable}
	err := r.Use(ctx, func(session Session) (err error) {
		for _, table := range []ownTable{movementsTable, changesTable} {
			fields, err := session.Fields(ctx, r.name(table.name))
			if err != nil {
				return err
			}
			if len(fields) > 0 {
				moved = append(moved, table)
			}
		}
		statements, err = r.renames(ctx, session, to)
		return err
	})
	if err != nil {
		return err
	}
	return r.Use(ctx, func(session Session) error {
		if err := execAll(ctx, session, statements...); err != nil {
			return err
		}
		return transact(ctx, session, func() error { return r.moveRecords(ctx, session, to, moved) })
	})
}

// renames lists the statements that are still to run. The fence goes first, so that no job commits under the old name.
func (r *Replica) renames(ctx context.Context, session Session, to *Replica) (statements []string, _ error) {
	taken := func(name Name) error {
		return fault.New(fault.Usage, fmt.Sprintf("%s cannot be renamed, because the name %s is taken in the target. Nothing was changed", r.table, name),
			fmt.Sprintf("give the table an entry with another name in `as`; %q keeps the replica where it is", r.id))
	}
	var there Survey
	if err := to.readHead(ctx, session, &there); err != nil {
		return nil, err
	}
	if there.Head != nil {
		return nil, taken(to.table)
	}
	for _, table := range []struct {
		from, to Name
		// ours is a column that tells it from somebody's table of that name.
		ours string
	}{
		{r.fence, to.fence, "epoch"}, {r.bronzeTable, to.bronzeTable, schema.KeyHashColumn},
		{r.history, to.history, validToColumn}, {r.table, to.table, schema.KeyHashColumn},
	} {
		fields, err := session.Fields(ctx, table.from)
		if err != nil {
			return nil, err
		}
		if _, ours := r.Field(fields, table.ours); !ours {
			continue
		}
		if fields, err = session.Fields(ctx, table.to); err != nil {
			return nil, err
		}
		if len(fields) > 0 {
			return nil, taken(table.to)
		}
		statements = append(statements, r.dialect.Rename(table.from, table.to))
	}
	return statements, nil
}

// moveRecords copies evidence and signatures, whose rows are only ever added. The audit stays under the name of its time.
func (r *Replica) moveRecords(ctx context.Context, session Session, to *Replica, moved []ownTable) error {
	replica := r.col("replica")
	for _, copied := range []struct {
		ownTable
		unique string
	}{{closesTable, "evidence_hash"}, {signoffsTable, "document"}} {
		rest := r.names(copied.fields[2:])
		_, err := session.Exec(ctx, fmt.Sprintf("INSERT INTO %[1]s (%[2]s, %[3]s, %[4]s) SELECT %[2]s, ?, %[4]s FROM %[1]s WHERE %[3]s = ? AND %[5]s NOT IN (SELECT %[5]s FROM %[1]s WHERE %[3]s = ?)",
			r.name(copied.name), r.col("format_version"), replica, QuoteAll("", rest), r.col(copied.unique)), to.id, r.id, to.id)
		if err != nil {
			return err
		}
	}
	// A mark under one name must not clear the keys of the other.
	if err := execAll(ctx, session, r.purgeStatement()); err != nil {
		return err
	}
	for _, table := range moved {
		if _, err := session.Exec(ctx, fmt.Sprintf("UPDATE %[1]s SET %[2]s = ? WHERE %[2]s = ?", r.name(table.name), replica), to.id, r.id); err != nil {
			return err
		}
	}
	return nil
}

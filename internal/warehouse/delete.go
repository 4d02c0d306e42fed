package warehouse

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/words"
)

func (l *load) remove(ctx context.Context) error {
	if err := l.removeKeys(ctx, l.batch.Delete, l.batch.DeletesAreDrift); err != nil || l.batch.MoreDeletes == nil {
		return err
	}
	return l.batch.MoreDeletes(func(keys []schema.Key, repaired bool) error { return l.removeKeys(ctx, keys, repaired) })
}

// removeKeys deletes rows as the table's settings say, and keeps their keys in the audit table.
func (l *load) removeKeys(ctx context.Context, keys []schema.Key, repaired bool) error {
	if err := l.recordRemoval(ctx, keys, repaired, false); err != nil {
		return err
	}
	if err := l.recordDeletes(ctx, keys); err != nil {
		return err
	}
	err := l.eachKeyList(keys, func(list keyList) error {
		// A join, because Snowflake may refuse an EXISTS that is correlated by more than plain equality.
		audit := fmt.Sprintf("INSERT INTO %s (%s) SELECT %d, ?, %s, ?, 'delete', NULL, NULL, NULL, d.t FROM (SELECT DISTINCT k.t FROM %s AS r, %s WHERE %s AND %s) AS d",
			l.name(auditTable.name), QuoteAll("", l.names(auditTable.fields)), ledger.Format, l.instantSQL(l.started),
			l.table, list.from, list.on("r"), l.live())
		if _, err := l.session.Exec(ctx, audit, l.id, l.batch.Job, list.arg); err != nil || !l.batch.Soft {
			return err
		}
		n, err := l.session.Exec(ctx, fmt.Sprintf("UPDATE %s AS r SET %s%s FROM %s WHERE %s AND %s",
			l.table, l.softDeletes(), l.toolDeletes(), list.from, list.on("r"), l.live()), list.arg)
		l.receipt.Counts.Deleted += n
		return err
	})
	if err != nil || l.batch.Soft {
		return err
	}
	n, err := l.deleteKeys(ctx, keys)
	l.receipt.Counts.Deleted += n
	l.grown -= n
	return err
}

// softDeletes is the SET list that soft-deletes a row.
func (l *load) softDeletes() string {
	return fmt.Sprintf("%s = %s, %s = %s, %s = %s", l.col(schema.DeletedAtColumn), l.instantSQL(l.started),
		l.col(schema.LoadedAtColumn), l.instantSQL(l.now), l.col(schema.BatchColumn), l.batchSQL())
}

// removeFlagged adds no keys to the audit table or the history, and nothing to the count of deletes: the
// soft deletes did that.
func (l *load) removeFlagged(ctx context.Context) error {
	if !l.batch.RemoveFlagged || l.batch.Created {
		return nil
	}
	n, err := l.session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s IS NOT NULL", l.table, l.col(schema.DeletedAtColumn)))
	if err != nil || n == 0 {
		return err
	}
	l.grown -= n
	return l.insertEntry(ctx, l.session, Entry{
		At: l.started, Job: l.batch.Job, Action: "hard_deletes",
		Detail: "deletes.mode is hard: removed " + words.Rows(n) + " that soft deletes had flagged",
	})
}

// deleteKeys takes rows out of the replica, whatever the table's settings.
func (l *load) deleteKeys(ctx context.Context, keys []schema.Key) (deleted int64, err error) {
	err = l.eachKeyList(keys, func(list keyList) error {
		n, err := l.session.Exec(ctx, fmt.Sprintf("DELETE FROM %s AS r USING %s WHERE %s", l.table, list.from, list.on("r")), list.arg)
		deleted += n
		return err
	})
	return deleted, err
}

// removeAbsent deletes the rows that bronze lacks. Bronze holds one whole snapshot of the source,
// which is the evidence that they are gone.
func (l *load) removeAbsent(ctx context.Context) error {
	absent := fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS b WHERE %s)", l.batchRows, l.sameKey("r", "b"))
	from := fmt.Sprintf("FROM %s AS r WHERE %s", l.table, l.live())
	gone, err := queryInt(ctx, l.session, "SELECT COUNT(*) "+from+" AND "+absent)
	if err != nil || gone == 0 {
		return err
	}
	live, err := queryInt(ctx, l.session, "SELECT COUNT(*) "+from)
	if err != nil {
		return err
	}
	if err := l.batch.Guard(gone, live); err != nil {
		return err
	}
	keys := make([]schema.Key, 0, gone)
	statement := fmt.Sprintf("SELECT DISTINCT %s %s AND %s", l.texts(l.layout.KeyColumns()), from, absent)
	err = l.session.Query(ctx, statement, nil, func(row [][]byte) error {
		keys = append(keys, l.keyOf(row))
		return nil
	})
	if err != nil {
		return err
	}
	return l.removeKeys(ctx, keys, false)
}

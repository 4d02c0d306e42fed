package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// current selects the rows of alias h that no later version has replaced.
func (r *Replica) current() string { return "h." + r.col(validToColumn) + " IS NULL" }

// addVersions is the start of an INSERT that copies an alias's rows into the history.
func (r *Replica) addVersions(alias, batchSQL string, seen time.Time, deleted string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s, %s, %s, NULL, %s", r.history, QuoteAll("", r.names(r.historyFields())),
		QuoteAll(alias+".", r.names(r.versionFields())), batchSQL, r.instantSQL(seen), deleted)
}

// recordVersions ends each current version that bronze changes, and starts the new one.
func (l *load) recordVersions(ctx context.Context) error {
	seen := l.batch.History
	if seen.IsZero() {
		return nil
	}
	hash := l.col(schema.HashColumn)
	return execAll(ctx, l.session,
		fmt.Sprintf("UPDATE %s AS h SET %s = %s FROM %s AS b WHERE %s AND %s AND (h.%s IS DISTINCT FROM b.%s OR h.%s)",
			l.history, l.col(validToColumn), l.instantSQL(seen), l.batchRows, l.on("h"), l.current(), hash, hash, l.col(deletedColumn)),
		fmt.Sprintf("%s FROM %s AS b WHERE NOT EXISTS (SELECT 1 FROM %s AS h WHERE %s AND %s)",
			l.addVersions("b", l.batchSQL(), seen, "FALSE"), l.batchRows, l.history, l.on("h"), l.current()))
}

// recordDeletes follows each key's current version with one that marks it deleted.
func (l *load) recordDeletes(ctx context.Context, keys []schema.Key) error {
	seen := l.batch.History
	if seen.IsZero() {
		return nil
	}
	return l.eachKeyList(keys, func(list keyList) error {
		standing := fmt.Sprintf("%s AND %s AND NOT h.%s", list.on("h"), l.current(), l.col(deletedColumn))
		for _, statement := range []string{
			fmt.Sprintf("%s FROM %s AS h, %s WHERE %s", l.addVersions("h", l.batchSQL(), seen, "TRUE"), l.history, list.from, standing),
			fmt.Sprintf("UPDATE %s AS h SET %s = %s FROM %s WHERE %s", l.history, l.col(validToColumn), l.instantSQL(seen), list.from, standing),
		} {
			if _, err := l.session.Exec(ctx, statement, list.arg); err != nil {
				return err
			}
		}
		return nil
	})
}

// StartHistory makes the history agree with the replica, for a table that has just become historical.
// It may be run again. The fence's lock keeps two attempts from each adding every row.
func (r *Replica) StartHistory(ctx context.Context, epoch int64, seen time.Time) error {
	release, err := r.takeTurn(ctx, r.id)
	if err != nil {
		return err
	}
	defer release()
	hash := r.col(schema.HashColumn)
	end := fmt.Sprintf("UPDATE %s AS h SET %s = %s WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS r WHERE %s AND r.%s = h.%s AND %s)",
		r.history, r.col(validToColumn), r.instantSQL(seen), r.current(), r.table, r.sameKey("r", "h"), hash, hash, r.live())
	add := fmt.Sprintf("%s FROM %s AS r WHERE %s AND r.%s IS NOT NULL AND NOT EXISTS (SELECT 1 FROM %s AS h WHERE %s AND %s)",
		r.addVersions("r", "r."+r.col(schema.BatchColumn), seen, "FALSE"), r.table, r.live(), hash, r.history, r.sameKey("r", "h"), r.current())
	return r.Use(ctx, func(session Session) error {
		return transact(ctx, session, func() error {
			if err := r.checkEpoch(ctx, session, epoch); err != nil {
				return err
			}
			return execAll(ctx, session, end, add)
		})
	})
}

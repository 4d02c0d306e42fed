package warehouse

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// A load only adds rows to _tm_keys. On Snowflake a DELETE would lock that table, for all replicas, until the commit.
//
// A list is its rows in the order of ABS(place). A row with a negative place is a mark, which removes the earlier rows
// that have its key, or all earlier rows if it has no key. A purge deletes the latter after the commit.

// ListChange edits a stored list of keys: the bounds of a job's chunks, or rows that wait to be
// deleted. The lists are in the target because keys must not pass through Temporal.
type ListChange struct {
	List string
	// Clear empties the list first.
	Clear bool
	// ClearAll only empties every list whose name starts with List.
	ClearAll  bool
	Add, Drop []schema.Key
}

func (l *load) changeLists(ctx context.Context) error {
	for _, change := range l.batch.Lists {
		if err := l.changeListOf(ctx, l.Replica, change); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) changeListOf(ctx context.Context, r *Replica, change ListChange) error {
	cleared, err := r.changeList(ctx, l.session, change)
	l.cleared = l.cleared || cleared
	return err
}

// ChangeList edits a list outside a load.
func (r *Replica) ChangeList(ctx context.Context, change ListChange) error {
	var cleared bool
	err := r.Use(ctx, func(session Session) (err error) {
		cleared, err = r.changeList(ctx, session, change)
		return err
	})
	if err == nil && cleared {
		r.purge(ctx)
	}
	return err
}

// changeList reports whether it has cleared a list that had rows.
func (r *Replica) changeList(ctx context.Context, session Session, change ListChange) (cleared bool, err error) {
	table := r.name(keysTable.name)
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %d", table, QuoteAll("", r.names(keysTable.fields)), ledger.Format)
	next := fmt.Sprintf("MAX(ABS(%s)) + 1", r.col("place"))
	if change.Clear || change.ClearAll {
		last := change.List
		if change.ClearAll {
			last += "~"
		}
		marks, err := session.Exec(ctx, fmt.Sprintf("%[1]s, %[2]s, %[3]s, -(%[4]s), NULL FROM %[5]s WHERE %[2]s = ? AND %[3]s BETWEEN ? AND ? GROUP BY %[2]s, %[3]s",
			insert, r.col("replica"), r.col("list_id"), next, table), r.id, change.List, last)
		if cleared = marks > 0; err != nil {
			return false, err
		}
	}
	write := func(keys []schema.Key, place string) error {
		return r.eachKeyList(keys, func(list keyList) error {
			_, err := session.Exec(ctx, fmt.Sprintf("%s, ?, ?, %s, k.t FROM %s CROSS JOIN (SELECT COALESCE(%s, 0) AS n FROM %s WHERE %s) AS free",
				insert, place, list.from, next, table, r.inList()), r.id, change.List, list.arg, r.id, change.List)
			return err
		})
	}
	if err := write(change.Drop, "-(free.n + 1)"); err != nil {
		return false, err
	}
	return cleared, write(change.Add, "free.n + k.n")
}

// purgeStatement deletes the rows of every cleared list up to its last mark, which changes no list.
func (s *Store) purgeStatement() string {
	return fmt.Sprintf("DELETE FROM %[1]s AS k USING (SELECT %[2]s, %[3]s, MAX(ABS(%[4]s)) AS n FROM %[1]s WHERE %[5]s IS NULL GROUP BY %[2]s, %[3]s) AS m "+
		"WHERE k.%[2]s = m.%[2]s AND k.%[3]s = m.%[3]s AND ABS(k.%[4]s) <= m.n",
		s.name(keysTable.name), s.col("replica"), s.col("list_id"), s.col("place"), s.col("row_key"))
}

func (r *Replica) inList() string { return r.col("replica") + " = ? AND " + r.col("list_id") + " = ?" }

// sinceCleared is the FROM and WHERE clauses for a list's rows since it was last cleared.
func (r *Replica) sinceCleared(list string) (from string, args []string) {
	return fmt.Sprintf("FROM %[1]s WHERE %[2]s AND ABS(%[3]s) > (SELECT COALESCE(MAX(ABS(%[3]s)), -1) FROM %[1]s WHERE %[2]s AND %[4]s IS NULL)",
		r.name(keysTable.name), r.inList(), r.col("place"), r.col("row_key")), []string{r.id, list, r.id, list}
}

// listed selects a list's distinct keys: those that were added later than they were dropped.
func (r *Replica) listed(list string) (query string, args []string) {
	from, args := r.sinceCleared(list)
	return fmt.Sprintf("SELECT %[1]s %[2]s GROUP BY %[1]s HAVING MAX(%[3]s) + MIN(%[3]s) >= 0", r.col("row_key"), from, r.col("place")), args
}

// List returns the first distinct keys of a list, in the order in which one change added them.
func (r *Replica) List(ctx context.Context, list string, limit int) (keys []schema.Key, err error) {
	listed, args := r.listed(list)
	err = r.query(ctx, fmt.Sprintf("%s ORDER BY MIN(ABS(%s)) LIMIT %d", listed, r.col("place"), limit), args, func(row [][]byte) error {
		keys = append(keys, schema.Key(row[0]))
		return nil
	})
	return keys, err
}

// RangeAt returns one of the ranges into which a list of bounds divides the keys, and the list's length.
// No bound is ever dropped.
func (r *Replica) RangeAt(ctx context.Context, list string, i int) (within schema.Range, bounds int, err error) {
	from, args := r.sinceCleared(list)
	statement := fmt.Sprintf("SELECT COUNT(*), MAX(CASE WHEN b.n = %d THEN b.t END), MAX(CASE WHEN b.n = %d THEN b.t END) "+
		"FROM (SELECT MAX(%s) AS t, ROW_NUMBER() OVER (ORDER BY %s) AS n %s GROUP BY %[4]s) AS b", i, i+1, r.col("row_key"), r.col("place"), from)
	err = r.query(ctx, statement, args, func(row [][]byte) error {
		n, err := parseInt(row[0])
		within, bounds = schema.Range{From: schema.Key(row[1]), To: schema.Key(row[2])}, int(n)
		return err
	})
	return within, bounds, err
}

// Exposure counts the distinct keys in a list, and the replica's live rows.
func (r *Replica) Exposure(ctx context.Context, list string) (listed, live int64, err error) {
	keys, args := r.listed(list)
	statement := fmt.Sprintf("SELECT (SELECT COUNT(*) FROM (%s) AS k), (SELECT COUNT(*) FROM %s AS r WHERE %s)", keys, r.table, r.live())
	err = r.query(ctx, statement, args, func(row [][]byte) (err error) {
		if listed, err = parseInt(row[0]); err == nil {
			live, err = parseInt(row[1])
		}
		return err
	})
	return listed, live, err
}

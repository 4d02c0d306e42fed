package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// keyListBytes keeps a statement with its parameters under the 1 MB that Snowflake advises.
const keyListBytes = 900_000

// keyList is some keys as a table, alias k, that a statement can join. It takes one parameter.
type keyList struct {
	from, arg string
	on        func(alias string) string
}

// eachKeyList calls use for each statement's worth of keys.
func (r *Replica) eachKeyList(keys []schema.Key, use func(keyList) error) error {
	for start := 0; start < len(keys); {
		var arg strings.Builder
		hasNull, separator := false, "["
		for ; start < len(keys) && arg.Len() < keyListBytes; start++ {
			text, err := json.Marshal(keys[start])
			if err != nil {
				return fmt.Errorf("encode a key: %w", err)
			}
			fmt.Fprintf(&arg, `%s{"n":%d,"t":%s,"k":%s}`, separator, start, text, keys[start])
			separator = ","
			hasNull = hasNull || strings.Contains(string(keys[start]), "null")
		}
		if err := use(r.keyList(arg.String()+"]", hasNull)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) keyList(arg string, mayHoldNull bool) keyList {
	columns := r.layout.KeyColumns()
	equals := "="
	if mayHoldNull {
		equals = "IS NOT DISTINCT FROM"
	}
	return keyList{
		from: "(" + r.dialect.KeyRows(len(columns)) + ") AS k",
		arg:  arg,
		on: func(alias string) string {
			terms := make([]string, len(columns))
			for i, column := range columns {
				terms[i] = fmt.Sprintf("%s.%s %s %s", alias, r.col(column.Name), equals, r.dialect.Parse(fmt.Sprintf("k.k%d", i), column.Type))
			}
			return strings.Join(terms, " AND ")
		},
	}
}

// keyOf makes a Key of the first cells of a row, which hold the key's columns as text.
func (r *Replica) keyOf(row [][]byte) schema.Key {
	return schema.NewKey(canonical(nil, r.layout.KeyColumns(), row))
}

// canonical respells a row's first cells, reusing the buffers in into.
func canonical(into [][]byte, columns []schema.Column, row [][]byte) [][]byte {
	if into == nil {
		into = make([][]byte, len(columns))
	}
	for i, column := range columns {
		switch {
		case row[i] == nil:
			into[i] = nil
		case into[i] == nil:
			into[i] = mapping.Canonical([]byte{}, column.Type, row[i])
		default:
			into[i] = mapping.Canonical(into[i][:0], column.Type, row[i])
		}
	}
	return into
}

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
		if err := l.changeList(ctx, l.session, change); err != nil {
			return err
		}
	}
	return nil
}

// ChangeList edits a list outside a load.
func (r *Replica) ChangeList(ctx context.Context, change ListChange) error {
	return r.Use(ctx, func(session Session) error { return r.changeList(ctx, session, change) })
}

func (r *Replica) changeList(ctx context.Context, session Session, change ListChange) error {
	table := r.name(keysTable.name)
	remove := fmt.Sprintf("DELETE FROM %s WHERE %s", table, r.inList())
	if change.ClearAll {
		_, err := session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s = ? AND %s BETWEEN ? AND ?", table, r.col("replica"), r.col("list_id")), r.id, change.List, change.List+"~")
		return err
	}
	if change.Clear {
		if _, err := session.Exec(ctx, remove, r.id, change.List); err != nil {
			return err
		}
	}
	err := r.eachKeyList(change.Drop, func(list keyList) error {
		_, err := session.Exec(ctx, fmt.Sprintf("%s AND %s IN (SELECT k.t FROM %s)", remove, r.col("row_key"), list.from), r.id, change.List, list.arg)
		return err
	})
	if err != nil {
		return err
	}
	return r.eachKeyList(change.Add, func(list keyList) error {
		_, err := session.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %d, ?, ?, k.n, k.t FROM %s",
			table, QuoteAll("", r.names(keysTable.fields)), ledger.Format, list.from), r.id, change.List, list.arg)
		return err
	})
}

func (r *Replica) inList() string { return r.col("replica") + " = ? AND " + r.col("list_id") + " = ?" }

// List returns the first distinct keys of a list, in the order in which one change added them.
func (r *Replica) List(ctx context.Context, list string, limit int) (keys []schema.Key, err error) {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY %s ORDER BY MIN(%s) LIMIT %d",
		r.col("row_key"), r.name(keysTable.name), r.inList(), r.col("row_key"), r.col("place"), limit)
	err = r.query(ctx, statement, []string{r.id, list}, func(row [][]byte) error {
		keys = append(keys, schema.Key(row[0]))
		return nil
	})
	return keys, err
}

// RangeAt returns one of the ranges into which a list of bounds divides the keys, and the list's length.
func (r *Replica) RangeAt(ctx context.Context, list string, i int) (within schema.Range, bounds int, err error) {
	at := func(place int) string {
		return fmt.Sprintf("MAX(CASE WHEN %s = %d THEN %s END)", r.col("place"), place, r.col("row_key"))
	}
	statement := fmt.Sprintf("SELECT COUNT(DISTINCT %s), %s, %s FROM %s WHERE %s", r.col("place"), at(i-1), at(i), r.name(keysTable.name), r.inList())
	err = r.query(ctx, statement, []string{r.id, list}, func(row [][]byte) error {
		n, err := parseInt(row[0])
		within, bounds = schema.Range{From: schema.Key(row[1]), To: schema.Key(row[2])}, int(n)
		return err
	})
	return within, bounds, err
}

// Exposure counts the distinct keys in a list, and the replica's live rows.
func (r *Replica) Exposure(ctx context.Context, list string) (listed, live int64, err error) {
	statement := fmt.Sprintf("SELECT (SELECT COUNT(DISTINCT %s) FROM %s WHERE %s), (SELECT COUNT(*) FROM %s AS r WHERE %s)",
		r.col("row_key"), r.name(keysTable.name), r.inList(), r.table, r.live())
	err = r.query(ctx, statement, []string{r.id, list}, func(row [][]byte) (err error) {
		if listed, err = parseInt(row[0]); err == nil {
			live, err = parseInt(row[1])
		}
		return err
	})
	return listed, live, err
}

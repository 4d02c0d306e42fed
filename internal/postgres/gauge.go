package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// cursorIndexes lists the indexes whose entries bound a range of the cursor. BRIN counts pages and not
// rows, and a table's heirs have indexes of their own.
const cursorIndexes = `
	SELECT ARRAY(
	  SELECT x.relname::text FROM pg_index i
	  JOIN pg_class t ON t.oid = i.indrelid AND NOT t.relhassubclass
	  JOIN pg_class x ON x.oid = i.indexrelid
	  JOIN pg_am m ON m.oid = x.relam AND m.amname = 'btree'
	  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0] AND a.attname = $2
	  WHERE i.indrelid = $1 AND i.indisvalid AND i.indpred IS NULL)`

func (s *Snapshot) indexesOfCursor(ctx context.Context) (indexes []string, err error) {
	if len(s.cursors) == 1 {
		err = s.conn.QueryRow(ctx, cursorIndexes, s.OID, s.Table.Cursor).Scan(&indexes)
	}
	return indexes, err
}

// FewKeysInWindow returns all keys of a range of the cursor, if its index shows that they are fewer than limit. It
// reads no more rows than that, and so does not try under a filter, which may pass over any number.
func (s *Snapshot) FewKeysInWindow(ctx context.Context, f Filter, limit int) (keys []schema.Key, all bool, _ error) {
	indexes, err := s.indexesOfCursor(ctx)
	if err != nil || len(indexes) == 0 || s.Filtered || s.Table.Where != "" || s.Table.Deletes.When != "" {
		return nil, false, err
	}
	layout := s.Layout.KeyOnly()
	query := fmt.Sprintf("SELECT %s%s ORDER BY %s.%s LIMIT %d", selects(layout.Columns), s.from(f), s.name(), ident(s.Table.Cursor), limit)
	err = s.copyWith(ctx, overrides{"enable_sort": "off"}, s.keyStream(layout, func(key schema.Key) { keys = append(keys, key) }), query)
	return keys, len(keys) < limit, err
}

// planNode is a step of a plan that has run.
type planNode struct {
	Type  string     `json:"Node Type"`
	Index string     `json:"Index Name"`
	Rows  float64    `json:"Actual Rows"`
	Role  string     `json:"Parent Relationship"`
	Plans []planNode `json:"Plans"`
}

// Gauge returns no less than the rows in a range of the cursor, and zero if there are none, where an
// index can tell. Count costs as much as reading them, since it fetches each row that has just changed to
// see whether it is visible. A bitmap scan collects all its index entries, dead ones too, before it
// fetches its first row, and EXPLAIN tells how many.
func (s *Snapshot) Gauge(ctx context.Context, f Filter) (atMost int64, known bool, err error) {
	indexes, err := s.indexesOfCursor(ctx)
	if err != nil || len(indexes) == 0 {
		return 0, false, err
	}
	_, err = s.conn.Exec(ctx, "SAVEPOINT gauge; SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL max_parallel_workers_per_gather = 0")
	if err != nil {
		return 0, false, err
	}
	var explained [1]struct {
		Plan planNode `json:"Plan"`
	}
	query := "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) SELECT" + s.from(f) + " LIMIT 1"
	if err := s.conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&explained); err != nil {
		return 0, false, err
	}
	if _, err := s.conn.Exec(ctx, "ROLLBACK TO gauge"); err != nil {
		return 0, false, err
	}
	node := explained[0].Plan
	if node.Rows == 0 {
		return 0, true, nil
	}
	for _, next := range []string{"Bitmap Heap Scan", "Bitmap Index Scan"} {
		node.Plans = slices.DeleteFunc(node.Plans, func(n planNode) bool { return n.Role == "InitPlan" })
		if len(node.Plans) != 1 || node.Plans[0].Type != next {
			return 0, false, nil
		}
		node = node.Plans[0]
	}
	return int64(node.Rows), slices.Contains(indexes, node.Index), nil
}

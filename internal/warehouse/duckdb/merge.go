package duckdb

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Merge deletes and inserts, which DuckDB does faster than it updates every column. Only a replica
// with columns that must survive is updated in place.
func (s *session) Merge(ctx context.Context, m warehouse.Merge) (inserted, updated int64, err error) {
	changed := m.On
	if m.Changed != "" {
		changed += " AND (" + m.Changed + ")"
	}
	using := m.From
	if m.Compared != nil {
		// A DELETE would read every column of a view.
		using = fmt.Sprintf("(SELECT %s FROM %s AS b)", warehouse.QuoteAll("", m.Compared), m.From)
	}
	overwrite := fmt.Sprintf("DELETE FROM %s AS r USING %s AS b WHERE %s", m.Replica, using, changed)
	if m.Partial {
		overwrite = fmt.Sprintf("UPDATE %s AS r SET %s FROM %s AS b WHERE %s", m.Replica, m.Updates(), m.From, changed)
	}
	if updated, err = s.Exec(ctx, overwrite); err != nil {
		return 0, 0, err
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s AS b", m.Replica, warehouse.QuoteAll("", m.Columns), warehouse.QuoteAll("b.", m.Columns), m.From)
	// Otherwise every row that the join could find has just been deleted.
	if m.Partial || m.Changed != "" {
		// Joined directly, all the replica's keys would go into a hash table.
		insert += fmt.Sprintf(" ANTI JOIN (SELECT r.* FROM %s AS r SEMI JOIN %s AS b ON %s) AS r ON %[3]s", m.Replica, using, m.On)
	}
	// An insert has at most one thread for each row group of the batch, and most batches have one.
	if m.OnIdleCore != nil {
		m.OnIdleCore()
	}
	if isFasterOnOneThread(m) {
		inserted, err = s.insertOnOneThread(ctx, insert)
	} else {
		inserted, err = s.Exec(ctx, insert)
	}
	if !m.Partial {
		inserted -= updated
	}
	return inserted, updated, err
}

const (
	// mostReturnedBytes bounds the rows that DuckDB keeps for a RETURNING clause.
	mostReturnedBytes = 16 << 20
	// mostStoredPerRow keeps the scan of the replica's keys, which may get only one thread too, well below the gain.
	mostStoredPerRow = 100
)

// isFasterOnOneThread reports whether a parallel insert would copy the rows twice, as it does with less than a row group.
func isFasterOnOneThread(m warehouse.Merge) bool {
	return m.Size.Rows < rowGroupRows && m.Size.Bytes <= mostReturnedBytes && m.Stored <= mostStoredPerRow*m.Size.Rows
}

// insertOnOneThread uses RETURNING, because the setting for threads is shared by all sessions.
func (s *session) insertOnOneThread(ctx context.Context, insert string) (rows int64, err error) {
	err = s.Query(ctx, insert+" RETURNING NULL", nil, func([][]byte) error {
		rows++
		return nil
	})
	return rows, err
}

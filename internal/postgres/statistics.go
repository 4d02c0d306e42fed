package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// shortAndVaried relies on n_distinct, which is minus a share of the rows if the number of values grows with the table.
const shortAndVaried = `SELECT attname::text FROM pg_stats WHERE schemaname = $1 AND tablename = $2
	GROUP BY attname HAVING max(n_distinct) <= -0.5 AND max(avg_width) <= 32`

// ShortVariedTexts returns the replica's names of the text columns whose values are short and mostly differ, as far as
// the source's statistics tell.
func (s *Snapshot) ShortVariedTexts(ctx context.Context) (columns []string, _ error) {
	var readable bool
	if err := s.conn.QueryRow(ctx, "SELECT has_table_privilege('pg_catalog.pg_stats', 'SELECT')").Scan(&readable); err != nil || !readable {
		return nil, err
	}
	rows, _ := s.conn.Query(ctx, shortAndVaried, s.Table.Schema, s.Table.Name)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, column := range s.Layout.Columns {
		if column.Type.Kind == schema.Text && column.Mask == "" && slices.Contains(found, column.Source) {
			columns = append(columns, column.Name)
		}
	}
	return columns, err
}

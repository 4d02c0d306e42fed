package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Totals calls each with the cells that schema.Totals describes, as the source adds them up.
func (s *Snapshot) Totals(ctx context.Context, f Filter, t schema.Totals, each func(cells [][]byte) error) error {
	return s.copyOut(ctx, batch.NewRows(2+len(t.By)+len(t.Sum), each), s.TotalsSQL(f, t))
}

// TotalsSQL is the query of Totals.
func (r *Relation) TotalsSQL(f Filter, t schema.Totals) string {
	cells := []string{"'0'::text"}
	if t.From != "" {
		cells[0] = fmt.Sprintf("CASE WHEN %[1]s >= %[2]s AND %[1]s < %[3]s THEN '1' ELSE '0' END",
			ident(t.Period.Source), typed(t.From, t.Period), typed(t.To, t.Period))
	}
	groups := []string{"1"}
	for _, column := range t.By {
		cells = append(cells, "("+column.SelectText+`) COLLATE "C"`)
		groups = append(groups, fmt.Sprint(len(cells)))
	}
	cells = append(cells, "count(*)::text")
	for _, column := range t.Sum {
		cells = append(cells, "sum(("+column.SelectValue+")::numeric)::text")
	}
	return "SELECT " + strings.Join(cells, ", ") + r.from(f) + " GROUP BY " + strings.Join(groups, ", ")
}

// CountDistinct counts the different values of some columns, in the first rows.
func (s *Snapshot) CountDistinct(ctx context.Context, f Filter, columns []schema.Column, limit int) (n int, err error) {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = fmt.Sprintf(`(%s) COLLATE "C" AS c%d`, column.SelectText, i)
	}
	query := fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT * FROM (SELECT %s%s LIMIT %d) AS first) AS found", strings.Join(list, ", "), s.from(f), limit)
	err = s.conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&n)
	return n, err
}

// Bridge returns four lines, each of a row count and of the columns' sums as text: of all rows; of those that the
// filter leaves out; what rounding adds to the rest; and their amounts that do not fit. NaN and infinity count as nothing.
func (s *Snapshot) Bridge(ctx context.Context, f Filter, columns []schema.Column) (lines [][]string, query string, err error) {
	inner, outer := []string{"(" + strings.TrimPrefix(s.where(f), " WHERE ") + ") IS TRUE AS kept"}, [4][]string{{"count(*)"}, {"count(*) FILTER (WHERE NOT kept)"}, {"0"}, {"0"}}
	for i, column := range columns {
		inner = append(inner, fmt.Sprintf("%s AS own%d, (%s)::numeric AS held%[2]d", mapping.FiniteNumeric(ident(column.Source), column), i, column.SelectText))
		for line, sum := range []string{"sum(own%d)", "sum(own%d) FILTER (WHERE NOT kept)", "sum(held%d - own%[1]d) FILTER (WHERE kept)", "sum(own%d) FILTER (WHERE kept AND held%[1]d IS NULL)"} {
			outer[line] = append(outer[line], fmt.Sprintf(sum, i))
		}
	}
	query = fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s) AS amounts", strings.Join(slices.Concat(outer[:]...), ", "), strings.Join(inner, ", "), s.name())
	cells, err := lastRow(ctx, s.conn, query)
	return slices.Collect(slices.Chunk(cells, 1+len(columns))), query, err
}

// Name spells which transactions the snapshot sees.
func (s *Snapshot) Name(ctx context.Context) (name string, err error) {
	err = s.conn.QueryRow(ctx, "SELECT txid_current_snapshot()::text").Scan(&name)
	return name, err
}

// AsReplicated is a subquery of the selected rows as the replica holds them: with its names and its rounding, and
// without masked columns. A name is in lower case, so that SQL without quotes means the same on both sides.
func (r *Relation) AsReplicated(f Filter) string {
	var columns []string
	for _, column := range r.Layout.Columns {
		if column.Mask == "" {
			columns = append(columns, mapping.AsReplicated(ident(column.Source), column)+" AS "+ident(strings.ToLower(column.Name)))
		}
	}
	return "(SELECT " + strings.Join(columns, ", ") + r.from(f) + ")"
}

// Number runs a user's query as a subquery, in a read-only transaction. It returns "" for NULL.
func (s *Source) Number(ctx context.Context, query string, scale int, rowSecurity bool) (number string, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		if rowSecurity {
			if _, err := conn.Exec(ctx, "SET LOCAL row_security = on"); err != nil {
				return err
			}
		}
		// The extended protocol admits one statement only.
		result := conn.PgConn().ExecParams(ctx, fmt.Sprintf("SELECT round((%s\n)::numeric, %d)", query, scale), nil, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		if number = string(result.Rows[0][0]); s.cut == nil {
			return nil
		}
		_, err := checkLocks(ctx, conn, "a member", s.cut.locked, []uint32{})
		return err
	})
	return number, err
}

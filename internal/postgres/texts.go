package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// mostSelected is how many expressions PostgreSQL allows in a SELECT.
const mostSelected = 1664

// CanReadWithTexts reports whether the relation has few enough columns for ReadWithTexts.
func (r *Relation) CanReadWithTexts() bool { return 2*len(r.Layout.Columns) <= mostSelected }

// ReadWithTexts gives in one scan the cells that CopyRows and CopyTexts would. They are valid only during the call.
// It is no COPY, which has one format for all columns: sending a value as text costs half of casting it to text.
func (s *Snapshot) ReadWithTexts(ctx context.Context, f Filter, each func(row, texts [][]byte) error) error {
	columns := s.Layout.Columns
	list, formats, places := []string{selects(columns)}, make([]int16, len(columns)), make([]int, len(columns))
	for i, column := range columns {
		if formats[i], places[i] = pgx.BinaryFormatCode, i; !arrivesAsText(column) {
			places[i] = len(formats)
			list, formats = append(list, column.SelectValue), append(formats, pgx.TextFormatCode)
		}
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	result := s.conn.PgConn().ExecParams(reading, "SELECT "+strings.Join(list, ", ")+s.from(f), nil, nil, nil, formats)
	pace, texts := pacer{ctx: ctx, interrupted: s.interrupted, limiter: s.limiter}, make([][]byte, len(columns))
	for result.NextRow() {
		cells := result.Values()
		for i, place := range places {
			texts[i] = cells[place]
		}
		err := each(cells[:len(columns)], texts)
		if err == nil && s.limiter != nil {
			err = pace.count()
		}
		if err != nil {
			stop() // Close would otherwise read all the remaining rows.
			_, _ = result.Close()
			return err
		}
	}
	if _, err := result.Close(); err != nil || s.limiter == nil {
		return err
	}
	return pace.wait()
}

// arrivesAsText reports whether a column's binary form is the very bytes of its text, so that it is sent only once.
func arrivesAsText(c schema.Column) bool {
	return c.Select == c.SelectValue && (c.Wire == schema.Text || c.Wire == schema.JSON) && c.SourceType != mapping.VersionedJSON
}

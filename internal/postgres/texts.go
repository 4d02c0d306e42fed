package postgres

import (
	"context"
)

// mostSelected is how many expressions PostgreSQL allows in a SELECT.
const mostSelected = 1664

// CanReadWithTexts reports whether the relation has few enough columns for ReadWithTexts.
func (r *Relation) CanReadWithTexts() bool { return 2*len(r.Layout.Columns) <= mostSelected }

// ReadWithTexts gives in one scan the cells that CopyRows and CopyTexts would. They are valid only during the call.
// It is no COPY, which has one format for all columns: sending a value as text costs half of casting it to text.
func (s *Snapshot) ReadWithTexts(ctx context.Context, f Filter, each func(row, texts [][]byte) error) error {
	list, formats, places := selectWithTexts(s.Layout.Columns)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	result := s.conn.PgConn().ExecParams(reading, "SELECT "+list+s.from(f), nil, nil, nil, formats)
	pace, forms := pacer{ctx: ctx, interrupted: s.interrupted, limiter: s.limiter}, newBothForms(places)
	for result.NextRow() {
		err := forms.split(result.Values())
		if err == nil {
			err = each(forms.row, forms.texts)
		}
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

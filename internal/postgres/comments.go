package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Comments returns the relation's comments by column number. Its own is under 0.
func (s *Snapshot) Comments(ctx context.Context) (map[int]string, error) {
	rows, _ := s.conn.Query(ctx, `SELECT objsubid, description FROM pg_description
		WHERE classoid = 'pg_class'::regclass AND objoid = $1`, s.OID)
	comments := map[int]string{}
	var number int
	var comment string
	_, err := pgx.ForEachRow(rows, []any{&number, &comment}, func() error {
		comments[number] = comment
		return nil
	})
	return comments, err
}

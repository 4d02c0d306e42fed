package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// checkType is what a tie-out's number is compared as.
var checkType = schema.Type{Kind: schema.Decimal, Precision: 38, Scale: evidence.CheckScale}

// AsSubquery is the live rows in scope, with the columns that are not masked.
func (r *Replica) AsSubquery(scope Selection) string {
	var columns []string
	for _, column := range r.layout.Columns {
		if column.Mask == "" {
			columns = append(columns, "r."+r.col(column.Name))
		}
	}
	return fmt.Sprintf("(SELECT %s FROM %s AS r WHERE %s AND %s)", strings.Join(columns, ", "), r.table, r.live(), r.sinceSQL(scope, "r"))
}

// Number runs a user's query as a subquery, read-only if the target can enforce that. It returns "" for NULL.
func (s *Store) Number(ctx context.Context, query string) (number string, err error) {
	statement := "SELECT " + s.dialect.Text(s.dialect.Parse("("+query+"\n)", checkType), checkType)
	err = s.Use(ctx, func(session Session) error {
		begin := s.dialect.Traits().BeginReadOnly
		if begin != "" {
			if err := execAll(ctx, session, begin); err != nil {
				return err
			}
		}
		err := session.Query(ctx, statement, nil, func(row [][]byte) error {
			number = string(row[0])
			return nil
		})
		if err != nil || begin == "" {
			return err
		}
		return execAll(ctx, session, "ROLLBACK")
	})
	return number, err
}

package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// insertTuples adds many rows to a shared table, with few statements.
func (s *Store) insertTuples(ctx context.Context, session Session, table ownTable, rows []schema.Key) error {
	values := make([]string, len(table.fields))
	for i, f := range table.fields {
		values[i] = s.dialect.Parse(fmt.Sprintf("k.k%d", i), f.typ)
	}
	return eachTupleList(rows, func(arg string) error {
		_, err := session.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (%s) AS k",
			s.name(table.name), QuoteAll("", s.names(table.fields)), strings.Join(values, ", "), s.dialect.KeyRows(len(values))), arg)
		return err
	})
}

// tuple spells values as a key is spelt. An empty one is NULL.
func tuple(values ...string) schema.Key {
	parts := make([][]byte, len(values))
	for i, value := range values {
		if value != "" {
			parts[i] = []byte(value)
		}
	}
	return schema.NewKey(parts)
}

// eachTupleList calls use with each statement's worth of tuples, as the parameter of Dialect.KeyRows.
func eachTupleList(tuples []schema.Key, use func(arg string) error) error {
	for start := 0; start < len(tuples); {
		var arg strings.Builder
		for separator := "["; start < len(tuples) && arg.Len() < keyListBytes; start, separator = start+1, "," {
			fmt.Fprintf(&arg, `%s{"k":%s}`, separator, tuples[start])
		}
		if err := use(arg.String() + "]"); err != nil {
			return err
		}
	}
	return nil
}

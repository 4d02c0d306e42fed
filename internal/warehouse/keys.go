package warehouse

import (
	"encoding/json"
	"fmt"
	"strings"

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

package postgres

import (
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Rows are looked up by key in many queries. For one query alone a scan of the table may be cheaper than the key's
// index, and the planner would then scan for each of them.

func (r *Relation) looksUp(f Filter) bool { return f.Keys != nil && r.Unique }

// avoids switches off the planner's methods that a query with this filter must do without.
func (r *Relation) avoids(f Filter) overrides {
	if r.looksUp(f) {
		return overrides{"enable_seqscan": "off"}
	}
	return nil
}

// amongKeys narrows the terms of a WHERE clause to some keys.
func (r *Relation) amongKeys(f Filter, terms []string) []string {
	columns := r.Layout.KeyColumns()
	rows := make([][]string, 0, len(f.Keys))
	for _, key := range f.Keys {
		if parts, ok := key.Parts(); ok && r.possible(parts) {
			for i, column := range columns {
				parts[i] = input(parts[i], column)
			}
			rows = append(rows, parts)
		}
	}
	list := arrays(rows, columns)
	if r.looksUp(f) {
		// The planner must not start from another index, and test each of its rows against the keys.
		terms = []string{"CASE WHEN " + strings.Join(terms, " AND ") + " THEN true END"}
	}
	if len(columns) == 1 {
		// A subquery spares the planner an estimate for each key. But it prunes no partitions, and it would be slow
		// without the index, which a text key's collation can rule out.
		if r.looksUp(f) && r.HasPlainKey() && !r.hasChildren {
			list[0] = "(SELECT " + list[0] + ")::" + columns[0].SourceType + "[]"
		}
		return append(terms, fmt.Sprintf("%s = ANY (%s)", names(columns), list[0]))
	}
	if r.looksUp(f) {
		// The planner takes a subquery's array for a short one, and so does not read the whole index for a join.
		for i := range list {
			list[i] = "(SELECT " + list[i] + ")"
		}
	}
	return append(terms, fmt.Sprintf("(%s) IN (SELECT * FROM unnest(%s))", names(columns), strings.Join(list, ", ")))
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrays writes rows as one typed array for each column. COPY takes no parameters.
func arrays(rows [][]string, columns []schema.Column) []string {
	list := make([]string, len(columns))
	for i, column := range columns {
		var elements strings.Builder
		for n, row := range rows {
			if n > 0 {
				elements.WriteByte(',')
			}
			elements.WriteByte('"')
			elements.WriteString(escapeElement.Replace(row[i]))
			elements.WriteByte('"')
		}
		list[i] = literal("{"+elements.String()+"}") + "::" + column.SourceType + "[]"
	}
	return list
}

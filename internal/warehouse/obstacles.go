package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Obstacles lists the columns of somebody else's table that would make loads fail or compare wrongly,
// each with its remedy. neverNull says whether the source forbids NULL in a column.
func (r *Replica) Obstacles(fields []schema.Field, kept []schema.ToolColumn, neverNull func(schema.Column) bool) (found []string) {
	alter := "ALTER TABLE " + r.table.String()
	for _, f := range fields {
		name := Quote(f.Name)
		at := slices.IndexFunc(r.layout.Columns, func(c schema.Column) bool { return strings.EqualFold(r.dialect.Fold(c.Name), f.Name) })
		getsNull := !f.HasDefault
		if tool := slices.IndexFunc(kept, func(c schema.ToolColumn) bool { return c.Name == f.Name }); tool >= 0 {
			getsNull = kept[tool].Role == schema.DeletedTime
		}
		if at >= 0 {
			column, inKey := r.layout.Columns[at], slices.Contains(r.layout.Key, at)
			getsNull = !inKey && !neverNull(column)
			if want := r.col(column.Name); name != want && r.dialect.Traits().ExactNames {
				found = append(found, fmt.Sprintf("%s is not the name %s: run %s RENAME COLUMN %[1]s TO %[2]s", name, want, alter))
			}
			remedy := fmt.Sprintf("run %s DROP COLUMN %s, and adoption fills it again", alter, name)
			if inKey {
				remedy = "copy the key into a column with COLLATE '', and give that column the key's name"
			}
			if f.Collation != "" {
				found = append(found, fmt.Sprintf("%s has the collation %q, under which different texts may be equal: %s", name, f.Collation, remedy))
			}
		}
		if f.NotNull && getsNull {
			found = append(found, fmt.Sprintf("%s is NOT NULL, and a load may have no value for it: run %s ALTER COLUMN %[1]s DROP NOT NULL", name, alter))
		}
	}
	return found
}

package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/othertool"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// CheckAdoptable says why a table that another tool filled cannot be taken over.
func (t *Table) CheckAdoptable(ctx context.Context) error {
	if err := cmp.Or(plan.RefuseAdoption(t.Facts()), t.checkToolColumns(), t.CheckTypes()); err != nil || t.Survey.Rows == 0 {
		return err
	}
	key, err := t.Replica.Duplicate(ctx)
	if err != nil || key == "" {
		return err
	}
	remedy := "delete every row of each duplicated key there, and adopt again: the right rows will be loaded"
	if own := t.OwnColumns(); len(own.Kept()) > 0 {
		tool := own[slices.IndexFunc(own, func(c othertool.Column) bool { return c.Kept })].Tool
		remedy = fmt.Sprintf("if %s appended each version of a row, %s; or %s", tool, othertool.KeepVersions, remedy)
	}
	return fault.New(fault.Data, fmt.Sprintf("%s has more than one row with the key %s. Nothing was changed", t.Replica.Name(), key.Describe(t.Relation.Layout.KeyColumns())), remedy)
}

func (t *Table) checkToolColumns() error {
	problems := t.OwnColumns().Problems()
	if problems == nil {
		return nil
	}
	return fault.New(fault.Data, fmt.Sprintf("%s has columns of another tool that Tidemark cannot keep true. Nothing was changed", t.Replica.Name()), strings.Join(problems, "\n  "))
}

// CheckTypes refuses an existing table with a column that would change the source's values.
func (t *Table) CheckTypes() error {
	var unfit []string
	fields := t.Replica.FieldsOfLayout(t.Survey.Fields)
	for _, column := range t.Relation.Layout.Columns {
		if field, ok := fields[column.Name]; ok && !field.Holds(column.Type) && !column.Type.Holds(field.Type) {
			unfit = append(unfit, fmt.Sprintf("%s is %s and must be %s", field.Name, field.Declared, t.Pipeline.Store.Dialect().TypeName(column.Type)))
		}
	}
	if unfit == nil {
		return t.checkObstacles()
	}
	return fault.New(fault.Data, fmt.Sprintf("%s cannot hold the source's values exactly: %s. Nothing was changed", t.Replica.Name(), strings.Join(unfit, "; ")),
		"change or drop those columns there, or override their types under `columns`")
}

func (t *Table) checkObstacles() error {
	obstacles := t.Replica.Obstacles(t.Survey.Fields, t.OwnColumns().Kept(), func(column schema.Column) bool {
		return slices.ContainsFunc(t.Relation.Attributes, func(a mapping.Attribute) bool { return a.Name == column.Source && a.NotNull })
	})
	if obstacles == nil {
		return nil
	}
	return fault.New(fault.Data, fmt.Sprintf("%s has columns that Tidemark cannot load. Nothing was changed", t.Replica.Name()), strings.Join(obstacles, "\n  "))
}

package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/othertool"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// OwnColumns are the replica's columns that are neither Tidemark's nor the source's, replicated or not.
func (t *Table) OwnColumns() othertool.Columns {
	return othertool.Recognise(slices.DeleteFunc(t.Replica.Extra(t.Survey.Fields), func(f schema.Field) bool {
		return slices.ContainsFunc(t.Relation.Attributes, func(a mapping.Attribute) bool { return strings.EqualFold(a.Name, f.Name) }) ||
			slices.ContainsFunc(t.Ledger.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, f.Name) })
	}))
}

// toolColumns are those for loads to keep true. Only a pass over the whole table adds any, or the first job on the
// first release's ledger: at other times, a new one is a column that the source has dropped.
func (t *Table) toolColumns() []schema.ToolColumn {
	return slices.DeleteFunc(t.OwnColumns().Kept(), func(c schema.ToolColumn) bool {
		return t.Ledger.Facts != nil && !slices.ContainsFunc(t.Ledger.ToolColumns, func(was schema.ToolColumn) bool { return was.Name == c.Name })
	})
}

// ToolColumnsChanged reports whether the ledger must be brought up to date before any row is written.
func (t *Table) ToolColumnsChanged() bool {
	return !slices.Equal(t.toolColumns(), t.Ledger.ToolColumns)
}

// followToolColumns takes over the columns of a table that the first release adopted, and forgets any that is gone.
func (t *Table) followToolColumns(ctx context.Context) error {
	if t.Ledger.Facts == nil {
		t.warnOfToolProblems()
	}
	if !t.ToolColumnsChanged() {
		return nil
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	t.setToolColumns(t.toolColumns(), t.Ledger.ToolColumns)
	// This may be the job's last receipt, and `runs` shows a job that ends with a plan as unfinished.
	t.Attempt.Batch.Kind = "tool_columns"
	return t.Save(ctx)
}

// takeOverToolColumns adds to the batch that starts a pass over the whole table.
func (t *Table) takeOverToolColumns(ctx context.Context, adopting bool) error {
	kept := t.OwnColumns().Kept()
	if !adopting {
		t.warnOfToolProblems()
		t.setToolColumns(kept, t.Ledger.ToolColumns)
		return nil
	}
	t.setToolColumns(kept, nil)
	if t.Config.Deletes.Soft {
		t.Attempt.Batch.TakeOver.SoftDelete = kept
	}
	_, err := t.WarnOfHardDeletes(ctx)
	return err
}

// setToolColumns makes the batch record the columns, and correct those that loads have not kept true so far.
func (t *Table) setToolColumns(columns, soFar []schema.ToolColumn) {
	a := t.Attempt
	a.Add(ledger.SetToolColumns{Columns: columns})
	var names []string
	for _, c := range columns {
		if !slices.Contains(soFar, c) {
			a.Batch.TakeOver.Correct, names = append(a.Batch.TakeOver.Correct, c), append(names, c.Name)
		}
	}
	if t.WarnOfLoadIDs(a.Batch.TakeOver.Correct); names != nil {
		a.Audit("schema", "loads now keep these columns true: "+strings.Join(names, ", "), job.Actor{})
	}
}

func (t *Table) warnOfToolProblems() {
	for _, problem := range t.OwnColumns().Problems() {
		t.Attempt.Warn("a column is not kept true: " + problem)
	}
}

// WarnOfLoadIDs says what taking over the columns does not do for dlt's models.
func (t *Table) WarnOfLoadIDs(columns []schema.ToolColumn) {
	for _, c := range columns {
		if c.Role == schema.LoadID {
			t.Attempt.Warn(fmt.Sprintf("Tidemark's values of %s are not added to _dlt_loads, so a model that joins that table loses rows: remove the join", c.Name))
		}
	}
}

// WarnOfHardDeletes says what hard deletes mean for another tool's deleted flag. It returns how many rows that flag
// marks, if they will be removed.
func (t *Table) WarnOfHardDeletes(ctx context.Context) (int64, error) {
	kept := t.OwnColumns().Kept()
	at := slices.IndexFunc(kept, func(c schema.ToolColumn) bool { return c.Role.MarksDeletes() })
	if at < 0 || t.Config.Deletes.Soft {
		return 0, nil
	}
	n, err := t.Replica.CountMarked(ctx, kept)
	warning := fmt.Sprintf("deletes.mode is hard, so a deleted row is removed, and %s never marks it", kept[at].Name)
	if n > 0 {
		warning += fmt.Sprintf(". That also removes the %s that it marks now, except any that the source has", words.Rows(n))
	}
	t.Attempt.Warn(warning + ". `deletes: {mode: soft}` keeps deleted rows, and marks them")
	return n, err
}

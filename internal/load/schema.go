package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// ApplySchemaChanges makes the replica follow the source's columns and the config, and starts the pass that a new
// column or an earlier `since` calls for.
func ApplySchemaChanges(ctx context.Context, p *Pipeline, j job.Job) (job.Plan, error) {
	return p.Plan(ctx, j, job.PartSchema, func(t *Table, ctx context.Context, _ plan.Step) (job.Plan, error) {
		return job.Plan{}, t.applySchemaChanges(ctx)
	})
}

func (t *Table) applySchemaChanges(ctx context.Context) error {
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	if !plan.ShapeIsCurrent(t.Facts()) {
		if !plan.NeedsDDL(t.Facts()) {
			// This may be the job's last receipt, and `runs` shows a job that ends with a plan as unfinished.
			t.Attempt.Batch.Kind = "hard_deletes"
		}
		if err := t.alterReplica(ctx); err != nil {
			return err
		}
		if err := t.Save(ctx); err != nil {
			return err
		}
	}
	f := t.Facts()
	if change, due := plan.RefreshScope(f); due {
		if err := t.NameSlot(ctx, plan.Slot(f, false)); err != nil {
			return err
		}
		return t.Save(ctx, change)
	}
	start, due := plan.PendingPass(f)
	if !due {
		return nil
	}
	if start.Pass != nil {
		if err := t.split(ctx, start.Pass, start.Scope.Admitted); err != nil {
			return err
		}
	}
	return t.Save(ctx, start)
}

// alterReplica runs the DDL, and adds what that entails to the batch. Renames and lossy changes get this far only
// in a reload.
func (t *Table) alterReplica(ctx context.Context) (err error) {
	f, a := t.Facts(), t.Attempt
	if a.Batch.RemoveFlagged = plan.MustRemoveFlagged(f); !plan.NeedsDDL(f) {
		return nil
	}
	changes, change := plan.ColumnChangesOf(f), plan.ChangeColumns(f)
	var renames []warehouse.Rename
	for _, pair := range changes.Renamed {
		renames = append(renames, warehouse.Rename{From: pair[0].Name, To: pair[1].Name})
	}
	for _, pair := range changes.Narrowed {
		retired := fmt.Sprintf("%s_before_%d", pair[1].Name, f.Seq+1)
		renames = append(renames, warehouse.Rename{From: pair[1].Name, To: retired})
		a.Warn(fmt.Sprintf("the old values of %s are kept as %s, which you may drop", pair[1].Name, retired))
	}
	uncompressed, err := t.notWorthCompressing(ctx)
	if err != nil {
		return err
	}
	if err := t.Replica.Shape(ctx, a.Lease.Epoch, renames, change.History, uncompressed...); err != nil {
		return err
	}
	if change.History && !t.Ledger.Scope.History && t.Survey.Head != nil {
		if err := t.Replica.StartHistory(ctx, a.Lease.Epoch, t.Identity.Clock); err != nil {
			return err
		}
	}
	t.Survey.Fields, err = t.Replica.Fields(ctx)
	t.reportColumnChanges(changes)
	a.Add(change)
	return err
}

// notWorthCompressing names the columns of a large new replica for which DuckDB would build a dictionary in vain, at
// each commit.
func (t *Table) notWorthCompressing(ctx context.Context) (columns []string, err error) {
	const leastRows = 100_000
	if rows, _ := t.Relation.RoughRows(); rows < leastRows || len(t.Survey.Fields) > 0 || t.Pipeline.Store.Dialect().Traits().Uncompressed == "" {
		return nil, nil
	}
	err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
		columns, err = snapshot.ShortVariedTexts(ctx)
		return err
	})
	return columns, err
}

func (t *Table) reportColumnChanges(c plan.ColumnChanges) {
	for _, change := range []struct {
		columns []string
		what    string
	}{
		{slices.Concat(c.Added, c.Stale), "added or replaced, and will be filled for old rows"},
		{c.Widened, "widened"},
		{c.Dropped, "dropped from the source or the config; the replica keeps it, and no longer writes it"},
	} {
		if len(change.columns) > 0 && len(t.Ledger.Columns) > 0 && t.Survey.Rows > 0 {
			detail := fmt.Sprintf("column %s was %s", strings.Join(change.columns, ", "), change.what)
			t.Attempt.Warn(detail)
			t.Attempt.Audit("schema", detail, job.Actor{})
		}
	}
}

package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/othertool"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const samplesPerKind = 5

// Preview is what a reconciliation or an adoption would do.
type Preview struct {
	Level job.Level
	// Counts are the rows that would be written.
	Counts   job.Counts
	Samples  []Sample
	Warnings []string
	Hold     *job.Hold
	// Columns are the copy's own, in an adoption.
	Columns othertool.Columns
}

// Sample is a row that differs.
type Sample struct {
	Key string `json:"key"`
	// Difference is missing, changed, duplicated or gone.
	Difference string   `json:"difference"`
	Columns    []string `json:"columns,omitempty"`
}

// DryRun compares and changes nothing. It runs in the command's own process, because its samples are
// keys, which must not pass through Temporal.
func DryRun(ctx context.Context, p *load.Pipeline, settings job.Settings, request job.Request) (found Preview, _ error) {
	t, err := p.GatherWithoutState(ctx, job.Job{Settings: settings, Request: request})
	if err != nil {
		return Preview{}, err
	}
	level, f := request.Level, t.Facts()
	var copied copyFacts
	switch hold, changes := plan.Blocker(f), plan.ColumnChangesOf(f); {
	case request.Kind == job.Adopt:
		level = job.Values
		copied, err = previewAdoption(ctx, t)
	case hold != nil:
		return Preview{Hold: hold}, nil
	case !t.Ledger.Complete || len(changes.Added)+len(changes.Widened) > 0:
		err = fault.New(fault.Usage, t.Config.ID()+" has rows or columns that have not been loaded yet", "run `"+job.Command("sync", t.Config.ID())+"` first")
	}
	if err != nil {
		return Preview{}, err
	}
	remove, err := t.Attempt.MakeDir()
	if err != nil {
		return Preview{}, err
	}
	defer remove()
	err = NarrowIfCrowded(t.Job, func() (err error) {
		found, err = preview(ctx, t, level, copied)
		return err
	})
	return found, err
}

// copyFacts is what a preview of an adoption knows of the copy.
type copyFacts struct {
	columns othertool.Columns
	// removed counts the rows that the other tool has marked as deleted, if deletes are hard.
	removed int64
}

func preview(ctx context.Context, t *load.Table, level job.Level, copied copyFacts) (Preview, error) {
	a := t.Attempt
	a.Lease = t.Lease()
	c, bounds, err := Split(ctx, t, level)
	preview := Preview{Level: c.Level, Warnings: slices.Compact(a.Warnings), Columns: copied.columns}
	kept := copied.columns.Kept()
	var returned int64
	for i := 0; i < c.Ranges && err == nil; i++ {
		var found load.Differences
		var back int64
		err = t.Pipeline.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) (err error) {
			whole := t.Pipeline.Store.Replica(t.Config.As, snapshot.Layout)
			a.Replica = whole.WithoutMarked(kept)
			f := newFinder(a, snapshot, c.Level)
			f.Unclaimed = t.Job.Request.Kind == job.Adopt
			if found, err = f.find(ctx, Filter(a, schema.RangeAt(bounds, i)), c); err != nil {
				return err
			}
			back, err = findReturned(ctx, f.Verifier, whole, kept, &found)
			return err
		})
		returned += back
		preview.add(found, t.Relation.Layout.KeyColumns())
	}
	if !t.Relation.Filtered {
		preview.Counts.Deleted += max(copied.removed-returned, 0)
	}
	return preview, err
}

// findReturned counts as changed the rows that seemed to be missing, because another tool has marked them as deleted.
func findReturned(ctx context.Context, v load.Verifier, whole *warehouse.Replica, kept []schema.ToolColumn, found *load.Differences) (int64, error) {
	at := slices.IndexFunc(kept, func(c schema.ToolColumn) bool { return c.Role.MarksDeletes() })
	if at < 0 {
		return 0, nil
	}
	returned := map[schema.Key]bool{}
	err := whole.ValuesOf(ctx, warehouse.Selection{Unclaimed: true}, found.Missing, func(cells [][]byte) error {
		returned[v.KeyOf(cells)] = true
		return nil
	})
	for _, key := range found.Missing {
		if returned[key] {
			found.Changed, found.Columns[key] = append(found.Changed, key), []string{kept[at].Name}
		}
	}
	found.Missing = slices.DeleteFunc(found.Missing, func(key schema.Key) bool { return returned[key] })
	return int64(len(returned)), err
}

// previewAdoption leaves out of the comparison the columns that the copy does not have yet.
func previewAdoption(ctx context.Context, t *load.Table) (copied copyFacts, err error) {
	if err := t.CheckAdoptable(ctx); err != nil {
		return copied, err
	}
	copied.columns = t.OwnColumns()
	t.WarnOfLoadIDs(copied.columns.Kept())
	if copied.removed, err = t.WarnOfHardDeletes(ctx); err != nil {
		return copied, err
	}
	t.Ledger.Scope.Admitted = t.Config.Since.Instant(t.Identity.Clock)
	var shared []string
	for _, column := range t.Relation.Layout.Columns {
		if _, ok := t.Replica.Field(t.Survey.Fields, column.Name); ok {
			shared = append(shared, column.Source)
		} else {
			t.Attempt.Warnings = append(t.Attempt.Warnings, fmt.Sprintf("the column %s would be added and filled", column.Name))
		}
	}
	t.Config.Include, t.Config.Exclude = shared, nil
	if slices.ContainsFunc(t.Config.Cursors(), func(name string) bool { return !slices.Contains(shared, name) }) {
		t.Config.Cursor, t.Config.Since, t.Ledger.Scope.Admitted = "", config.Since{}, time.Time{}
	}
	t.Config.Mask = slices.DeleteFunc(slices.Clone(t.Config.Mask), func(name string) bool { return !slices.Contains(shared, name) })
	return copied, nil
}

func (p *Preview) add(found load.Differences, key []schema.Column) {
	changed := min(found.Unmatched[0], found.Unmatched[1])
	p.Counts.Add(job.Counts{
		RowsRead: found.Read,
		Inserted: int64(len(found.Missing)) + found.Unmatched[0] - changed,
		Updated:  int64(len(found.Changed)+len(found.Duplicated)) + changed,
		Deleted:  int64(len(found.Gone)) + found.Unmatched[1] - changed,
	})
	for _, kind := range []struct {
		name string
		keys []schema.Key
	}{{"missing", found.Missing}, {"changed", found.Changed}, {"duplicated", found.Duplicated}, {"gone", found.Gone}} {
		room := samplesPerKind
		for _, sample := range p.Samples {
			if sample.Difference == kind.name {
				room--
			}
		}
		for _, k := range kind.keys[:min(room, len(kind.keys))] {
			p.Samples = append(p.Samples, Sample{Key: k.Describe(key), Difference: kind.name, Columns: found.Columns[k]})
		}
	}
}

package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Facts is the table for the planner, as of the step's latest read or commit.
func (t *Table) Facts() plan.TableFacts {
	f, r, log := t.targetFacts(), t.Relation, t.LogState
	f.Unseen, f.FormerName = t.unseen, t.formerName
	f.Source = plan.Source{Source: t.source(), Standby: t.Identity.Standby, Clock: t.Identity.Clock, Seen: t.Seen.Mark(), Started: t.Seen.Started}
	f.Relation = plan.Relation{
		OID: r.OID, Layout: r.Layout, Cursor: strings.Join(r.CursorNames(), ", "), CursorUnit: r.CursorUnit(), Choice: t.choice,
		Structure: t.structure.Structure, Zones: t.writerZones(),
		IsView: r.IsView, HasXmin: r.HasTable(), Filtered: r.Filtered, UniqueKey: r.Unique,
	}
	if r.Sequence != nil {
		f.Relation.SequenceFile = r.Sequence.File
	}
	replicated := make(map[string]bool, len(r.Layout.Columns))
	for _, column := range r.Layout.Columns {
		replicated[column.Source] = true
	}
	for _, a := range r.Attributes {
		if !replicated[a.Name] {
			f.Relation.Withheld = append(f.Relation.Withheld, job.WithheldColumn{Name: a.Name, Number: a.Number})
		}
	}
	f.Replica.Fields = t.Replica.FieldsOfLayout(t.Survey.Fields)
	f.Log = plan.Log{Name: t.logName(), Own: t.ownLog() != "", Usable: log.Usable, Confirmed: log.Confirmed, Gap: log.Gap, Publication: log.Publication}
	return f
}

func (t *Table) targetFacts() plan.TableFacts {
	s := t.Survey
	replica := plan.Replica{Name: t.Replica.Name().String(), Exists: len(s.Fields) > 0, Rows: s.Rows, Ready: s.Ready}
	if s.Foreign != nil {
		replica.Foreign = new(describeForeign(*s.Foreign))
	}
	return plan.TableFacts{Job: *t.Job, Replica: replica, Seq: s.Seq(), Ledger: t.Ledger}
}

func describeForeign(f warehouse.Foreign) plan.Foreign {
	use, leave, free := "replica", plan.AnotherName, fmt.Sprintf("rename or drop %s", f.Name)
	switch f.Use {
	case warehouse.AsHistory:
		use = "history"
	case warehouse.AsBronze:
		use, leave = "bronze table", "set target.bronze_schema to a schema that only this pipeline uses"
	case warehouse.AsReplica:
	}
	what := "Tidemark has no record of making what is there"
	switch f.Kind {
	case warehouse.OtherView:
		what = "that is a view, which cannot be loaded or adopted"
	case warehouse.OtherReplica:
		what = "that is the replica of another pipeline"
	case warehouse.OtherBronze:
		what, free = "that is the bronze table of another pipeline, or of an earlier target.schema", fmt.Sprintf("drop %s and %s", f.Name, f.Fence)
	case warehouse.OtherTable:
	}
	return plan.Foreign{Adoptable: f.Adoptable(), Cause: fmt.Sprintf("its %s would be %s, but %s", use, f.Name, what), Leave: leave, Free: free}
}

// recordChangedFacts commits the facts if they have changed, along with the comparison that this calls for.
func (t *Table) recordChangedFacts(ctx context.Context) error {
	change, due := plan.ChangedFacts(t.Facts())
	if !due {
		return nil
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	if admitted := t.Ledger.Scope.Admitted; t.Ledger.Facts == nil && !admitted.IsZero() {
		earliest, err := t.Replica.EarliestSince(ctx)
		if err != nil {
			return err
		}
		if earliest.Before(admitted) {
			change.Kept = &earliest
		}
	}
	if err := t.splitAgainIfRelabelled(ctx); err != nil {
		return err
	}
	if err := t.watchOldCloses(ctx); err != nil {
		return err
	}
	t.reportNewFacts()
	// This may be the job's last receipt, and `runs` shows a job that ends with a plan as unfinished.
	t.unseen, t.Attempt.Batch.Kind = "", "facts"
	return t.Save(ctx, change)
}

// reportNewFacts gives the warnings and audit entries that are due once, when the facts are recorded.
func (t *Table) reportNewFacts() {
	was, zones := t.Ledger.Facts, t.writerZones()
	if len(zones) > 0 && t.Relation.ZonelessCursor() && (was == nil || !slices.Equal(was.Zones, zones)) {
		t.Attempt.Warn(t.ZoneAdvice())
	}
	if t.choice != nil && (was == nil || was.Choice == nil) {
		t.Attempt.Audit("choose", job.Method(t.Config), job.Actor{})
	}
	if was == nil {
		t.Attempt.Warn(Undetectable(t.Identity)...)
	}
	if columns := plan.Revealed(t.Facts()); columns != nil {
		t.Attempt.Audit("approve", "plain values of "+strings.Join(columns, ", "), t.Job.Approval.Actor)
	}
}

// Undetectable warns of what goes unnoticed on a source that refuses some functions.
func Undetectable(id postgres.Identity) []string {
	if list := id.Undetectable; len(list) > 0 {
		return []string{"the source refuses some functions, so Tidemark cannot detect " + strings.Join(list, "; ")}
	}
	return nil
}

// splitAgainIfRelabelled starts a pass again if the bounds of its chunks may name a label that is gone.
func (t *Table) splitAgainIfRelabelled(ctx context.Context) error {
	was := t.Ledger.Facts
	if was == nil || t.Ledger.Pass == nil || !t.Relation.HasEnumKey() || !t.structure.Since(was.Structure).Redefined {
		return nil
	}
	return t.splitAgain(ctx)
}

// splitAgain adds to the batch that the pass under way starts again, with new key ranges.
func (t *Table) splitAgain(ctx context.Context) error {
	pass := *t.Ledger.Pass
	t.Attempt.SetList(chunksList(pass.Kind), nil)
	if pass.Kind == job.Backfill {
		pass.Kind, pass.WasBackfill = job.Reread, true // The replica is no longer empty.
	}
	err := t.split(ctx, &pass, t.Ledger.Scope.Admitted)
	t.Attempt.Add(ledger.SplitPassAgain{Pass: pass})
	return err
}

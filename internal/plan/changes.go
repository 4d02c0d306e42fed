package plan

import (
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/fragment"
	"github.com/tidemark-dev/tidemark/job"
)

// Watermark returns the one that a job starts from: the older of the two, if the receipts have gone further
// than the workflow's state. The warning is empty unless that costs a longer read.
func Watermark(f TableFacts) (mark job.Mark, warning string) {
	position, stored := f.Job.Position, f.Ledger.Mark
	switch {
	case position.Seq >= f.Seq && !position.Mark.At.IsZero():
	case position.Mark.At.IsZero() || stored.Before(position.Mark):
		return stored, ""
	case stored.At.After(position.Mark.At):
		warning = fmt.Sprintf("Temporal's state (receipt %d) is behind the target (receipt %d), as after a restore; carrying on from the older watermark, %s",
			position.Seq, f.Seq, position.Mark.At.Format(time.RFC3339))
	}
	return position.Mark, warning
}

// Changes returns the pass that finds the table's changes by its method, from the job's watermark. The caller
// adds where the pass ends.
func Changes(f TableFacts) (job.Pass, error) {
	request, t := f.Job.Request, f.table()
	switch {
	case request.IsRerun() && t.Cursor == "":
		return job.Pass{}, fault.New(fault.Usage, t.ID()+" has no cursor, so --from and --to mean nothing", "leave them out, or use `tidemark reconcile`")
	case request.IsRerun() && len(f.Relation.Layout.Key) == 0:
		return job.Pass{}, fault.New(fault.Usage, t.ID()+" has no key, so it can only be replaced whole", "leave out --from and --to")
	case request.IsRerun():
		pass := job.Pass{Kind: job.Rerun, From: request.From, To: request.To, FromID: request.FromID, ToID: request.ToID, Force: request.Force}
		return pass, refuseOtherUnit(f, !pass.From.IsZero() || !pass.To.IsZero(), pass.FromID != nil || pass.ToID != nil)
	case f.refreshes():
		return job.Pass{Kind: job.Refresh, Force: request.Force || request.Kind == job.Reload || f.Ledger.Rewrite}, nil
	case t.FromLog:
		return job.Pass{Kind: job.ApplyLog, Force: request.Force}, nil
	case t.FromXmin:
		return job.Pass{
			Kind: job.Xmin, From: f.Job.Position.Mark.At, WrittenSince: f.Ledger.Baseline, Force: request.Force,
			CountFindsDeletes: f.Relation.UniqueKey && JoinsOnlyByWrite(t) && f.Ledger.Scope.Kept == nil,
		}, nil
	}
	window := Window(f, f.Job.Position.Mark)
	window.Force = request.Force
	return window, nil
}

// Window returns the cursor's pass from a watermark. That of a sequence which has restarted has every id.
func Window(f TableFacts, from job.Mark) job.Pass {
	window := job.Pass{Kind: job.Window, From: from.At.Add(-f.table().Overlap)}
	if from.Sequence != nil && from.Sequence.File == f.Relation.SequenceFile {
		window.FromID = from.FromID()
	}
	return window
}

// refuseOtherUnit fails if an operator gave a time for a sequence, or an id for any other cursor.
func refuseOtherUnit(f TableFacts, isTime, isID bool) error {
	switch sequence := f.Relation.CursorUnit == config.Sequence; {
	case sequence && isTime:
		return fault.New(fault.Usage, "the cursor of "+f.table().ID()+" is a sequence, so a time means nothing to it", "give an id, such as 1000")
	case !sequence && isID:
		return fault.New(fault.Usage, "the cursor of "+f.table().ID()+" holds a time, so an id means nothing to it", "give a time, such as 2026-03-01")
	}
	return nil
}

// JoinsOnlyByWrite reports whether a row can join the table only by being written, which gives it a new xmin.
func JoinsOnlyByWrite(t config.Table) bool {
	return !t.AcceptRowSecurity && fragment.DependsOnlyOnRow(t.Where) && fragment.DependsOnlyOnRow(t.Deletes.When)
}

// ReadsAll reports whether the next sync reads the whole table, unless it resumes a pass.
func ReadsAll(f TableFacts) bool {
	return f.NeedsBackfill() || f.refreshes() || f.Ledger.MustCompareRows() || f.Unseen != ""
}

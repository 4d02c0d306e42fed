package plan

import (
	"cmp"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// Do is a sort of step.
type Do string

// The steps, in the order in which a job takes those that it needs.
const (
	Hold          Do = "hold"
	StartAdoption Do = "start an adoption"
	// StartBackfill also starts a reload.
	StartBackfill      Do = "start a backfill"
	ApplySchemaChanges Do = "apply schema changes"
	// ResumePass goes on with the pass in the ledger, and ResumeWindow with the one that the job remembers.
	ResumePass       Do = "resume a pass"
	ResumeWindow     Do = "resume a window"
	ResumeComparison Do = "resume a comparison"
	StartComparison  Do = "start a comparison"
	LoadChanges      Do = "load changes"
	ApplyDeletes     Do = "apply deletes"
	ClosePeriod      Do = "close a period"
	Done             Do = "done"
)

// Step is what a job does next.
type Step struct {
	Do   Do
	Hold *job.Hold
	// Level is how deep a new comparison must look, at least.
	Level job.Level
}

// Part names the part of a job that takes the step. A hold and the end belong to none.
func (s Step) Part() job.Part {
	return map[Do]job.Part{
		StartAdoption: job.PartBackfill, StartBackfill: job.PartBackfill, ResumePass: job.PartBackfill,
		ApplySchemaChanges: job.PartSchema,
		ResumeWindow:       job.PartChanges, LoadChanges: job.PartChanges,
		ResumeComparison: job.PartComparison, StartComparison: job.PartComparison,
		ApplyDeletes: job.PartDeletes,
		ClosePeriod:  job.PartClose,
	}[s.Do]
}

// StartsOver reports whether the step writes a new ledger, instead of going on from the last.
func (s Step) StartsOver() bool { return s.Do == StartAdoption || s.Do == StartBackfill }

// Next returns the next step of a job that reads rows. It is asked again after every step and every
// interruption, so each step starts from what the source and the target hold now.
func Next(f TableFacts) (Step, error) {
	if hold := cmp.Or(Blocker(f), PlainValuesHold(f)); hold != nil {
		return Step{Do: Hold, Hold: hold}, nil
	}
	j, kind := f.Job, f.Job.Request.Kind
	resuming := j.Begun || f.Ledger.Pass != nil && startedBy(*f.Ledger.Pass) == kind && len(Holds(f)) == 0
	switch {
	case kind == job.Adopt && !resuming:
		return Step{Do: StartAdoption}, nil
	case f.NeedsBackfill() && kind != job.Sync && kind != job.Reload:
		return Step{}, fault.New(fault.Usage, f.table().ID()+" has not been loaded yet", "run `"+job.Command("sync", f.table().ID())+"` first")
	case f.NeedsBackfill(), kind == job.Reload && !resuming:
		return Step{Do: StartBackfill}, nil
	case !ShapeIsCurrent(f), f.Ledger.Pass == nil && needsPendingPass(f):
		return Step{Do: ApplySchemaChanges}, nil
	}
	return NextRead(f), nil
}

// NeedsBackfill reports whether the table is not loaded, and nothing under way will load it. That is also so
// if it got a cursor or the log before its first refresh committed.
func (f TableFacts) NeedsBackfill() bool {
	return f.Seq == 0 || !f.Ledger.Complete && f.Ledger.Pass == nil && !f.refreshes()
}

// NextRead is Next for a table that is not held, and whose schema is current. It puts first what earlier jobs
// left, then the job's own work, then the deletes.
func NextRead(f TableFacts) Step {
	j, kind, pending := f.Job, f.Job.Request.Kind, f.Ledger.PendingReconcile
	switch {
	case f.Ledger.Pass != nil:
		return Step{Do: ResumePass}
	case j.Pass != nil:
		return Step{Do: ResumeWindow}
	case j.Comparison != nil:
		return Step{Do: ResumeComparison}
	// A window would move the watermark past changes that only the comparison finds. The log may add to what it must find.
	case kind == job.Sync && (pending == job.Hashes || pending == job.Values) && !f.table().FromLog && !f.refreshes():
		return Step{Do: StartComparison, Level: pending}
	// A member's changes are for a cut to load.
	case f.table().IsMember() && !j.Request.IsRerun() && (kind == job.Sync || !f.refreshes()):
		return nextForMember(f)
	case !j.Loaded && (kind == job.Sync || kind == job.Reload || kind == job.Adopt && !f.Ledger.Complete || f.table().FromLog):
		return Step{Do: LoadChanges}
	case f.Ledger.PendingDeletes[ledger.SyncDeletes] > 0:
		return Step{Do: ApplyDeletes}
	case kind == job.Close && !j.Compared:
		return Step{Do: ClosePeriod}
	case kind == job.Reconcile && !j.Compared:
		return Step{Do: StartComparison, Level: j.Request.Level}
	case pending != "" && RowFilter(j) == "":
		return Step{Do: StartComparison, Level: pending}
	}
	return Step{Do: Done}
}

func nextForMember(f TableFacts) Step {
	if pending := f.Ledger.PendingReconcile; pending != "" {
		return Step{Do: StartComparison, Level: pending}
	}
	return Step{Do: Done}
}

// OwnsPass reports whether the pass in the ledger is the job's own work. Any job finishes it.
func OwnsPass(f TableFacts) bool {
	kind := f.Job.Request.Kind
	// A reload that found no replica has become a backfill.
	return startedBy(*f.Ledger.Pass) == kind || kind == job.Reload
}

func startedBy(pass job.Pass) job.Kind {
	return map[job.PassKind]job.Kind{job.Reread: job.Reload, job.Adoption: job.Adopt}[pass.Kind]
}

// maxTodo bounds the chunks that one plan hands out, and so a payload and a job workflow's history.
const maxTodo = 250

// Chunks hands out the chunks of a pass that have no receipt.
func Chunks(pass job.Pass, finished map[int]bool, own bool) job.Plan {
	plan := job.Plan{Action: job.RunPass, Pass: &pass, Own: own, Left: pass.Chunks - len(finished)}
	for chunk := 0; chunk < pass.Chunks && len(plan.Todo) < maxTodo; chunk++ {
		if !finished[chunk] {
			plan.Todo = append(plan.Todo, chunk)
		}
	}
	return plan
}

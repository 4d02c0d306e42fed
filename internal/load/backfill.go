package load

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// PlanBackfill starts a backfill, a reload or an adoption, or finds the pass under way, and hands out its chunks.
func PlanBackfill(ctx context.Context, p *Pipeline, j job.Job) (job.Plan, error) {
	return p.Plan(ctx, j, job.PartBackfill, (*Table).planBackfill)
}

func (t *Table) planBackfill(ctx context.Context, step plan.Step) (job.Plan, error) {
	if step.StartsOver() {
		if err := t.startFullPass(ctx, step); err != nil {
			return job.Plan{}, err
		}
	}
	if t.Ledger.Pass == nil {
		return t.planChanges(ctx, plan.Step{Do: plan.LoadChanges}) // Each sync reads this table whole.
	}
	if t.Ledger.Pass.Pages.Count > 0 {
		return t.resumeByPages(ctx, *t.Ledger.Pass)
	}
	return t.resume(ctx, *t.Ledger.Pass, plan.OwnsPass(t.Facts()))
}

// startFullPass commits a ledger that agrees with the source and the config as they are now, with the pass that
// will make the rows agree too. The slot, the watermark and the baseline come before any row is read.
func (t *Table) startFullPass(ctx context.Context, step plan.Step) error {
	if err := t.takeEpochForFullPass(ctx, step); err != nil {
		return err
	}
	f := t.Facts()
	start := plan.FullPass(f, step)
	start.HashFormat = batch.HashFormat
	created := t.inCut && t.Survey.Head == nil && len(t.Survey.Fields) == 0
	if err := t.alterReplica(ctx); err != nil {
		return err
	}
	if err := t.NameSlot(ctx, plan.SlotForFullPass(f)); err != nil {
		return err
	}
	if start.Pass != nil {
		if err := t.splitFullPass(ctx, &start); err != nil {
			return err
		}
	}
	if err := t.watchOldCloses(ctx); err != nil {
		return err
	}
	if err := t.takeOverToolColumns(ctx, step.Do == plan.StartAdoption); err != nil {
		return err
	}
	t.reportNewFacts()
	t.ClearPendingDeletes()
	t.Attempt.Batch.Recount, t.Attempt.Batch.Created = !created, created
	if err := t.Save(ctx, ledger.SetFacts{Facts: f.Current()}, start); err != nil {
		return err
	}
	return t.StartSlot(ctx)
}

// takeEpochForFullPass first refuses a table in the target that the rows would not fit.
func (t *Table) takeEpochForFullPass(ctx context.Context, step plan.Step) (err error) {
	if step.Do == plan.StartAdoption {
		err = t.CheckAdoptable(ctx)
	} else if t.Survey.Head == nil {
		err = t.CheckTypes()
	}
	if err == nil {
		err = t.TakeEpoch(ctx)
	}
	if request := t.Job.Request; request.Kind == job.Adopt {
		t.Attempt.Audit("adopt", fmt.Sprintf("%d rows", t.Survey.Rows), request.Actor)
	} else if request.Kind == job.Reload {
		t.Attempt.Audit("reload", "", request.Actor)
	}
	return err
}

func (t *Table) splitFullPass(ctx context.Context, start *ledger.StartFullPass) (err error) {
	if scope := &start.Scope; start.Pass.Kind == job.Adoption && !scope.Admitted.IsZero() {
		// The copy may have rows from before `since`.
		earliest, found, err := t.Replica.EarliestCursor(ctx, t.Relation.Cursor, t.Relation.CursorTick())
		if err != nil {
			return err
		}
		if found && earliest.Before(scope.Admitted) {
			scope.Kept = &earliest
		}
	}
	if start.Pass.Mark, err = t.FirstWatermark(ctx); err != nil {
		return err
	}
	if t.inCut && start.Pass.Kind == job.Backfill && t.Relation.IsOneSmallChunk() {
		// The cut takes a baseline as it reads the table. If a job resumes the pass without one, the next sweep compares.
		start.Pass.ID, start.Pass.Chunks, start.Pass.Baseline = t.Attempt.Batch.ID, 1, t.baseline
		start.Pass.Rows, _ = t.Relation.RoughRows()
		return nil
	}
	return t.splitInto(ctx, keysOrPages, start.Pass, start.Scope.Admitted)
}

// ranges says what a pass's chunks may be.
type ranges int

const (
	keysOnly ranges = iota
	keysOrPages
)

// split divides a pass into key ranges, adds their bounds to the batch, and takes a sweep's baseline.
func (t *Table) split(ctx context.Context, pass *job.Pass, since time.Time) error {
	return t.splitInto(ctx, keysOnly, pass, since)
}

func (t *Table) splitInto(ctx context.Context, allowed ranges, pass *job.Pass, since time.Time) error {
	pass.ID, pass.Pages = t.Attempt.Batch.ID, job.PageChunks{}
	filter := FilterOf(*pass, job.Lease{Since: since, ComparedSince: t.Ledger.Scope.Kept, Zones: t.writerZones()})
	var bounds []schema.Key
	err := t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
		if err := snapshot.RefuseNullKeys(ctx, filter); err != nil {
			return err
		}
		if bounds, pass.Rows, err = snapshot.Split(ctx, filter, t.Config.Backfill.ChunkRows); err != nil {
			return err
		}
		pass.Chunks = len(bounds) + 1
		if pass.Baseline, err = snapshot.Baseline(ctx); err != nil || allowed == keysOnly {
			return err
		}
		if pass.Pages, err = snapshot.SplitByPages(ctx, filter, *pass); pass.Pages.Count > 0 {
			bounds, pass.Chunks = nil, pass.Pages.Count+1 // The last stands for the key ranges, until they are known.
		}
		return err
	})
	if len(bounds) > 0 {
		t.Attempt.SetList(chunksList(pass.Kind), bounds)
	}
	return err
}

// resume hands out the chunks of a pass that have no receipt.
func (t *Table) resume(ctx context.Context, pass job.Pass, own bool) (job.Plan, error) {
	// A chunk of an earlier epoch may commit until this one is taken, so the receipts are read after it.
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Plan{}, err
	}
	finished, err := t.Replica.FinishedChunks(ctx, pass.ID)
	if err != nil {
		return job.Plan{}, err
	}
	for chunk := 0; pass.Pages.KeysSplit && chunk < pass.Pages.Count; chunk++ {
		finished[chunk] = true // Their receipts may have an earlier id of the pass.
	}
	return plan.Chunks(pass, finished, own), nil
}

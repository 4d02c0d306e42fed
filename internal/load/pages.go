package load

import (
	"context"
	"errors"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// A pass by pages has two kinds of chunk. Ranges of pages read the rows that were written before the pass's baseline.
// Those all were in the baseline's snapshot, each in the page where it still is, so no key is read twice. Once every
// such chunk has committed, key ranges read the rows that were written since, wherever they are, and merge them.

// errPlanAgain ends the read of a chunk that the next plan replaces.
var errPlanAgain = errors.New("the pass needs other chunks")

// outgrown reports whether the written rows now need twice the key ranges that the pass has. Those then start again,
// which can happen only a few times.
func outgrown(pass job.Pass, bounds []schema.Key) bool {
	return len(bounds)+1 >= 2*(pass.Chunks-pass.Pages.Count)
}

// resumeByPages is resume for a pass by pages.
func (t *Table) resumeByPages(ctx context.Context, pass job.Pass) (job.Plan, error) {
	planned, err := t.resume(ctx, pass, plan.OwnsPass(t.Facts()))
	if err != nil || planned.Left == 0 {
		return planned, err
	}
	pagesDone := pass.Pages.KeysSplit || planned.Left == 1
	var gap string
	var bounds []schema.Key
	err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
		if gap, err = snapshot.PagesGap(ctx, pass.Baseline); err != nil || gap != "" || !pagesDone {
			return err
		}
		bounds, err = snapshot.SplitWritten(ctx, FilterOf(pass, t.Lease()), pass.Baseline, t.Config.Backfill.ChunkRows)
		return err
	})
	switch {
	case err != nil:
		return job.Plan{}, err
	case gap != "":
		// Key ranges end whatever happens to the table, and ranges of pages might never.
		t.Attempt.Warn("the table was being read by its pages, but " + gap + "; it is read again by its key, which takes longer")
		err = t.splitAgain(ctx)
	case pagesDone && (!pass.Pages.KeysSplit || outgrown(pass, bounds)):
		if pass.Pages.KeysSplit {
			pass.ID = t.Attempt.Batch.ID // The receipts of the earlier key ranges no longer count.
		}
		pass.Pages.KeysSplit, pass.Chunks = true, pass.Pages.Count+len(bounds)+1
		t.Attempt.SetList(chunksList(pass.Kind), bounds)
		t.Attempt.Add(ledger.SplitPassAgain{Pass: pass})
	default:
		// With a chunk left that it was not given, the job plans again instead of ending the pass.
		planned.Todo = slices.DeleteFunc(planned.Todo, func(chunk int) bool { return !pass.Pages.KeysSplit && chunk == pass.Pages.Count })
		return planned, nil
	}
	if err != nil {
		return job.Plan{}, err
	}
	if err := t.Save(ctx); err != nil {
		return job.Plan{}, err
	}
	return t.resume(ctx, *t.Ledger.Pass, plan.OwnsPass(t.Facts()))
}

// loadByPages commits a chunk of either kind.
func (a *Attempt) loadByPages(ctx context.Context) (job.Report, error) {
	pass := *a.Pass
	a.Batch.Pass, a.Batch.Chunk, a.Batch.Force = pass.ID, a.Index, a.Batch.Force || pass.Force
	if a.Index >= pass.Pages.Count && a.Batch.Mode == warehouse.Append {
		a.Batch.Mode = warehouse.Upsert
	}
	receipt, err := a.Run(ctx, func() (err error) {
		filter := FilterOf(pass, a.Lease)
		if a.Index < pass.Pages.Count {
			filter = filter.UnmovedIn(pass.Pages, a.Index, pass.Baseline)
		} else {
			filter.WrittenSince = &pass.Baseline
			if filter.Range, err = a.boundsAt(ctx, chunksList(pass.Kind), a.Index-pass.Pages.Count, pass.Chunks-pass.Pages.Count); err != nil {
				return err
			}
		}
		return a.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
			// The snapshot's lock keeps a rewrite from coming between this check and the read.
			if err := a.checkChunks(ctx, snapshot); err != nil {
				return err
			}
			return a.Fetch(ctx, snapshot, filter)
		})
	})
	if errors.Is(err, errPlanAgain) {
		return job.Report{Again: true}, nil
	}
	return a.Report(receipt), err
}

// checkChunks returns errPlanAgain if resumeByPages would now give the pass other chunks.
func (a *Attempt) checkChunks(ctx context.Context, snapshot *postgres.Snapshot) error {
	pass := *a.Pass
	gap, err := snapshot.PagesGap(ctx, pass.Baseline)
	var bounds []schema.Key
	if err == nil && gap == "" && pass.Pages.KeysSplit {
		bounds, err = snapshot.SplitWritten(ctx, FilterOf(pass, a.Lease), pass.Baseline, a.Config.Backfill.ChunkRows)
	}
	if err == nil && (gap != "" || outgrown(pass, bounds)) {
		return errPlanAgain
	}
	return err
}

package load

import (
	"cmp"
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Chunk reads one chunk of a pass and commits it.
func Chunk(ctx context.Context, p *Pipeline, step job.Step) (job.Report, error) {
	a := p.NewAttempt(step, string(step.Pass.Kind))
	if m, ok := methods[step.Pass.Kind]; ok {
		return m.load(a, ctx)
	}
	a.Batch.Backfills = step.Pass.Kind == job.Backfill || step.Pass.WasBackfill
	switch step.Pass.Kind {
	case job.Backfill:
		a.Batch.Mode = warehouse.Append
	case job.Adoption:
		a.Batch.Mode = warehouse.Compare
	default:
		a.Batch.Force = step.Pass.Kind == job.Reread || step.Pass.Kind == job.Fill
	}
	if step.Pass.Pages.Count > 0 {
		return a.loadByPages(ctx)
	}
	return a.loadRange(ctx, func(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter) error {
		return a.Fetch(ctx, snapshot, filter)
	})
}

// loadRange commits what read puts into the batch for the chunk's key range. A pass of one chunk ends in the same
// transaction.
func (a *Attempt) loadRange(ctx context.Context, read func(context.Context, *postgres.Snapshot, postgres.Filter) error) (job.Report, error) {
	pass := *a.Pass
	a.Batch.Pass, a.Batch.Chunk, a.Batch.Force = pass.ID, a.Index, a.Batch.Force || pass.Force
	if pass.Chunks == 1 {
		a.finishPass()
	}
	receipt, err := a.Run(ctx, func() (err error) {
		filter := FilterOf(pass, a.Lease)
		if filter.Range, err = a.Bounds(ctx, chunksList(pass.Kind), pass.Chunks); err != nil {
			return err
		}
		return a.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error { return read(ctx, snapshot, filter) })
	})
	return a.reportPass(receipt, pass.Chunks == 1), err
}

// FilterOf selects a pass's rows.
func FilterOf(pass job.Pass, lease job.Lease) postgres.Filter {
	filter := postgres.Filter{From: pass.From, To: pass.To, FromID: pass.FromID, ToID: pass.ToID, Zones: lease.Zones, AnyOf: pass.Columns, Since: lease.Since}
	switch pass.Kind {
	case job.Window:
		if pass.WrittenSince.Xmin != 0 {
			filter.WrittenSince = &pass.WrittenSince
		}
	case job.ExtendSince:
		filter.Since = pass.From
	case job.Xmin:
		filter.From, filter.WrittenSince = time.Time{}, &pass.WrittenSince
		// It vouches for every replicated row, as a reconciliation does.
		filter.Since = *cmp.Or(lease.ComparedSince, &lease.Since)
	}
	return filter
}

// FinishPass ends a pass of several chunks, all of which have committed.
func FinishPass(ctx context.Context, p *Pipeline, step job.Step) (job.Report, error) {
	a := p.NewAttempt(step, "finish")
	a.finishPass()
	a.SetList(chunksList(step.Pass.Kind), nil)
	receipt, err := a.Commit(ctx)
	return a.reportPass(receipt, true), err
}

func (a *Attempt) reportPass(receipt ledger.Receipt, ended bool) job.Report {
	report := a.Report(receipt)
	if ended {
		report.LastRead = a.lastRead()
	}
	return report
}

// finishPass makes the batch the one that ends the pass, and so moves the watermark.
func (a *Attempt) finishPass() {
	pass := *a.Pass
	if a.Batch.Mark = pass.Mark; pass.Kind.IsWindow() {
		a.Batch.Span = pass.Span()
	}
	a.Add(ledger.FinishPass{Pass: pass})
}

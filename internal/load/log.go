package load

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// planLog plans the rows that the log names. The position was read after the clock, which puts every commit before
// the watermark within it.
func (t *Table) planLog(ctx context.Context, pass job.Pass) (job.Plan, error) {
	pass.Mark, pass.LSN = t.Seen.Mark(), max(t.Identity.LSN, t.Ledger.LSN)
	return t.planOneChunk(ctx, pass)
}

// loadLog loads a stretch of the log. The slot advances only after the commit, so a crash between the two leaves
// it behind, and the next plan catches it up from the receipt.
func (a *Attempt) loadLog(ctx context.Context) (job.Report, error) {
	a.Batch.Force, a.Job.Position.Slot = a.Pass.Force, a.Lease.Slot
	log, err := a.Pipeline.logByState(ctx, a.Job)
	if err != nil {
		return job.Report{}, err
	}
	receipt, err := a.Run(ctx, func() error {
		relation, err := a.Pipeline.Source.Describe(ctx, a.Config)
		if err != nil {
			return err
		}
		changes, err := log.Peek(ctx, relation.KeyNames(), a.Pass.LSN, changesPerBatch(a.Config))
		if err != nil {
			return err
		}
		a.Lease.Long = a.Config.MaxRowsPerSecond > 0 && isSlow(a.Config, changes.Rows())
		if changes.End >= a.Pass.LSN {
			a.Batch.Mark = a.Pass.Mark
		}
		return a.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
			return a.readLogged(ctx, snapshot, changes)
		})
	})
	if err != nil {
		return job.Report{}, err
	}
	report := a.reportPass(receipt, !receipt.Mark.At.IsZero())
	report.Again = receipt.Mark.At.IsZero()
	return report, log.Advance(ctx, receipt.Ledger.LSN)
}

func (a *Attempt) readLogged(ctx context.Context, snapshot *postgres.Snapshot, changes postgres.Changes) error {
	a.Add(ledger.ApplyLog{End: changes.End, Unlisted: changes.Unlisted})
	keys, err := snapshot.Respell(ctx, changes.Keys)
	if err != nil {
		return err
	}
	return a.fetchKeys(ctx, snapshot, Distinct(keys))
}

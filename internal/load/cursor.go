package load

import (
	"cmp"
	"context"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// SequenceRestarted warns of a window that has every id.
const SequenceRestarted = "reading every row, because the cursor's sequence was restarted, set back or altered, and may give out the same ids again"

// planWindow plans the rows whose cursor has moved since the watermark.
func (t *Table) planWindow(ctx context.Context, pass job.Pass) (job.Plan, error) {
	mark, restarted, err := t.readWatermark(ctx, t.Job.Position.Mark)
	if err != nil {
		return job.Plan{}, err
	}
	if pass.Mark = mark; restarted {
		pass.FromID = nil
		t.Attempt.Warn(SequenceRestarted)
	} else if last := t.lastRead(); last != nil && !pass.Force && postgres.WithinSweep(last.Xmin, t.Seen.Xid) {
		// A row of the overlap that has not been written since the last window was in that window.
		pass.WrittenSince.Xmin, pass.Skipped = last.Xmin, t.Config.Overlap
	}
	return t.planRange(ctx, pass)
}

// planRange counts first, through the index, so that a range of the cursor that is too large is held unread, and
// a large one is loaded in bounded batches.
func (t *Table) planRange(ctx context.Context, pass job.Pass) (_ job.Plan, err error) {
	if pass.Rows, err = t.measure(ctx, FilterOf(pass, t.Lease())); err != nil {
		return job.Plan{}, err
	}
	return t.planCounted(ctx, pass)
}

func (t *Table) planCounted(ctx context.Context, pass job.Pass) (job.Plan, error) {
	approval := t.Job.Approval
	switch hold := plan.VolumeHold(*t.Job, pass); {
	case hold != nil:
		return job.Plan{Action: job.Done, Report: job.Report{Hold: hold}}, nil
	case pass.Rows <= changesPerBatch(t.Config) && !approval.Volume:
		return t.planOneChunk(ctx, pass)
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Plan{}, err
	}
	if approval.Volume {
		t.Attempt.Audit("approve", "a window above max_rows", approval.Actor)
	}
	if err := t.split(ctx, &pass, t.Ledger.Scope.Admitted); err != nil {
		return job.Plan{}, err
	}
	return plan.Chunks(pass, nil, true), t.Save(ctx)
}

// measure counts a window as exactly as its limits need: well within both, too high a figure does no harm.
func (t *Table) measure(ctx context.Context, window postgres.Filter) (rows int64, err error) {
	batch := changesPerBatch(t.Config)
	allowed := cmp.Or(t.Config.MaxRows, batch)
	err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
		var known bool
		if rows, known, err = snapshot.Gauge(ctx, window); err != nil || known && rows <= min(batch, allowed) {
			return err
		}
		rows, err = snapshot.Count(ctx, window, max(batch, allowed)+1)
		return err
	})
	return rows, err
}

func (a *Attempt) loadWindow(ctx context.Context) (job.Report, error) {
	return a.loadRange(ctx, func(ctx context.Context, snapshot *postgres.Snapshot, window postgres.Filter) error {
		if err := a.fetchUnique(ctx, snapshot, window); err != nil {
			return err
		}
		if err := a.listDeletedKeys(ctx, snapshot, window); err != nil {
			return err
		}
		return a.endRead(ctx, snapshot, window, a.fetched)
	})
}

// fetchUnique is Fetch for a window, which may hold only one of a key's rows. That would overwrite the other.
func (a *Attempt) fetchUnique(ctx context.Context, snapshot *postgres.Snapshot, window postgres.Filter) error {
	if err := a.Fetch(ctx, snapshot, window); err != nil || a.Batch.Rows.Count == 0 || !snapshot.FindsKeysCheaply() {
		return err
	}
	return RefuseDuplicateKey(ctx, snapshot, window)
}

func (a *Attempt) listDeletedKeys(ctx context.Context, snapshot *postgres.Snapshot, window postgres.Filter) error {
	gone, err := a.DeletedKeys(ctx, snapshot, window)
	a.ListDeletes(ledger.SyncDeletes, gone)
	return err
}

// DeletedKeys returns the replicated rows that the source says have gone: by its delete log, or by leaving the
// table's filter within the window.
func (a *Attempt) DeletedKeys(ctx context.Context, snapshot *postgres.Snapshot, window postgres.Filter) ([]schema.Key, error) {
	suspects, err := namedAsGone(ctx, snapshot, window, a.Index == 0)
	if err != nil {
		return nil, err
	}
	found, err := a.Verifier(snapshot).verifyReplicated(ctx, suspects)
	return found.Gone, err
}

// namedAsGone returns the keys that have left the table's filter within a window, and those in its delete log.
func namedAsGone(ctx context.Context, snapshot *postgres.Snapshot, window postgres.Filter, withLog bool) (keys []schema.Key, err error) {
	table := snapshot.Table
	if table.Where != "" || table.Deletes.When != "" {
		window.Departed = true
		if keys, err = snapshot.Keys(ctx, window); err != nil {
			return nil, err
		}
	}
	if table.Deletes.Log.Name == "" || !withLog || window.From.IsZero() {
		return keys, nil
	}
	logged, err := snapshot.DeletedKeys(ctx, window)
	return append(keys, logged...), err
}

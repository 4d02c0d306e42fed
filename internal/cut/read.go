package cut

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// memberLoad is what a cut has read of one member.
type memberLoad struct {
	warehouse.MemberLoad
	probe ledger.Probe
	// read is set if it has a digest.
	read job.TableRead
	// window is the volume of its window, if it has one.
	window job.Volume
	// oldSlot is the member's own slot, if this load has the last of it.
	oldSlot string
	close   *closing.Member
	facts   *load.Table
}

// reader fills one member's batch from the cut's snapshot. No key may be read twice, so each way of finding rows
// leaves out what the ways before it have found.
type reader struct {
	*attempt
	m        *member
	t        *load.Table
	batch    *load.Attempt
	cut      *postgres.Cut
	snapshot *postgres.Snapshot
	result   *memberLoad

	// pass is the member's way of finding changes.
	pass job.Pass
	rows *load.Rows
	// window selects the rows that were read by a filter, if any were. byKey are those that were read by key, and
	// goneByKey those that the same ways found deleted; both are sorted.
	window           *postgres.Filter
	windowRows       warehouse.Bucket
	byKey, goneByKey []schema.Key
	gone             *keyFile
	// level is the least comparison that the load needs. expected says that what it finds is no drift.
	level    job.Level
	expected bool
	drift    int64
	// repairs says that the rows which are being added are those that no sync would have brought.
	repairs bool
	// keepsRows says that the rows which are gone stay in the replica, because their deletes were cancelled.
	keepsRows bool
	// compared counts the rows that were read only to compare them.
	compared int64
}

// readMember reads one member that may have changed.
func (a *attempt) readMember(ctx context.Context, c *postgres.Cut, within *load.Pipeline, m *member) error {
	t, err := a.gather(ctx, within, m)
	if err != nil {
		return err
	}
	if t.Survey.Seq() != m.seq {
		return fault.New(fault.Fenced, "another job has committed to "+m.table.ID()+" during the cut, which committed nothing",
			"if that keeps happening, make sure that only one Temporal replicates this table")
	}
	step, err := plan.Next(t.Facts())
	switch {
	case err != nil:
		return err
	case step.Hold != nil:
		m.facts = t
		return &load.HeldError{Hold: *step.Hold}
	case step.StartsOver(), step.Do == plan.ApplySchemaChanges, t.ToolColumnsChanged(), t.Facts().Unseen != "" && !plan.Refreshes(t.Config):
		a.remember(a.memory.unsettled, m)
		return errAgain
	}
	t.TakeWatermark()
	m.warn(t.Attempt.Warnings...)
	j, gathered := t.Job, t.Attempt
	return reconcile.NarrowIfCrowded(j, func() error {
		t.Job, t.Attempt = j, gathered // A run points them at its own copies.
		r := &reader{attempt: a, m: m, t: t, cut: c, level: ledger.Deeper(m.level, t.Ledger.PendingReconcile)}
		return r.run(ctx)
	})
}

func (r *reader) run(ctx context.Context) (err error) {
	t := r.t
	if r.pass, err = plan.Changes(t.Facts()); err != nil {
		return err
	}
	r.pass.Force = r.pass.Force || r.forces(r.m)
	kind := r.pass.Kind
	if t.Ledger.Pass != nil && t.Ledger.Pass.Kind == job.Backfill {
		kind = job.Backfill
	}
	lease := t.Lease()
	lease.Epoch, lease.Seq = t.Survey.Epoch()+1, t.Survey.Seq()
	r.batch = t.Pipeline.NewAttempt(job.Step{Job: *t.Job, Lease: lease}, string(kind))
	t.Attempt, t.Job = r.batch, &r.batch.Job
	if r.batch.Dir, err = os.MkdirTemp(r.dir, ""); err != nil {
		return err
	}
	r.result, r.gone = &memberLoad{facts: t}, &keyFile{path: filepath.Join(r.batch.Dir, "gone")}
	err = r.batch.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
		r.snapshot = snapshot
		return r.read(ctx)
	})
	if err != nil {
		return errors.Join(err, os.RemoveAll(r.batch.Dir))
	}
	r.result.MemberLoad = warehouse.MemberLoad{Replica: r.batch.Replica, Batch: r.batch.Batch, Head: *t.Survey.Head}
	r.m.load = r.result
	r.m.warn(r.batch.Warnings...)
	return nil
}

func (r *reader) read(ctx context.Context) (err error) {
	b := &r.batch.Batch
	r.pass.Mark, b.Force = r.snapshot.Source.Mark(), r.pass.Force
	if plan.UsesCursor(r.t.Config) {
		r.pass.Mark = r.m.mark
	}
	if r.pass.Baseline, err = r.snapshot.Baseline(ctx); err != nil {
		return err
	}
	if r.pass.Kind == job.Refresh && !r.snapshot.Filtered {
		b.Mode = warehouse.Replace
	}
	if r.t.Job.Request.Kind == job.Close {
		if r.result.close, err = closing.BeginMember(ctx, r.t, r.snapshot); err != nil {
			return err
		}
	}
	r.rows = r.batch.NewRows(r.snapshot)
	defer func() {
		if err != nil {
			r.rows.Abort()
		}
	}()
	ends, err := r.readChanges(ctx)
	if err != nil {
		return err
	}
	r.gone.synced = r.gone.count
	compared, err := r.compare(ctx)
	if err != nil {
		return err
	}
	if err := r.rows.Close(); err != nil {
		return err
	}
	b.Mark, b.Rows.Read.RowsRead = r.pass.Mark, max(b.Rows.Count, r.compared)
	if err := r.listDeletes(ctx); err != nil {
		return err
	}
	r.record(compared, ends)
	if err := r.digest(ctx); err != nil {
		return err
	}
	if b.Repaired = load.Distinct(b.Repaired); r.result.close == nil {
		return nil
	}
	return r.result.close.Measure(ctx, r.snapshot, compared[len(compared)-1])
}

// record adds the transitions. Comparisons come first, since nothing is verified while one is pending.
func (r *reader) record(compared []job.Comparison, ends []ledger.Transition) {
	b, t := &r.batch.Batch, r.t
	b.Rows.Read.Drift = r.drift
	if r.keepsRows {
		r.batch.Audit("cancel", fmt.Sprintf("kept %s that the source no longer has", words.Rows(r.gone.count)), r.m.orders.KeptBy)
	}
	for _, c := range compared {
		b.Recount = true
		r.batch.Add(ledger.FinishComparison{Comparison: c, Filtered: r.snapshot.Filtered || r.keepsRows})
	}
	r.batch.Add(ends...)
	if r.keepsRows {
		r.batch.Add(ledger.Cancel{})
	}
	probe := &r.result.probe
	probe.Cursors, probe.Zones = t.Relation.Cursors(), r.batch.Lease.Zones
	if t.ChangesOnlyByWrite() && !r.keepsRows {
		probe.Xmin = r.pass.Baseline.Xmin
	}
}

// listDeletes puts the deletes into the batch, if deletes.max allows them.
func (r *reader) listDeletes(ctx context.Context) error {
	if r.gone.count == 0 {
		return nil
	}
	_, live, err := r.batch.Replica.Exposure(ctx, ledger.SyncDeletes)
	if err != nil {
		return err
	}
	j := r.batch.Job
	// New rows commit with the deletes, so those do not empty the replica.
	j.Settings.Table.Deletes.AllowEmpty = j.Settings.Table.Deletes.AllowEmpty || r.batch.Batch.Rows.Count > 0
	if hold := plan.DeletesHold(j, r.gone.count, live); hold != nil {
		// A cancel covers as many rows as an approval would have.
		j.Approval.Deletes = r.m.orders.KeepRows
		if r.keepsRows = j.Approval.Deletes > 0 && plan.DeletesHold(j, r.gone.count, live) == nil; r.keepsRows {
			return nil
		}
		return &load.HeldError{Hold: *hold}
	}
	r.batch.AuditApprovedDeletes()
	r.batch.Batch.MoreDeletes = r.gone.each
	return nil
}

// unread returns, sorted, the keys whose rows the batch does not have yet.
func (r *reader) unread(ctx context.Context, keys []schema.Key) ([]schema.Key, error) {
	if keys = load.Without(load.Distinct(slices.Clone(keys)), r.byKey); r.window == nil {
		return keys, nil
	}
	inside, err := load.KeysAmong(ctx, r.snapshot, keys, *r.window)
	return load.Without(keys, inside), err
}

// readKeys reads the rows with some keys, and notes those that have gone.
func (r *reader) readKeys(ctx context.Context, keys []schema.Key) error {
	if keys = load.Distinct(keys); r.window == nil && r.byKey == nil && !r.repairs {
		unread, err := r.rows.CopyPresent(ctx, keys)
		if err != nil {
			return err
		}
		if r.byKey, keys = load.Without(keys, unread), unread; len(keys) == 0 {
			return nil
		}
	}
	toLoad, gone, err := r.batch.SortKeys(ctx, r.snapshot, keys)
	if err != nil {
		return err
	}
	_, err = r.take(ctx, toLoad, gone, true)
	return err
}

// take loads and deletes rows by key, unless the batch does already, and counts those that it adds. Keys that cannot
// come up again need not be remembered.
func (r *reader) take(ctx context.Context, toLoad, gone []schema.Key, remember bool) (added [2]int64, err error) {
	if toLoad, err = r.unread(ctx, toLoad); err != nil {
		return added, err
	}
	if gone = load.Without(load.Distinct(gone), r.goneByKey); r.batch.Batch.Mode == warehouse.Replace {
		gone = nil // The target finds them.
	}
	if remember {
		r.byKey, r.goneByKey = load.Distinct(append(r.byKey, toLoad...)), load.Distinct(append(r.goneByKey, gone...))
	}
	if r.repairs && r.batch.Batch.Books != nil {
		r.batch.Batch.Repaired = append(r.batch.Batch.Repaired, toLoad...)
	}
	added = [2]int64{int64(len(toLoad)), int64(len(gone))}
	return added, errors.Join(r.gone.add(gone), r.rows.Copy(ctx, load.ByKeys(toLoad, postgres.Filter{})...))
}

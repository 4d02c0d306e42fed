package cut

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// readChanges reads what the member's method finds, and returns the transitions that end its pass.
func (r *reader) readChanges(ctx context.Context) (ends []ledger.Transition, err error) {
	t, b := r.t, &r.batch.Batch
	whole := postgres.Filter{Since: r.batch.Lease.Since}
	if t.Ledger.Pass != nil {
		pass := *t.Ledger.Pass
		if b.Pass = pass.ID; pass.Kind == job.Backfill {
			b.Mode, pass.Mark, pass.Baseline = warehouse.Append, r.pass.Mark, r.pass.Baseline
			err = r.readWindow(ctx, whole)
			r.countSource(r.rows.Count())
			return append(r.leaveOwnLog(), ledger.FinishPass{Pass: pass}), err
		}
		b.Force = true
		ends = append(ends, ledger.FinishPass{Pass: pass})
	}
	ends = append(ends, ledger.FinishPass{Pass: r.pass})
	var more []ledger.Transition
	switch r.pass.Kind {
	case job.Refresh:
		more, err = r.readWhole(ctx, whole)
	case job.ApplyLog:
		more, err = r.readLog(ctx)
	case job.Xmin:
		more, err = r.readWritten(ctx)
	default:
		err = r.readCursor(ctx)
	}
	if err == nil {
		err = r.takePendingDeletes(ctx)
	}
	if err == nil && t.Ledger.Pass != nil && r.pass.Kind != job.Refresh {
		err = r.fill(ctx, *t.Ledger.Pass)
	}
	return append(ends, more...), err
}

// fill reads the rows that have a value in a new column. It follows the changes, since only its own rows are repairs.
func (r *reader) fill(ctx context.Context, pass job.Pass) error {
	keys, err := r.snapshot.Keys(ctx, load.FilterOf(pass, r.batch.Lease))
	if err == nil {
		r.repairs = true
		_, err = r.take(ctx, keys, nil, true)
	}
	return err
}

// countSource records the source's rows for the next probe, which counts only a table that has no cursor.
func (r *reader) countSource(rows int64) {
	if !plan.UsesCursor(r.t.Config) {
		r.result.probe.Rows = rows
	}
}

// readWindow reads the rows that a filter selects. It comes before any other read.
func (r *reader) readWindow(ctx context.Context, window postgres.Filter) error {
	r.window = &window
	err := r.rows.Copy(ctx, window)
	if r.windowRows = r.rows.Summary(); err != nil || r.rows.Count() == 0 || !r.pass.Kind.IsWindow() || !r.snapshot.FindsKeysCheaply() {
		return err
	}
	return load.RefuseDuplicateKey(ctx, r.snapshot, window)
}

// guardVolume holds a window that has more rows than max_rows, and records its volume.
func (r *reader) guardVolume(rows int64) error {
	pass, j := r.pass, r.batch.Job
	pass.Rows, r.batch.Batch.Span = rows, pass.Span()
	r.result.window = job.Volume{Rows: rows, Span: r.batch.Batch.Span}
	if hold := plan.VolumeHold(j, pass); hold != nil {
		return &load.HeldError{Hold: *hold}
	}
	if j.Approval.Volume {
		r.batch.Audit("approve", "a window above max_rows", j.Approval.Actor)
	}
	return nil
}

// readCursor reads a window that has no upper bound. It leaves out the rows of the overlap that the last cut saw.
func (r *reader) readCursor(ctx context.Context) (err error) {
	if r.m.restarted {
		r.pass.FromID = nil
		r.batch.Warn(load.SequenceRestarted)
	}
	window := load.FilterOf(r.pass, r.batch.Lease)
	if !r.pass.Force {
		window.WrittenSince = r.writtenSince(r.m)
	}
	if window.WrittenSince != nil {
		r.pass.Skipped = r.t.Config.Overlap
	}
	var rows int64
	if limit := r.t.Config.MaxRows; limit > 0 {
		if rows, err = r.snapshot.Count(ctx, window, limit+1); err != nil {
			return err
		}
	}
	if err := r.guardVolume(rows); err != nil {
		return err
	}
	if err := r.readWindow(ctx, window); err != nil {
		return err
	}
	r.result.window.Rows = r.rows.Count()
	gone, err := r.batch.DeletedKeys(ctx, r.snapshot, window)
	if err == nil {
		_, err = r.take(ctx, nil, gone, true)
	}
	return err
}

// readWritten reads the rows with a new xmin. It compares keys only if the counts leave room for a delete.
func (r *reader) readWritten(ctx context.Context) ([]ledger.Transition, error) {
	if since := r.writtenSince(r.m); since != nil {
		r.pass.WrittenSince = *since
	}
	window := load.FilterOf(r.pass, r.batch.Lease)
	total, written, err := r.snapshot.CountWritten(ctx, window)
	if err == nil {
		err = r.guardVolume(written)
	}
	if err != nil {
		return nil, err
	}
	r.countSource(total)
	if r.batch.Lease.ComparedSince == nil {
		err = r.readWindow(ctx, window)
	} else if keys, keysErr := r.snapshot.Keys(ctx, window); keysErr != nil {
		err = keysErr
	} else {
		err = r.readKeys(ctx, keys) // It follows the rows that an earlier `since` admitted, and admits no others of their age.
	}
	if err != nil {
		return nil, err
	}
	if r.level == "" && r.pass.CountFindsDeletes {
		if none, err := r.noneDeleted(ctx, window, total, written); err != nil || none {
			r.batch.Batch.CountFlagged = r.t.Config.Deletes.Soft
			return []ledger.Transition{ledger.CompareCounts{At: r.pass.Mark.At, SourceRows: total, Proves: true}}, err
		}
	}
	r.level = ledger.Deeper(r.level, job.Keys)
	if plan.JoinsOnlyByWrite(r.t.Config) {
		return nil, nil
	}
	// A row that was written while it was outside such a filter can come back with no further write.
	gone, err := r.batch.DeletedKeys(ctx, r.snapshot, window)
	if err == nil {
		_, err = r.take(ctx, nil, gone, true)
	}
	return nil, err
}

// mostKeys bounds the keys of one member that a cut keeps in memory, or in a list in the target.
const mostKeys = 1_000_000

// noneDeleted decides before the snapshot is released. The replica has every row that was not written, so any
// further rows of it are either among the written ones, or deleted.
func (r *reader) noneDeleted(ctx context.Context, window postgres.Filter, total, written int64) (_ bool, err error) {
	live := r.t.Survey.Rows
	if r.t.Config.Deletes.Soft {
		if _, live, err = r.batch.Replica.Exposure(ctx, ledger.SyncDeletes); err != nil {
			return false, err
		}
	}
	further := live - (total - written)
	if further <= 0 || further > written || written > mostKeys {
		return further == 0, nil
	}
	keys, err := r.snapshot.Keys(ctx, window)
	if err == nil {
		err = r.batch.Replica.Hashes(ctx, keys, func(schema.Key, int64, int64) { further-- })
	}
	return further == 0, err
}

func (r *reader) readWhole(ctx context.Context, whole postgres.Filter) ([]ledger.Transition, error) {
	b := &r.batch.Batch
	b.Guard, b.Recount = r.batch.GuardDeletes, b.Force
	r.batch.AuditApprovedDeletes()
	err := r.readWindow(ctx, whole)
	r.countSource(r.rows.Count())
	return []ledger.Transition{ledger.ReplaceRows{At: r.snapshot.At, Filtered: r.snapshot.Filtered}}, err
}

// readLog reads the rows that the slot names, and those that it named while the member sat out.
func (r *reader) readLog(ctx context.Context) ([]ledger.Transition, error) {
	log, changes := r.m.row.Log, r.m.changes
	texts, incomplete := slices.Clone(changes.Keys), changes.Unlisted || log.Incomplete
	if own := r.t.OwnLog(); own != nil {
		// The member's own slot has all that the group's lacks.
		logged := []postgres.Logged{{Relations: r.m.published.Relations, Key: log.Key}}
		old, err := r.cut.Decode(ctx, own.Name, own.Name, logged)
		if err != nil {
			return nil, err
		}
		texts, incomplete = append(texts, old.Tables[0].Keys...), changes.Unlisted || old.Partial || old.Tables[0].Unlisted
	}
	if log.Pending > 0 && !incomplete {
		pending, err := r.batch.Replica.List(ctx, ledger.PendingKeys, 2*mostKeys)
		if err != nil {
			return nil, err
		}
		for _, key := range pending {
			parts, _ := key.Parts() // The log gives no NULL.
			texts = append(texts, parts)
		}
		incomplete = len(pending) == 0 // Something else has emptied the list.
	}
	if incomplete {
		r.level, r.expected = ledger.Deeper(r.level, job.Hashes), true
		r.batch.Warn("comparing every row's hash, because changes may have gone unseen: " + missedByLog)
		return r.leaveOwnLog(), nil
	}
	keys, err := r.snapshot.Respell(ctx, texts)
	if err == nil {
		err = r.readKeys(ctx, keys)
	}
	return r.leaveOwnLog(), err
}

// leaveOwnLog hands a member's own slot to the group, which drops it after the commit.
func (r *reader) leaveOwnLog() []ledger.Transition {
	own := r.t.OwnLog()
	if own == nil {
		return nil
	}
	r.result.oldSlot = own.Name
	return []ledger.Transition{ledger.NameSlot{}}
}

// takePendingDeletes finishes the deletes that a job of the member's own has listed. Those of a comparison are found
// again by the next one.
func (r *reader) takePendingDeletes(ctx context.Context) error {
	for _, list := range slices.Sorted(maps.Keys(r.t.Ledger.PendingDeletes)) {
		r.batch.SetList(list, nil)
		r.batch.Add(ledger.SetPendingDeletes{List: list})
	}
	listed := r.t.Ledger.PendingDeletes[ledger.SyncDeletes]
	if listed > mostKeys {
		r.level = ledger.Deeper(r.level, job.Keys)
	}
	if listed == 0 || listed > mostKeys {
		return nil
	}
	keys, err := r.batch.Replica.List(ctx, ledger.SyncDeletes, mostKeys)
	if err != nil {
		return err
	}
	return r.readKeys(ctx, keys)
}

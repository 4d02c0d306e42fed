package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// Reseeding is what a reseed commits.
type Reseeding struct {
	Reseed ledger.Reseed
	Slot   ledger.NameSlot
	// Mark is the new watermark. It is zero while a backfill is unfinished, and if the caller must ReadMark.
	Mark job.Mark
	// ReadMark says that the stored watermark is another source's or another method's. The caller gives SetMark the
	// one of now, since the comparison that follows covers all before it.
	ReadMark bool
	Warnings []string
}

// SetMark makes a watermark the table's, or that of its unfinished backfill.
func (r *Reseeding) SetMark(f TableFacts, mark job.Mark) {
	if r.Reseed.PassMark = &mark; f.Ledger.Complete {
		r.Mark = mark
	}
}

// Reseed returns what a reseed commits, or else the hold that it is no way out of.
func Reseed(f TableFacts) (r Reseeding, _ *job.Hold, _ error) {
	request, holds, l := f.Job.Request, Holds(f), f.Ledger
	if refusal, err := refuseReseed(f, holds); refusal != nil || err != nil {
		return r, refusal, err
	}
	r.Reseed.Table = f.table().ID()
	// A changed setting is accepted only by a reseed that answers that very hold, since it costs a full read.
	if len(holds) > 0 && (holds[0].Reason == job.SlotLost || holds[0].Reason == job.ScopeChanged) {
		r.Reseed.Scope, r.Reseed.OtherRows = new(f.scope()), holds[0].Reason == job.ScopeChanged
	}
	if request.AcceptSource && sourceHold(f) != nil {
		r.Reseed.NewSource, r.Reseed.OtherRows = true, true
	}
	loaded := l.Mark.At
	if position := f.Job.Position; position.Seq == f.Seq && position.Mark.At.After(loaded) {
		loaded = position.Mark.At // Idle syncs have moved it without a receipt.
	}
	switch at := request.Watermark.UTC(); {
	case !at.IsZero():
		r.Mark, r.Reseed.Rereads = job.Mark{At: at, Clock: at}, !at.After(l.LoadedThrough())
		if at.After(loaded) {
			r.Reseed.SkipsTo = at
		}
		r.Warnings = []string{"the watermark that this replaces was " + l.Mark.At.Format(time.RFC3339Nano)}
		if at.After(l.Mark.At) {
			r.Warnings = []string{fmt.Sprintf("changes between %s and the new watermark are skipped until a reconciliation finds them", l.Mark.At.Format(time.RFC3339))}
		}
	case request.WatermarkID != nil:
		r.takeID(f, *request.WatermarkID)
	case r.Reseed.NewSource || r.Reseed.Scope != nil && cursorChanged(l.Scope, *r.Reseed.Scope):
		r.ReadMark = true
	case l.Complete:
		r.Mark = l.Mark
	}
	// The slot's name may come from the owner, which this receipt replaces.
	r.Slot = ledger.NameSlot{Name: f.ownSlot(), LSN: l.LSN}
	if r.Reseed.Compares() {
		r.Slot, r.Warnings = Slot(f, true), append(r.Warnings, "the next sync also compares every row's hash")
	}
	return r, nil, nil
}

func cursorChanged(was, now ledger.Scope) bool {
	return now.Cursor != "" && (was.Cursor != now.Cursor || was.CursorUnit != now.CursorUnit)
}

// takeID moves a sequence's watermark, and leaves its time.
func (r *Reseeding) takeID(f TableFacts, id int64) {
	was := f.Ledger.Mark
	r.Mark = was
	r.Mark.Sequence = &job.SequenceMark{ID: id, Next: id, File: f.Relation.SequenceFile}
	if was.Sequence == nil || was.Sequence.File != f.Relation.SequenceFile || id > was.Sequence.ID {
		r.Reseed.SkipsTo = f.Source.Clock
		r.Warnings = []string{"rows up to that id that are not loaded yet are skipped until a reconciliation finds them"}
	} else {
		r.Warnings = []string{fmt.Sprint("the watermark that this replaces was id ", was.Sequence.ID)}
	}
}

func refuseReseed(f TableFacts, holds []job.Hold) (*job.Hold, error) {
	request, id := f.Job.Request, f.table().ID()
	for i, h := range holds {
		switch {
		case f.Seq == 0, h.Reason == job.ReplicaGone && holds[0].Reason != job.OtherOwner,
			h.Reason == job.OtherOwner && !request.TakeOver,
			h.Reason == job.ForeignTable && (i == 0 || f.Replica.unadoptable()),
			h.Reason == job.SourceChanged && !request.AcceptSource,
			i == 0 && (h.Reason == job.RowCount || h.Reason == job.SchemaChanged || h.Reason == job.ScopeChanged && f.keyChanged()):
			return &h, nil
		}
	}
	at := request.Watermark
	switch given := !at.IsZero() || request.WatermarkID != nil; {
	case f.Seq == 0:
		return nil, fault.New(fault.Usage, id+" has never been loaded, so there is nothing to resume",
			"run `"+job.Command("sync", id)+"`; to leave older rows out, set `since` first")
	case at.After(f.Source.Clock):
		return nil, fault.New(fault.Usage, fmt.Sprintf("the watermark %s is in the future: the source's time is %s", at.Format(time.RFC3339), f.Source.Clock.Format(time.RFC3339)),
			"give a time up to which the replica is known to be right, or use --from-target")
	case given && !UsesCursor(f.table()):
		return nil, fault.New(fault.Usage, id+" is not read by a cursor, so a watermark means nothing to it", "use --from-target")
	case given && !f.Ledger.Complete:
		return nil, fault.New(fault.Usage, id+" has an unfinished backfill, which has its own watermark", "use --from-target to finish it")
	}
	return nil, refuseOtherUnit(f, !at.IsZero(), request.WatermarkID != nil)
}

// Cancel returns the transition that drops what a cancelled job left, and whether it left anything that is ours to drop.
func Cancel(f TableFacts) (cancel ledger.Cancel, due bool) {
	request := f.Job.Request
	if request.Compared {
		cancel = ledger.Cancel{Compared: request.Level, Seq: request.ComparedSeq}
	}
	cancel.KeepsSyncDeletes = request.KeepDeletes || request.KeepSyncDeletes
	left := f.Ledger.Pass != nil && f.Ledger.Pass.Optional || len(f.Ledger.PendingDeletes) > 0 && !request.KeepDeletes
	return cancel, left && !slices.ContainsFunc(Holds(f), func(h job.Hold) bool { return h.Reason != job.RowCount })
}

package cut

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// finish commits what was read, and then lets the source discard the log.
func (a *attempt) finish(ctx context.Context) (job.Report, error) {
	if err := a.commitCut(ctx); err != nil {
		return job.Report{}, err
	}
	if a.stretch != nil {
		// The cut has committed, so it does not fail here. The next one catches the slot up.
		if err := a.log.Advance(ctx, a.record.LSN); err != nil {
			slog.Warn("the slot was not advanced", "group", a.settings.Name, "error", a.redact(err))
		}
		if a.stretch.Partial {
			return job.Report{Again: true}, nil
		}
	}
	findings, err := a.storeEvidence(ctx)
	if err != nil {
		return job.Report{}, err
	}
	a.recordTroubles(ctx)
	report := a.report(a.blockedHold())
	report.RetainedWAL, report.LastRead = a.retainedWAL(ctx), a.lastRead()
	if a.loads() {
		report.Mark, report.Window = a.mark(), a.volume()
	}
	report.Warnings = slices.Concat(findings, load.BehindWarnings(a.source), a.warnings)
	return a.closed(report), nil
}

// loads reports whether the cut loads its members. If not, it only keeps their keys, so that the slot can move on.
func (a *attempt) loads() bool {
	return !a.snapshot.Clock.IsZero() && len(a.blockers()) == 0 && (a.stretch == nil || !a.stretch.Partial)
}

// mark is the group's own watermark.
func (a *attempt) mark() job.Mark {
	if a.watermark.At.IsZero() {
		return a.snapshot.Mark()
	}
	return a.watermark
}

// commitCut tries again without a member that the target refuses.
func (a *attempt) commitCut(ctx context.Context) error {
	a.dropOldSlots(ctx)
	before := make([]ledger.Member, len(a.members))
	for i, m := range a.members {
		before[i] = m.row
		// A table that sits out before it has joined gets no row, since one with a row is never taken over.
		m.foreign = m.foreign || !m.known && m.seq > 0 && (m.facts == nil || !m.facts.Facts().Joined())
	}
	for {
		loaded := a.matching(func(m *member) bool { return a.loads() && m.load != nil })
		receipts, err := a.commit(ctx, a.assemble(loaded))
		if err == nil {
			a.noteCommit(ctx, loaded, receipts)
			return nil
		}
		refused, ok := errors.AsType[*warehouse.MemberError](err)
		if !ok {
			return err
		}
		if err := a.trouble(ctx, loaded[refused.Load], err); err != nil {
			return err
		}
		if a.again.Load() {
			return errAgain
		}
		for i, m := range a.members {
			m.row = before[i]
		}
	}
}

// assemble puts the transaction together, and brings the members' rows to where it leads.
func (a *attempt) assemble(loaded []*member) (c warehouse.Cut) {
	a.record.Watermark = a.watermark
	if a.stretch != nil {
		a.record.LSN = max(a.record.LSN, a.stretch.Next)
		for _, m := range a.onLog() {
			if change, due := a.accountForLog(m); due {
				c.Lists = append(c.Lists, warehouse.MemberList{Replica: m.replica, ListChange: change})
			}
		}
	}
	for _, m := range loaded {
		c.Loads = append(c.Loads, m.load.MemberLoad)
	}
	// Two cuts never have one instant, even if a standby's clock has not moved.
	at := a.snapshot.Clock
	for _, m := range a.members {
		if !at.After(m.row.Cut.At) {
			at = m.row.Cut.At.Add(time.Microsecond)
		}
	}
	if a.loads() {
		c.Own.Mark = a.mark()
		for _, m := range a.matching(func(m *member) bool { return !m.out && m.load == nil }) {
			table, mark := m.chosen(), a.snapshot.Mark()
			if plan.UsesCursor(table) {
				mark = m.mark
			}
			m.row.Cut = m.row.Cut.Unchanged(at, mark, a.snapshot.Xid, !plan.UsesCursor(table) && !table.FromLog)
			m.row.Cut.CommittedAt = time.Now().UTC()
		}
	}
	c.Members = func(receipts []ledger.Receipt) []warehouse.MemberRow {
		for i, m := range loaded {
			m.takeReceipt(receipts[i], at)
		}
		return a.rows(nil)
	}
	return c
}

func (m *member) takeReceipt(r ledger.Receipt, at time.Time) {
	m.row.Cut, m.row.Log.OldSlot = ledger.CutOf(r, at), cmp.Or(m.load.oldSlot, m.row.Log.OldSlot)
	if !r.Ledger.HasPendingWork() {
		m.row.Cut.Fingerprint, m.row.Cut.Probe = m.fingerprint, m.load.probe
	}
}

// leastPending is how many pending keys any member may have. Past the size of its table, comparing is cheaper.
const leastPending = 10_000

// accountForLog settles a member's share of the stretch that the slot is about to pass. A member that sits out keeps
// its keys in the target, so that it holds back no WAL.
func (a *attempt) accountForLog(m *member) (change warehouse.ListChange, due bool) {
	log := &m.row.Log
	log.LSN, change.List, change.Clear = a.record.LSN, ledger.PendingKeys, m.stalePending
	most := int64(mostKeys)
	if standing := m.row.Cut.Standing; standing.Complete {
		most = min(most, max(standing.Rows, leastPending))
	}
	covered := a.loads() && !m.out || m.comparedNext
	if !covered && !log.Incomplete && !m.changes.Unlisted {
		if keys := keysOf(m.changes); log.Pending+int64(len(keys)) <= most {
			change.Add, log.Pending = keys, log.Pending+int64(len(keys))
			return change, change.Clear || keys != nil
		}
	}
	change.Clear = change.Clear || log.Pending > 0
	log.Incomplete, log.Pending = !covered, 0
	return change, change.Clear
}

// keysOf returns each logged key once, as the log spells it.
func keysOf(changes postgres.Changes) (keys []schema.Key) {
	for _, texts := range changes.Keys {
		parts := make([][]byte, len(texts))
		for i, text := range texts {
			parts[i] = append([]byte{}, text...)
		}
		keys = append(keys, schema.NewKey(parts))
	}
	return load.Distinct(keys)
}

func (a *attempt) noteCommit(ctx context.Context, loaded []*member, receipts []ledger.Receipt) {
	for i, m := range loaded {
		r := receipts[i]
		m.seq, m.report.Counts, m.load.Head = r.Seq, r.Counts, r
		observe.Table{Pipeline: a.job.Settings.Pipeline, Name: m.table.ID()}.Batch(ctx, r.Kind, r.Counts, r.Read, r.Stage, r.Load)
	}
	for _, m := range a.members {
		m.known = m.known || !m.foreign
		if a.loads() && !m.out && m.report.Needs == nil {
			m.report.Ending = job.Succeeded
		}
	}
	a.dropOldSlots(ctx)
}

// dropOldSlots drops the slots that members had to themselves. Each stays on its row until that has been seen to work.
func (g *group) dropOldSlots(ctx context.Context) {
	for _, m := range g.members {
		if name := m.row.Log.OldSlot; name != "" {
			old := g.pipeline.Source.Log(name)
			if err := old.Drop(ctx); err != nil {
				m.warn(fmt.Sprintf("its own slot or publication is no longer used, but was not dropped: %s", g.redact(err)))
			} else {
				m.row.Log.OldSlot = ""
			}
		}
	}
}

func (a *attempt) volume() *job.Volume {
	var volume job.Volume
	for _, m := range a.members {
		if m.load != nil {
			volume.Rows += m.load.window.Rows
		}
	}
	if from := a.job.Position.Mark; !from.Clock.IsZero() {
		volume.Span = a.mark().Clock.Sub(from.Clock)
		return &volume
	}
	return nil
}

// recordTroubles notes in the target, for `runs`, each member that has just been held or has just failed.
func (a *attempt) recordTroubles(ctx context.Context) {
	for _, m := range a.members {
		r, cause := m.report, m.report.Error
		if r.Hold != nil {
			cause = r.Hold.Cause
		}
		if cause != "" && !m.orders.Troubled && m.seq > 0 && !m.foreign && !m.leftOut {
			_ = inspect.RecordEnding(ctx, a.pipeline.Store, a.jobFor(m, a.request(m)), r.Ending, cause) // The report has it too.
		}
	}
}

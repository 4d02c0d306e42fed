package cut

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/control"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Control carries out a request to a group that reads no rows.
func Control(ctx context.Context, p *load.Pipeline, j job.Job, redact Redact) (job.Report, error) {
	if j.Request.Kind == job.Signoff {
		return closing.Signoff(ctx, p, j)
	}
	if j.Request.RenamedFrom != "" {
		return rename(ctx, p, j, redact)
	}
	g, err := survey(ctx, p, j, redact)
	if err != nil {
		return job.Report{}, err
	}
	whole := len(j.Chosen) == 0
	switch holds := plan.GroupHolds(g.facts()); {
	case j.Request.Kind == job.Reseed && (whole || holds == nil):
		return g.reseed(ctx, holds, whole)
	case j.Request.Kind == job.Remove && whole:
		return job.Report{}, g.remove(ctx, holds)
	case holds != nil:
		return g.report(&holds[0]), nil
	case j.Request.Kind == job.Accept:
		return g.accept(ctx)
	case j.Request.Kind == job.Remove:
		return g.removeMembers(ctx)
	}
	report := g.report(nil)
	report.Standing = nil // An inspection leaves the position, as it does a table's.
	return report, nil
}

// take records how a member's own control step ended.
func (g *group) take(m *member, report job.Report, err error) {
	switch m.warn(report.Warnings...); {
	case err != nil:
		g.fail(m, err)
	case report.Hold != nil:
		m.hold(*report.Hold)
	default:
		m.report.Ending, m.report.Estimate = job.Succeeded, report.Estimate
	}
}

// reseed resumes the group from the target. Its own receipt comes last, so that a crash leaves it held.
func (g *group) reseed(ctx context.Context, holds []job.Hold, whole bool) (job.Report, error) {
	request := g.job.Request
	var newSource bool
	for _, h := range holds {
		if h.Reason == job.OtherOwner && !request.TakeOver || h.Reason == job.SourceChanged && !request.AcceptSource {
			return g.report(&h), nil
		}
		newSource = newSource || h.Reason == job.SourceChanged
	}
	given := !request.Watermark.IsZero() || request.WatermarkID != nil
	members := g.matching(func(m *member) bool { return m.report.Chosen && !m.leftOut })
	missing, err := g.lackedByNewSource(ctx, members, newSource)
	if err != nil {
		return job.Report{}, err
	}
	err = forEach(ctx, members, func(ctx context.Context, m *member) error {
		if m.report.Ending = job.Succeeded; missing[m] {
			return g.reseedMissing(ctx, m)
		}
		// What the last cut left needs nothing but the group's own receipt.
		if whole && !given && !newSource && m.inLastCut() && !m.orders.Troubled {
			return nil
		}
		report, err := g.reseedMember(ctx, m, whole, holds != nil, newSource)
		if fault.ClassOf(err) == fault.Transient && err != nil {
			return err
		}
		g.take(m, report, err)
		return nil
	})
	if err != nil {
		return job.Report{}, err
	}
	if newSource && slices.ContainsFunc(members, func(m *member) bool { return m.out && m.seq > 0 }) {
		return g.report(&holds[0]), nil // Its receipts would go on vouching for that member.
	}
	if err := g.resetLostSlot(ctx, newSource); err != nil {
		return job.Report{}, err
	}
	entry := warehouse.Entry{At: time.Now(), Job: g.job.ID, Action: "reseed", Actor: request.Actor, Detail: "from " + g.store.Head.Ledger().Owner}
	if _, err := g.commit(ctx, warehouse.Cut{Own: warehouse.Batch{Audit: []warehouse.Entry{entry}}, Members: g.rows}); err != nil {
		return job.Report{}, err
	}
	report := g.report(nil)
	report.Mark = g.store.Head.Ledger().Mark
	return report, nil
}

// reseedMember reseeds one table. A reseed of the whole group leaves out those that it has nothing to do with.
func (g *group) reseedMember(ctx context.Context, m *member, whole, groupHeld, newSource bool) (report job.Report, err error) {
	if m.facts, err = g.pipeline.GatherFacts(ctx, g.jobFor(m, g.job.Request)); err != nil {
		return report, err
	}
	t, request := m.facts, &m.facts.Job.Request
	m.seq, m.foreign = t.Survey.Seq(), t.Survey.Head != nil && !t.Facts().Joined()
	if newSource && m.seq > 0 {
		// An unchanged member's receipt may be from before what the source has lost.
		t.Ledger.Source = g.store.Head.Ledger().Source
	}
	if sequence := t.Relation.Sequence != nil; whole && (!plan.UsesCursor(t.Config) || !t.Ledger.Complete || sequence != (request.WatermarkID != nil)) {
		request.Watermark, request.WatermarkID = time.Time{}, nil
	}
	holds := plan.Holds(t.Facts())
	if whole && request.Watermark.IsZero() && request.WatermarkID == nil && (m.seq == 0 || holds == nil) {
		return report, nil
	}
	// Accepting a changed setting costs a full read, so that takes a reseed of its own.
	if groupHeld && !newSource && holds != nil && holds[0].Reason == job.ScopeChanged {
		return job.Report{Hold: &holds[0]}, nil
	}
	if report, err = control.ReseedTable(ctx, t); err == nil && report.Hold == nil {
		m.seq, m.foreign, m.row.Cut = t.Survey.Seq(), false, ledger.MemberCut{}
	}
	return report, err
}

// lackedByNewSource finds the loaded members that a restored or other source does not have.
func (g *group) lackedByNewSource(ctx context.Context, members []*member, newSource bool) (map[*member]bool, error) {
	if !newSource {
		return nil, nil
	}
	entries, err := g.pipeline.Source.Catalog(ctx, tablesOf(members))
	missing := map[*member]bool{}
	for i, m := range members {
		missing[m] = entries[i].OID == 0 && m.known && m.seq > 0
	}
	return missing, err
}

// reseedMissing gives such a member a receipt that ends its cut, and has it compared if the table comes back.
func (g *group) reseedMissing(ctx context.Context, m *member) error {
	a := g.pipeline.NewAttempt(job.Step{Job: g.jobFor(m, g.job.Request)}, "reseed")
	survey, err := a.Replica.Survey(ctx)
	if err != nil || survey.Ledger().Group != m.table.Group {
		return err
	}
	if a.Lease.Epoch, err = a.Replica.TakeEpoch(ctx, survey); err != nil {
		return err
	}
	a.Begin("reseed")
	a.Add(ledger.RequireComparison{Cause: "the source was restored or replaced while it lacked the table"})
	receipt, err := a.Commit(ctx)
	m.seq = receipt.Seq
	m.warn("the source has no such table, so its replica is kept as it was")
	return err
}

// resetLostSlot makes the next cut start a new slot, and so compare the members that followed the old one.
func (g *group) resetLostSlot(ctx context.Context, newSource bool) error {
	if g.record.LSN == 0 {
		return nil
	}
	f, err := g.logFacts(ctx, g.groupLog())
	if err != nil {
		return err
	}
	if newSource || plan.GroupSlotHold(f) != nil {
		g.record.LSN = 0
	}
	// A slot of that name in another database is not ours.
	if !f.Ledger.Source.SameDatabase(f.Source.Source) {
		g.record.Slot = ""
	}
	return nil
}

// remove drops what the group has in the source, unless another Temporal has taken it over.
func (g *group) remove(ctx context.Context, holds []job.Hold) error {
	was := g.store.Head.Ledger()
	if g.store.Head.Seq() == 0 || slices.ContainsFunc(holds, func(h job.Hold) bool { return h.Reason == job.OtherOwner }) {
		return nil
	}
	if !was.Source.SameDatabase(load.LedgerSource(g.source)) {
		return nil
	}
	if err := g.dropLog(ctx); err != nil {
		return err
	}
	_, err := g.removeMembers(ctx)
	return err
}

// removeMembers retires the chosen members, and keeps their data. The next cut takes them out of the publication.
func (g *group) removeMembers(ctx context.Context) (job.Report, error) {
	var c warehouse.Cut
	g.dropOldSlots(ctx)
	for _, m := range g.matching(func(m *member) bool { return m.report.Chosen }) {
		var report job.Report
		var err error
		if !m.leftOut {
			report, err = control.Remove(ctx, g.pipeline, g.jobFor(m, g.job.Request))
		}
		if g.take(m, report, err); err != nil {
			return job.Report{}, err
		}
		if m.leftOut = true; m.row.Log.Pending > 0 {
			c.Lists = append(c.Lists, warehouse.MemberList{Replica: m.replica, ListChange: warehouse.ListChange{List: ledger.PendingKeys, Clear: true}})
		}
	}
	if g.store.Head.Seq() == 0 {
		return g.report(nil), nil
	}
	// With no other member on the log, no cut may ever come to drop the slot.
	if len(g.onLog()) == 0 {
		if err := g.dropLog(ctx); err != nil {
			return job.Report{}, err
		}
	}
	c.Members = g.rows
	_, err := g.commit(ctx, c)
	return g.report(nil), err
}

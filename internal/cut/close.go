package cut

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// find compares one range of a member. A close takes its checksum in the same scan.
func (r *reader) find(ctx context.Context, within schema.Range, c job.Comparison) (load.Differences, error) {
	if r.result.close != nil {
		return r.result.close.Find(ctx, r.snapshot, within, c)
	}
	return reconcile.Find(ctx, r.batch, r.snapshot, within, c)
}

// tieOut runs a close's checks on the source, once every member has been read.
func (a *attempt) tieOut(ctx context.Context, within *load.Pipeline) error {
	if a.closing = nil; a.job.Request.Kind != job.Close || len(a.blockers()) > 0 || a.again.Load() {
		return nil
	}
	a.closing = &closing.Group{Job: a.job}
	a.closing.Job.Settings.Group = &a.settings
	for _, m := range a.members {
		a.closing.Members = append(a.closing.Members, m.load.close)
	}
	return a.closing.CheckSource(ctx, within.Source)
}

// storeEvidence adds up the target's side of a close, and commits its evidence. The members keep their cut.
func (a *attempt) storeEvidence(ctx context.Context) (warnings []string, _ error) {
	if a.closing == nil || !a.loads() || len(a.members) == 0 {
		return nil, nil
	}
	a.pipeline.Store.Renew() // An older session may miss the cut.
	err := forEach(ctx, a.members, func(ctx context.Context, m *member) error {
		return m.load.close.MeasureTarget(ctx, m.load.Head, a.held)
	})
	if err != nil {
		return nil, err
	}
	own, warnings, err := a.closing.Seal(ctx, a.pipeline, a.store)
	if err != nil {
		return nil, err
	}
	for _, m := range a.members {
		var found []string
		m.load.Batch, found = m.load.close.Batch()
		m.warn(found...)
	}
	return warnings, a.commitWithoutRows(ctx, own, a.members)
}

// commitWithoutRows commits members' batches that write no row, so each keeps the cut that it has.
func (g *group) commitWithoutRows(ctx context.Context, own warehouse.Batch, members []*member) error {
	c := warehouse.Cut{Own: own, Members: func(receipts []ledger.Receipt) []warehouse.MemberRow {
		for i, m := range members {
			if m.row.Cut.Standing.Seq == m.load.Head.Seq {
				m.row.Cut.Standing = m.row.Cut.After(receipts[i])
			}
		}
		return g.rows(nil)
	}}
	for _, m := range members {
		c.Loads = append(c.Loads, m.load.MemberLoad)
	}
	receipts, err := g.commit(ctx, c)
	for i := 0; err == nil && i < len(members); i++ {
		if members[i].seq = receipts[i].Seq; members[i].facts != nil {
			members[i].facts.Survey.Head = &receipts[i]
		}
	}
	return err
}

// closed is the report of a close whose evidence has been committed, maybe by an attempt whose answer was lost.
func (g *group) closed(report job.Report) job.Report {
	head := g.store.Head.Head
	if head == nil || head.Job != g.job.ID || head.Closed == nil {
		return report
	}
	report.Closed = head.Closed
	for i := range report.Members {
		report.Members[i].Ending = job.Succeeded
	}
	return report
}

// accept records, for all chosen members at once, the decision that a closed period may stay as it is.
func (g *group) accept(ctx context.Context) (job.Report, error) {
	if err := g.store.Prepare(ctx); err != nil {
		return job.Report{}, err
	}
	for _, m := range g.matching(func(m *member) bool { return m.report.Chosen && !m.leftOut }) {
		if m.report.Ending = job.Succeeded; m.seq == 0 || m.inLastCut() && m.row.Cut.Standing.Changed == nil {
			continue
		}
		survey, err := m.replica.Survey(ctx)
		if err != nil {
			return job.Report{}, err
		}
		period, err := closing.PeriodToAccept(g.job, survey.Ledger().Books)
		if err != nil {
			return job.Report{}, err
		}
		if !period.Pending() || survey.Ledger().Group != g.settings.Name {
			continue
		}
		a := g.pipeline.NewAttempt(job.Step{Job: g.jobFor(m, g.job.Request), Lease: job.Lease{Epoch: survey.Epoch() + 1}}, "accept")
		closing.AddAcceptance(a, period)
		m.load, m.report.Accepted = &memberLoad{MemberLoad: warehouse.MemberLoad{Replica: m.replica, Batch: a.Batch, Head: *survey.Head}}, &period.Changed
	}
	err := g.commitWithoutRows(ctx, warehouse.Batch{}, g.matching(func(m *member) bool { return m.load != nil }))
	return g.report(nil), err
}

package cut

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// lookUpMembers finds the members that are as the last cut left them, with a few statements for all.
func (a *attempt) lookUpMembers(ctx context.Context) error {
	entries, err := a.pipeline.Source.Catalog(ctx, tablesOf(a.members))
	if err != nil {
		return err
	}
	var candidates []*member
	var replicas []*warehouse.Replica
	for i, m := range a.members {
		m.entry, m.fingerprint = entries[i], load.Fingerprint(m.table, entries[i], a.source)
		if !m.out && m.inLastCut() && m.row.Cut.Fingerprint == m.fingerprint && !a.memory.unsettled[m.table.ID()] {
			candidates, replicas = append(candidates, m), append(replicas, m.replica)
		}
	}
	counts, err := a.store.Count(ctx, replicas)
	if err != nil {
		return err
	}
	for i, m := range candidates {
		m.settled = counts[i] == m.row.Cut.Standing.Rows
	}
	return a.findMissing(ctx)
}

// request is what the job asks of a member. The others of the group are synced.
func (a *attempt) request(m *member) job.Request {
	if listed := m.orders.Listed; listed != nil && !listed.Banded && (!m.report.Chosen || a.job.Request.Kind == job.Sync && !a.job.Request.IsRerun()) {
		return job.Request{Kind: job.Reconcile, Level: listed.Level}
	}
	if m.report.Chosen {
		return a.job.Request
	}
	return job.Request{Kind: job.Sync}
}

// forces reports whether the cut rewrites the member's rows even if their hash is equal.
func (a *attempt) forces(m *member) bool {
	return m.orders.Force || m.report.Chosen && a.job.Request.Force
}

// writesInChunks reports whether a request is always for a job of the member's own.
func writesInChunks(r job.Request) bool {
	return r.Kind == job.Reload || r.Kind == job.Adopt || r.IsRerun()
}

func (a *attempt) prepareMembers(ctx context.Context) error {
	unsettled := a.matching(func(m *member) bool {
		asked := m.report.Chosen && (a.job.Request.Kind == job.Reconcile || writesInChunks(a.job.Request))
		return !m.out && (!m.settled || asked || m.row.Log.Incomplete || a.mayHandBack(m))
	})
	return forEach(ctx, unsettled, func(ctx context.Context, m *member) error {
		return a.trouble(ctx, m, a.prepare(a.limitWaits(ctx, m), m))
	})
}

// prepare does for one member all that must come before the snapshot.
func (a *attempt) prepare(ctx context.Context, m *member) (err error) {
	if m.facts, err = a.gather(ctx, a.pipeline, m); err != nil {
		return err
	}
	if t := m.facts; t.Survey.Head != nil && !t.Facts().Joined() {
		if err := a.join(ctx, m); err != nil || m.out {
			return err
		}
	}
	if writesInChunks(a.request(m)) {
		return nil // That job may be the way out of a hold.
	}
	var step plan.Step
	var started bool
	m.facts, step, err = load.Prepare(ctx, m.facts, a.watermark, func(t *load.Table) bool {
		started = plan.Refreshes(t.Config) || a.affordsTable(t)
		return started
	})
	m.warn(m.facts.Attempt.Warnings...)
	if m.seq, m.settled = m.facts.Survey.Seq(), m.settled && m.seq == m.facts.Survey.Seq(); err != nil {
		return err
	}
	switch pass := m.facts.Ledger.Pass; {
	case step.Hold != nil:
		m.hold(*step.Hold)
	case step.StartsOver(), pass != nil && (!fitsInCut(m.facts) || !started && !a.affords(m.facts, rowsScanned(m.facts))):
		m.report.Needs = &job.Request{Kind: job.Sync}
	}
	return nil
}

// gather reads a member's facts. The planner would refuse any job but a sync for a table that is not loaded yet.
func (a *attempt) gather(ctx context.Context, p *load.Pipeline, m *member) (*load.Table, error) {
	t, err := p.GatherFacts(ctx, a.jobFor(m, job.Request{Kind: job.Sync}))
	if request := a.request(m); err == nil && !writesInChunks(request) && !t.Facts().NeedsBackfill() {
		t.Job.Request = request
	}
	return t, err
}

// join takes a table over from the workflow that has loaded it, if that has handed it over.
func (a *attempt) join(ctx context.Context, m *member) (err error) {
	t, position := m.facts, m.orders.HandedOver
	// A table that has left this group, or is in another, is not taken back by a workflow with older settings.
	mayJoin := !m.known && t.Ledger.Group == "" && t.Ledger.Table == m.table.ID()
	if mayJoin && position == nil {
		m.out, m.report.AskTable = true, true
		return nil
	}
	t.Job.Position = job.Position{Owner: a.job.Position.Owner}
	if mayJoin && position.Lineage != "" {
		t.Job.Position = *position
	}
	if hold := plan.JoinHold(t.Facts()); hold != nil {
		if m.foreign = true; !writesInChunks(a.request(m)) {
			m.hold(*hold)
		}
		return nil
	}
	if err := t.Join(ctx, a.jobFor(m, job.Request{}).Position); err != nil {
		return err
	}
	if m.facts, err = a.gather(ctx, a.pipeline, m); err == nil {
		m.seq = m.facts.Survey.Seq()
	}
	return err
}

// fitsInCut reports whether a member's pass is one that a cut can finish.
func fitsInCut(t *load.Table) bool {
	pass := t.Ledger.Pass
	return pass.Chunks == 1 && t.Ledger.Scope.Kept == nil && (pass.Kind == job.Fill || pass.Kind == job.Backfill && t.Ledger.Rows == 0)
}

// rowsScanned is the size of a member's pass. A fill looks at every row, however few have a value in the new column.
func rowsScanned(t *load.Table) int64 {
	if t.Ledger.Pass.Kind == job.Fill {
		return max(t.Ledger.Pass.Rows, t.Ledger.Rows)
	}
	return t.Ledger.Pass.Rows
}

func (a *attempt) affordsTable(t *load.Table) bool {
	rows, known := t.Relation.RoughRows()
	return known && a.affords(t, max(rows, t.Ledger.Rows))
}

// affords reports whether the cut may read so many more rows without keeping the other members waiting.
func (a *attempt) affords(t *load.Table, rows int64) bool {
	return t.IsSmall(rows) && a.budget.Add(-rows) >= 0
}

// handOutJobs decides which work is too large for the cut. The workflow starts those jobs once the cut has committed.
func (a *attempt) handOutJobs(ctx context.Context) error {
	for _, m := range a.members {
		request := a.request(m)
		switch {
		case m.orders.Busy && !m.blocks && m.report.Chosen && (writesInChunks(request) || request.Force || a.job.Request.Kind == job.Reconcile):
			m.report.Needs = &request // It waits its turn.
		case m.out:
			m.report.Needs = nil
		case writesInChunks(request):
			m.report.Needs = &request
		case m.report.Needs == nil && m.facts != nil:
			if err := a.trouble(ctx, m, a.planComparison(ctx, m)); err != nil {
				return err
			}
		}
		if m.report.Needs != nil {
			a.handOut(m)
		}
	}
	return nil
}

func (a *attempt) planComparison(ctx context.Context, m *member) error {
	t, request := m.facts, a.request(m)
	asked := m.report.Chosen && a.job.Request.Kind == job.Reconcile && !t.Facts().NeedsBackfill()
	if err := a.handBackListing(ctx, m); err != nil {
		return err
	}
	pending, missed := t.Ledger.PendingReconcile, m.row.Log.Incomplete && t.OwnLog() == nil
	needed := missed || pending != "" && pending != job.Keys
	switch {
	case !asked && !needed, t.Ledger.Pass != nil && t.Ledger.Pass.Kind == job.Backfill:
	case plan.Refreshes(t.Config), request.Where == "" && a.affordsTable(t):
		if asked {
			m.level = request.Level
		}
	// Under `hold` the others must wait for a member that is in step with them, so the cut compares it.
	case needed && request.Kind != job.Close && (a.settings.Skips || m.row.Cut.At.IsZero()):
		if missed {
			if err := t.TakeEpoch(ctx); err != nil {
				return err
			}
			if err := t.Save(ctx, ledger.RequireComparison{Cause: missedByLog}); err != nil {
				return err
			}
			m.seq = t.Survey.Seq()
			m.restartLog()
		}
		m.report.Needs, m.comparedNext = &job.Request{Kind: job.Sync}, t.Ledger.MustCompareRows()
	case asked:
		m.report.Needs = &request
	}
	return nil
}

// mayHandBack reports whether the member has a listing that a job of its own takes over if it has too many keys.
func (a *attempt) mayHandBack(m *member) bool {
	return m.orders.Listed != nil && !m.orders.Listed.Banded && a.settings.Skips && a.job.Request.Kind != job.Close
}

// handBackListing replaces a listing that has too many keys by a pending comparison of the same level.
func (a *attempt) handBackListing(ctx context.Context, m *member) error {
	if !a.mayHandBack(m) {
		return nil
	}
	t, listed := m.facts, *m.orders.Listed
	if keys, _, err := t.Replica.Exposure(ctx, reconcile.ListedKeys(listed)); err != nil || keys <= reconcile.MostListed {
		return err
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	// Rows that something else has added or deleted would hold the job that is to repair them.
	b := &t.Attempt.Batch
	b.Recount, b.Lists = true, append(b.Lists, warehouse.ListChange{List: reconcile.Lists, ClearAll: true})
	if err := t.Save(ctx, ledger.RequireComparison{Level: listed.Level, Cause: "more rows differ than a cut repairs"}); err != nil {
		return err
	}
	m.seq, m.settled, m.orders.Listed, m.report.ReplacesListing = t.Survey.Seq(), false, nil, true
	return nil
}

func (a *attempt) handOut(m *member) {
	m.report.Ending, m.report.Position = job.Unfinished, a.jobFor(m, job.Request{}).Position
	m.report.Position.Mark = job.Mark{} // The job goes by the receipts as they are by then.
	if m.report.Needs.Kind == job.Reconcile {
		return // It only lists keys.
	}
	m.out = true
	if m.facts != nil && m.facts.Facts().NeedsBackfill() {
		m.restartLog()
	} else if m.facts != nil && m.table.FromLog && m.facts.Facts().KeyNarrowed() {
		m.missLog() // Keys of the old type cannot be looked up.
	}
	// A reload may start the receipts anew.
	if m.row.Cut.Standing.Seq > m.seq {
		m.row.Cut = ledger.MemberCut{}
	}
}

// readCursorMarks gives each member with a cursor its watermark. An integer cursor needs a look at its table.
func (a *attempt) readCursorMarks(ctx context.Context) error {
	cursors := a.matching(func(m *member) bool { return !m.out && plan.UsesCursor(m.chosen()) })
	return forEach(ctx, a.keepUnmovedMarks(ctx, cursors), func(ctx context.Context, m *member) error {
		previous, columns := m.row.Cut.Mark, m.row.Cut.Probe.Cursors
		if t := m.facts; t != nil && !m.settled {
			if previous, columns = t.Job.Position.Mark, t.Relation.Cursors(); !t.Ledger.Complete {
				previous = t.Ledger.Pass.Mark
			}
		}
		if m.mark = a.watermark; !slices.ContainsFunc(columns, job.Cursor.IsInteger) {
			return nil
		}
		ctx = a.limitWaits(ctx, m)
		var relation *postgres.Relation
		err := a.pipeline.Source.Read(ctx, m.chosen(), func(snapshot *postgres.Snapshot) error {
			relation = snapshot.Relation
			return snapshot.RefuseWrongUnit(ctx)
		})
		if err == nil && relation.Sequence != nil {
			m.mark.Sequence, m.restarted, err = a.pipeline.Source.SequenceMark(ctx, relation, a.source, previous.Sequence)
		}
		return a.trouble(ctx, m, err)
	})
}

// keepUnmovedMarks spares idle members that look, and returns the others.
func (a *attempt) keepUnmovedMarks(ctx context.Context, members []*member) (others []*member) {
	var asked []*member
	var tables []postgres.IntegerCursor
	for _, m := range members {
		if last := m.row.Cut; m.settled && slices.ContainsFunc(last.Probe.Cursors, job.Cursor.IsInteger) {
			asked, tables = append(asked, m), append(tables, postgres.IntegerCursor{Table: m.chosen(), Cursors: last.Probe.Cursors, Mark: last.Mark.Sequence})
		} else {
			others = append(others, m)
		}
	}
	unmoved := a.pipeline.Source.Unmoved(ctx, a.source, tables)
	for i, m := range asked {
		if m.mark = a.watermark; unmoved[i] {
			m.mark.Sequence = m.row.Cut.Mark.Sequence
		} else {
			others = append(others, m)
		}
	}
	return others
}

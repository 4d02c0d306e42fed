// Package cut syncs a group: it reads all members in one snapshot of the source, and commits them in one
// transaction of the target.
//
//	survey -> watermark -> prepare the members -> the log -> snapshot: lock, decode, probe, read -> commit
//
// A member that has not changed costs one probe of the source, and no statement of its own in the target.
package cut

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Redact turns an error into text that may be stored in Temporal and in the target.
type Redact func(error) string

// group is a group as the source and the target have it now.
type group struct {
	pipeline *load.Pipeline
	job      job.Job
	settings config.Group
	redact   Redact
	store    *warehouse.Group
	source   postgres.Identity
	members  []*member
	// record is what the group's next receipt says.
	record ledger.RecordCut
}

// survey reads the group's standing and lists its members, with a few statements however many they are.
func survey(ctx context.Context, p *load.Pipeline, j job.Job, redact Redact) (*group, error) {
	g := &group{pipeline: p, job: j, settings: *j.Settings.Group, redact: redact, store: p.Store.Group(j.Settings.Table)}
	g.job.Settings.Group, g.job.Members, g.job.Chosen = nil, nil, nil
	if err := g.store.Refresh(ctx, j.Position.Seq); err != nil {
		return nil, err
	}
	rows, err := g.store.Members(ctx)
	if err != nil {
		return nil, err
	}
	// The source is identified after the target was read, so it has come at least as far as any receipt says.
	if g.source, err = p.Source.Identify(ctx); err != nil {
		return nil, err
	}
	tables, err := p.Members(ctx, g.settings)
	if err != nil {
		return nil, err
	}
	g.listMembers(tables, rows, j)
	was := g.store.Head.Ledger()
	g.record = ledger.RecordCut{Group: g.id(), Slot: was.Slot, LSN: was.LSN, ServerStarted: g.source.Started}
	if was.Facts == nil {
		return g, nil
	}
	// A restart counts as unseen until a cut has judged the slot by it.
	g.record.Publication, g.record.ServerStarted = was.Facts.Publication.OID, was.Facts.ServerStarted
	return g, g.readHeads(ctx)
}

func (g *group) id() string { return g.job.Settings.Table.ID() }

// listMembers also keeps a loaded table that a pattern no longer finds, so that its loss is reported.
func (g *group) listMembers(tables []config.Table, rows map[string]ledger.Member, j job.Job) {
	listed, byTable := map[string]bool{}, map[string]ledger.Member{}
	for _, table := range tables {
		listed[table.ID()] = true
	}
	membership := g.settings.Membership()
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		row := rows[id]
		byTable[row.Schema+"."+row.Name] = row
		if table, ok := membership.Member(row.Schema, row.Name); ok && !listed[table.ID()] && row.Cut.Standing.Seq > 0 {
			tables, listed[table.ID()] = append(tables, table), true
		}
	}
	orders, chosen := map[string]job.Member{}, map[string]bool{}
	for _, m := range j.Members {
		orders[m.Table] = m
	}
	for _, c := range j.Chosen {
		chosen[c.Table] = true
	}
	for _, table := range tables {
		m := &member{table: table, orders: orders[table.ID()], replica: g.pipeline.Store.Replica(table.As, schema.Layout{})}
		m.named, m.report = chosen[table.ID()], job.MemberReport{Schema: table.Schema, Name: table.Name}
		m.report.Chosen = j.Request.Kind == job.Close || (m.named || len(chosen) == 0) && j.Request.IsDueFor(table)
		// The row of a table whose `as` has changed shows that it has been loaded before.
		if m.row, m.known = byTable[table.ID()]; !m.known {
			m.row, m.known = rows[m.replica.ID()]
		} else if stored := rows[m.replica.ID()]; stored.Schema != table.Schema || stored.Name != table.Name {
			m.moved = true
		}
		g.members = append(g.members, m)
	}
	g.leaveOutTakenNames(byTable)
}

// leaveOutTakenNames gives a name in the target to the member that has it already.
func (g *group) leaveOutTakenNames(rows map[string]ledger.Member) {
	var old, added []config.Table
	for _, m := range g.members {
		if _, ok := rows[m.table.ID()]; ok {
			old = append(old, m.table)
		} else {
			added = append(added, m.table)
		}
	}
	taken := config.TakenNames(append(old, added...))
	for _, m := range g.members {
		if err := taken[m.table.ID()]; err != nil {
			m.leftOut, m.row, m.known = true, ledger.Member{}, false
			g.fail(m, err)
		}
	}
}

func (g *group) readHeads(ctx context.Context) error {
	heads, err := g.store.Heads(ctx)
	for _, m := range g.members {
		m.seq = heads[m.replica.ID()]
		// The slot has passed changes that went to another replica, or to receipts that the target has lost.
		if m.table.FromLog && (m.moved || m.row.Cut.Standing.Seq > m.seq) {
			m.missLog()
			m.stalePending = m.stalePending || m.moved
		}
		// A replica that has receipts carries on from its own.
		if m.moved && m.seq > 0 {
			m.row.Cut = ledger.MemberCut{}
		}
	}
	return err
}

// facts are the group's own, for the planner.
func (g *group) facts() plan.TableFacts {
	return plan.TableFacts{
		Job: g.job, Seq: g.store.Head.Seq(), Ledger: g.store.Head.Ledger(),
		Source: plan.Source{Source: load.LedgerSource(g.source), Standby: g.source.Standby, Clock: g.source.Clock, Started: g.source.Started},
	}
}

// hold returns the first reason why no member may be read.
func (g *group) hold() (*job.Hold, error) {
	f := g.facts()
	if holds := plan.GroupHolds(f); len(holds) > 0 {
		return &holds[0], nil
	}
	if f.Source.Standby && f.Rewound() {
		g.pipeline.Source.Reconnect()
		return nil, load.ErrStandbyBehind
	}
	return nil, nil
}

// jobFor is a member's share of the group's job.
func (g *group) jobFor(m *member, request job.Request) job.Job {
	j := g.job
	j.Request, j.Settings.Table, j.Approval, j.Counts, j.Begun = request, m.table, m.orders.Approval, job.Counts{}, false
	j.Position = job.Position{Lineage: j.Position.Lineage, Owner: j.Position.Owner, Seq: m.row.Cut.Standing.Seq, Choice: m.row.Cut.Standing.Choice}
	if m.inLastCut() {
		j.Position.Mark = m.row.Cut.Mark
	}
	return j
}

// commit adds the group's own receipt to a cut, and commits that.
func (g *group) commit(ctx context.Context, c warehouse.Cut) ([]ledger.Receipt, error) {
	if err := g.store.Prepare(ctx); err != nil {
		return nil, err
	}
	own := g.pipeline.NewAttempt(job.Step{Job: g.job}, "")
	source := load.LedgerSource(g.source)
	source.System = cmp.Or(source.System, g.store.Head.Ledger().Source.System)
	own.Add(ledger.SetSource{Source: source}, g.record)
	own.Add(c.Own.Transitions...)
	own.Batch.Mark, own.Batch.Audit, own.Batch.Evidence, own.Batch.Closed = c.Own.Mark, c.Own.Audit, c.Own.Evidence, c.Own.Closed
	c.Own = own.Batch
	return g.store.Commit(ctx, c)
}

// rows are the group's rows of _tm_members.
func (g *group) rows([]ledger.Receipt) (rows []warehouse.MemberRow) {
	for _, m := range g.members {
		if !m.leftOut && (m.known || !m.foreign) {
			m.row.Schema, m.row.Name = m.table.Schema, m.table.Name
			rows = append(rows, warehouse.MemberRow{Replica: m.replica, Member: m.row, New: !m.known, Foreign: m.foreign})
		}
	}
	return rows
}

// report tells the workflow where the group and every member stand.
func (g *group) report(hold *job.Hold) job.Report {
	report := job.Report{Hold: hold}
	// A held group must not take on the position of receipts that it has not accepted.
	if head := g.store.Head.Head; head != nil && (hold == nil || hold.Reason == job.MemberStopped) {
		report.Standing = head.Standing()
	}
	for _, m := range g.members {
		m.report.Status = m.status()
		report.Counts.Add(m.report.Counts)
		report.Members = append(report.Members, m.report)
	}
	return report
}

// fail takes a member out of the job.
func (g *group) fail(m *member, err error) {
	if held, ok := errors.AsType[*load.HeldError](err); ok {
		m.hold(held.Hold)
		return
	}
	m.out, m.blocks, m.load = true, true, nil
	m.report.Ending, m.report.Error, m.report.Class = job.Failed, g.redact(err), fault.ClassOf(err)
}

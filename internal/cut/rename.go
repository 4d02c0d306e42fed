package cut

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/control"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// rename gives the chosen member the replica of its former name, and that name's share of the slot.
func rename(ctx context.Context, p *load.Pipeline, j job.Job, redact Redact) (job.Report, error) {
	from, settings := j.Request.RenamedFrom, *j.Settings.Group
	settings.Except = append(slices.Clip(settings.Except), from)
	j.Settings.Group = &settings
	g, err := survey(ctx, p, j, redact)
	if err != nil {
		return job.Report{}, err
	}
	if holds := plan.GroupHolds(g.facts()); holds != nil {
		return g.report(&holds[0]), nil
	}
	chosen := g.matching(func(m *member) bool { return m.report.Chosen })
	if len(chosen) != 1 {
		return job.Report{}, fault.New(fault.Usage, "the new name of "+from+" is not a table of "+g.id(), "check that the source has it, and that the role may read it")
	}
	m := chosen[0]
	if m.leftOut {
		return g.report(nil), nil // Its report says whose the name is.
	}
	rows, err := g.store.Members(ctx)
	if err != nil {
		return job.Report{}, err
	}
	// A new group's first receipt must be older than any of its members'.
	if g.store.Head.Seq() == 0 {
		if _, err := g.commit(ctx, warehouse.Cut{}); err != nil {
			return job.Report{}, err
		}
	}
	report, resumed, err := control.Rename(ctx, p, g.jobFor(m, j.Request))
	if err != nil {
		return job.Report{}, err
	}
	// The other rows stay as they are, also those that the config has no member for: their renames may be next.
	var kept []warehouse.MemberRow
	for replica, row := range rows {
		switch name := row.Schema + "." + row.Name; {
		// After a crash, a cut may have kept further keys under the old replica's name. The member is then compared instead.
		case name == from && (!resumed || replica == m.replica.ID()):
			m.row = row
		case name != from && name != m.table.ID() && replica != m.replica.ID():
			kept = append(kept, warehouse.MemberRow{Replica: p.Store.Replica(replica, schema.Layout{}), Member: row})
		}
	}
	m.seq, m.row.Schema, m.row.Name, m.row.Cut = report.Standing.Seq, m.table.Schema, m.table.Name, ledger.MemberCut{}
	g.take(m, report, nil)
	kept = append(kept, warehouse.MemberRow{Replica: m.replica, Member: m.row, New: true})
	if _, err := g.commit(ctx, warehouse.Cut{Members: func([]ledger.Receipt) []warehouse.MemberRow { return kept }}); err != nil {
		return job.Report{}, err
	}
	whole := g.report(nil)
	status := &job.Status{Table: m.table.ID(), Group: m.table.Group}
	status.TakeStanding(report.Standing, report.Mark, m.table)
	whole.Members[slices.Index(g.members, m)].Status = status
	return whole, nil
}

package cut

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/job"
)

// findMissing reports the members that the source has dropped or renamed. The new name of a renamed one is held,
// since loading it would read the whole table again.
func (a *attempt) findMissing(ctx context.Context) error {
	for _, m := range a.reading() {
		if m.entry.OID != 0 {
			m.row.Relation = m.entry.OID
			continue
		}
		if m.row.Relation == 0 {
			continue // Preparing it says what is wrong with its name.
		}
		name, exists, err := a.pipeline.Source.NameOf(ctx, m.row.Relation)
		if err != nil {
			return err
		}
		if !exists {
			a.fail(m, load.Dropped(fault.Setup, m.table.ID()))
			continue
		}
		m.hold(plan.RenamedHold(m.table.ID(), name.Schema+"."+name.Name))
	}
	return a.holdNewNames(ctx)
}

// holdNewNames goes by the receipts, since the old name may have left the config, or have been in another group.
func (a *attempt) holdNewNames(ctx context.Context) error {
	unloaded := a.matching(func(m *member) bool {
		return !m.out && m.seq == 0 && m.entry.OID != 0 && (!m.report.Chosen || a.job.Request.Kind != job.Reload)
	})
	if len(unloaded) == 0 {
		return nil
	}
	oids := map[uint32]bool{}
	for _, m := range unloaded {
		oids[m.entry.OID] = true
	}
	former, err := a.pipeline.FormerNames(ctx, a.source, oids)
	for _, m := range unloaded {
		if was := former[m.entry.OID]; was != "" {
			m.hold(plan.RenamedHold(was, m.table.ID()))
		}
	}
	return err
}

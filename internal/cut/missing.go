package cut

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/fault"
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
			a.fail(m, fault.New(fault.Setup, "the source has dropped "+m.table.ID()+"; its replica is kept as it was",
				"if that was meant, take it out of the config if it is named there, and run `"+job.Command("remove", m.table.ID())+"`"))
			continue
		}
		hold := plan.RenamedHold(m.table.ID(), name.Schema+"."+name.Name)
		m.hold(hold)
		for _, other := range a.members {
			if other.entry.OID == m.row.Relation && other.seq == 0 {
				other.hold(hold)
			}
		}
	}
	return nil
}

package load

import (
	"context"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Dropped is the error of a loaded table that the source no longer has.
func Dropped(class fault.Class, table string) error {
	return fault.New(class, "the source has dropped "+table+"; its replica is kept as it was",
		"if that was meant, take it out of the config if it is named there, and run `"+job.Command("remove", table)+"`")
}

// WhyMissing says that the source has dropped or renamed a loaded table. It is nil if neither is known to be so.
func (p *Pipeline) WhyMissing(ctx context.Context, table config.Table) error {
	if exists, err := p.Source.Has(ctx, table.ID()); err != nil || exists {
		return nil //nolint:nilerr // The caller has an error of its own.
	}
	survey, surveyErr := p.Store.Replica(table.As, schema.Layout{}).Survey(ctx)
	was := survey.Ledger()
	source, sourceErr := p.Source.Identify(ctx)
	if surveyErr != nil || sourceErr != nil || was.Table != table.ID() || !was.Source.SameDatabase(LedgerSource(source)) {
		return nil //nolint:nilerr // As above.
	}
	switch name, exists, err := p.Source.NameOf(ctx, was.Relation); {
	case err != nil:
		return nil //nolint:nilerr // As above.
	case exists:
		hold := plan.RenamedHold(table.ID(), name.Schema+"."+name.Name)
		return fault.New(fault.Usage, "the source has renamed "+table.ID()+" to "+name.Schema+"."+name.Name, hold.Ways[0].To+":  "+hold.Ways[0].Command)
	}
	return Dropped(fault.Usage, table.ID())
}

// FormerNames returns, by oid, the names under which tables were loaded before the source renamed them. It leaves out
// a name that was removed, and one that another table has taken, whose replica then follows that table.
func (p *Pipeline) FormerNames(ctx context.Context, source postgres.Identity, oids map[uint32]bool) (map[uint32]string, error) {
	loaded, err := p.Store.LoadedFrom(ctx, oids)
	if err != nil {
		return nil, err
	}
	names := map[uint32]string{}
	for _, l := range loaded {
		was := l.Head.Ledger
		if names[was.Relation] != "" || !was.Source.SameDatabase(LedgerSource(source)) {
			continue
		}
		settled, err := p.Source.Has(ctx, was.Table)
		if err == nil && !settled {
			settled, err = l.Removed(ctx)
		}
		if err != nil {
			return nil, err
		}
		if !settled {
			names[was.Relation] = was.Table
		}
	}
	return names, nil
}

// findFormerName keeps a renamed table from being loaded as a new one. A cut does that for all its members at once.
func (t *Table) findFormerName(ctx context.Context) error {
	if t.Survey.Head != nil || t.Config.IsMember() {
		return nil
	}
	names, err := t.Pipeline.FormerNames(ctx, t.Identity, map[uint32]bool{t.Relation.OID: true})
	t.formerName = names[t.Relation.OID]
	return err
}

package load

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// GatherFacts reads the source's catalog and the target's latest receipt, and changes nothing.
func (p *Pipeline) GatherFacts(ctx context.Context, j job.Job) (*Table, error) {
	gather := p.gather
	if j.Settings.Table.ChoosesCursor() {
		gather = p.gatherChosen
	}
	t, err := gather(ctx, j)
	if err != nil && fault.ClassOf(err) == fault.Usage {
		err = cmp.Or(p.WhyMissing(ctx, j.Settings.Table), err)
	}
	return t, err
}

func (p *Pipeline) gather(ctx context.Context, j job.Job) (*Table, error) {
	t := p.newTable(j)
	if err := t.describe(ctx); err != nil {
		return nil, t.preferPublicationError(ctx, err)
	}
	if err := t.refuseCollisions(); err != nil {
		return nil, err
	}
	t.Replica = p.Store.Replica(t.Config.As, t.Relation.Layout)
	t.Attempt.Replica = t.Replica
	err := t.survey(ctx)
	if err != nil {
		return nil, err
	}
	// The source is identified after the survey, so it has come at least as far as any receipt says.
	if t.Identity, err = p.Source.Identify(ctx); err != nil {
		return nil, err
	}
	if !t.Identity.SameServer(t.Seen) {
		return nil, postgres.ErrOtherServer
	}
	if t.Ledger.HashFormat > batch.HashFormat {
		return nil, fault.New(fault.Setup, t.Config.ID()+" was hashed by a newer Tidemark", "upgrade Tidemark; nothing was changed")
	}
	if err := t.findForeign(ctx); err != nil {
		return nil, err
	}
	if err := t.findFormerName(ctx); err != nil {
		return nil, err
	}
	if err := t.inspectLog(ctx); err != nil {
		return nil, err
	}
	t.unseen, err = t.unseenChange(ctx)
	return t, err
}

// GatherWithoutState is GatherFacts for a command that takes the workflow's state to agree with the receipts.
func (p *Pipeline) GatherWithoutState(ctx context.Context, j job.Job) (*Table, error) {
	t, err := p.GatherFacts(ctx, j)
	if err == nil {
		t.Job.Position = job.Position{Lineage: t.Ledger.Lineage, Owner: t.Ledger.Owner, Seq: t.Survey.Seq(), Mark: t.Ledger.Mark}
	}
	return t, err
}

// TargetFacts are the facts that need no source.
func TargetFacts(ctx context.Context, store *warehouse.Store, j job.Job) (plan.TableFacts, error) {
	t := (&Pipeline{Store: store}).newTable(j)
	err := t.survey(ctx)
	if err == nil {
		err = t.findForeign(ctx)
	}
	return t.targetFacts(), err
}

func (t *Table) describe(ctx context.Context) error {
	return t.Pipeline.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) (err error) {
		t.Relation, t.Seen = snapshot.Relation, snapshot.Source
		if t.Config.FromXmin {
			if err := t.describeXmin(ctx, snapshot); err != nil {
				return err
			}
		}
		if t.structure, err = snapshot.Structure(ctx); err != nil || !t.GuessesZone() {
			return err
		}
		t.zones, err = snapshot.WriterZones(ctx)
		return err
	})
}

func (t *Table) survey(ctx context.Context) (err error) {
	t.Survey, err = t.Replica.SurveyExpecting(ctx, t.Job.Position.Seq)
	t.Ledger = t.Survey.Ledger()
	return err
}

// findForeign completes the survey. It sends nothing for a table in good order whose job runs no DDL.
func (t *Table) findForeign(ctx context.Context) (err error) {
	if t.Survey.Head == nil || !t.Replica.Marked(t.Survey.Fields) || t.Relation != nil && plan.NeedsDDL(t.Facts()) {
		t.Survey.Foreign, err = t.Replica.FindForeign(ctx, t.Survey, t.Config.Strategy == config.Historical)
	}
	return err
}

// refuseCollisions catches two columns that the target would store under one name.
func (t *Table) refuseCollisions() error {
	taken := map[string]string{}
	for _, column := range t.Relation.Layout.Columns {
		name := strings.ToLower(t.Pipeline.Store.Dialect().Fold(column.Name))
		if other, ok := taken[name]; ok {
			return fault.New(fault.Usage, fmt.Sprintf("the columns %q and %q of %s would have the same name in the target", other, column.Source, t.Config.ID()),
				fmt.Sprintf("rename one, as in columns: {%q: {as: %q}}", column.Source, column.Name+"_2"))
		}
		taken[name] = column.Source
	}
	return nil
}

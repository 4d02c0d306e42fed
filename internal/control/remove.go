package control

import (
	"cmp"
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Remove drops what the table has in the source. It must work when the table itself is gone.
func Remove(ctx context.Context, p *load.Pipeline, j job.Job) (report job.Report, err error) {
	a := p.NewAttempt(job.Step{Job: j}, "remove")
	if a.Config.FromLog || j.Position.LSN != 0 || j.Position.Slot != "" {
		if err := dropLog(ctx, a); err != nil {
			return report, err
		}
	}
	if report.Warnings = a.Warnings; j.Position.Seq == 0 {
		return report, nil
	}
	return report, a.Replica.Note(ctx, warehouse.Entry{At: time.Now(), Job: j.ID, Action: "remove", Actor: j.Request.Actor})
}

func dropLog(ctx context.Context, a *load.Attempt) error {
	source, position := a.Pipeline.Source, a.Job.Position
	survey, err := a.Replica.Survey(ctx)
	stored := survey.Ledger()
	// A Temporal that has taken the table over uses the same slot.
	if err != nil || survey.Head != nil && stored.Lineage != position.Lineage && stored.Owner != position.Owner {
		return err
	}
	// After a rename, the replica and its slot are the new name's.
	if stored.RenamedFrom == a.Config.ID() && stored.Table != a.Config.ID() {
		return nil
	}
	identity, err := source.Identify(ctx)
	if err != nil {
		return err
	}
	name := load.LogOf(stored, a.Config, identity)
	if name == "" && a.Config.IsMember() {
		return nil
	}
	if name == "" {
		log := source.Log(cmp.Or(position.Slot, load.NewLogName(a.Job.Settings, identity)))
		slot, err := log.Slot(ctx)
		if slot.Exists {
			a.Warn(inspect.OrphanWarning(log, slot))
		}
		return err
	}
	if err := source.Log(name).Drop(ctx); err != nil {
		return err
	}
	// Another target may take the name from now on.
	if a.Lease.Epoch, err = a.Replica.TakeEpoch(ctx, survey); err != nil {
		return err
	}
	a.Begin("remove")
	a.Add(ledger.NameSlot{})
	_, err = a.Commit(ctx)
	return err
}

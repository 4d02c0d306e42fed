package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Rename gives the job's table the replica that was loaded under its former name, and resumes where the receipts end.
// It accepts nothing else: a changed setting or a lost slot holds the next job as usual. resumed says that an earlier
// attempt had moved the replica.
func Rename(ctx context.Context, p *load.Pipeline, j job.Job) (report job.Report, resumed bool, _ error) {
	a, from := p.NewAttempt(job.Step{Job: j}, "rename"), j.Request.RenamedFrom
	source, err := p.Source.Identify(ctx)
	if err != nil {
		return report, false, err
	}
	former, err := formerReplica(ctx, a, source)
	if err != nil {
		return report, false, err
	}
	if err := former.MoveTo(ctx, a.Replica); err != nil {
		return report, false, err
	}
	survey, err := a.Replica.Survey(ctx)
	if err == nil {
		a.Lease.Epoch, err = a.Replica.TakeEpoch(ctx, survey)
	}
	if err != nil {
		return report, false, err
	}
	was := survey.Ledger()
	a.Begin("rename")
	// The name of an older slot comes from the table's, which this receipt replaces.
	a.Add(ledger.NameSlot{Name: load.LogOf(was, a.Config, source), LSN: was.LSN}, ledger.Rename{From: from, To: a.Config.ID()})
	a.Audit("rename", fmt.Sprintf("from %s, whose replica was %s", from, former.Name()), j.Request.Actor)
	receipt, err := a.Commit(ctx)
	if report.Standing = receipt.Standing(); receipt.Ledger.Complete {
		report.Mark = receipt.Ledger.Mark
	}
	return report, former.ID() == a.Replica.ID(), err
}

// formerReplica finds the replica by the oid, which a rename keeps and a copy does not.
func formerReplica(ctx context.Context, a *load.Attempt, source postgres.Identity) (none warehouse.Loaded, _ error) {
	p, from, to := a.Pipeline, a.Job.Request.RenamedFrom, a.Config.ID()
	refuse := func(cause, remedy string) (warehouse.Loaded, error) {
		return none, fault.New(fault.Usage, cause+". Nothing was changed", remedy)
	}
	entries, err := p.Source.Catalog(ctx, []config.Table{a.Config})
	if err != nil {
		return none, err
	}
	if entries[0].OID == 0 {
		return refuse("the source has no table or view "+to, "rename it in the source first; this command only follows that")
	}
	if exists, err := p.Source.Has(ctx, from); err != nil {
		return none, err
	} else if exists {
		return refuse("the source still has a table "+from+", which its replica follows", "load "+to+" as a new table, with `"+job.Command("sync", to)+"`")
	}
	loaded, err := p.Store.LoadedFrom(ctx, map[uint32]bool{entries[0].OID: true})
	if err != nil {
		return none, err
	}
	at := slices.IndexFunc(loaded, func(l warehouse.Loaded) bool {
		was := l.Head.Ledger
		return was.Source.SameDatabase(load.LedgerSource(source)) && (was.Table == from || was.Table == to && was.RenamedFrom == from)
	})
	if at < 0 {
		return refuse(fmt.Sprintf("%s is not a table that was loaded as %s: no replica of that name was loaded from its oid, %d", to, from, entries[0].OID),
			"check both names; a copy of a table is a new table, which `"+job.Command("sync", to)+"` loads")
	}
	if was, position := loaded[at].Head.Ledger, a.Job.Position; was.Owner != position.Owner && was.Lineage != position.Lineage && !a.Job.Request.TakeOver {
		return refuse(from+" was last loaded by another Temporal, "+was.Owner, "stop that one, then add --take-over")
	}
	return loaded[at], nil
}

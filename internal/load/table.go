package load

import (
	"cmp"
	"context"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Table is a table as the source and the target have it now. A step that plans works on one.
type Table struct {
	Pipeline *Pipeline
	// Attempt collects what the step commits. Job is the attempt's.
	Attempt *Attempt
	Job     *job.Job
	Config  config.Table
	Replica *warehouse.Replica

	Relation *postgres.Relation
	// Seen is the source when the relation was read, and Identity as far as it has come since.
	Seen, Identity postgres.Identity
	LogState       postgres.LogState
	Survey         warehouse.Survey
	// Ledger is the latest receipt's, or empty.
	Ledger ledger.Ledger

	structure postgres.Structure
	zones     []string
	// baseline is set with `changes: xmin`, and choice with `cursor: auto`.
	baseline job.Baseline
	choice   *job.Choice
	log      *postgres.Log
	unseen   string
	// formerName is set if the table has no receipts, and has been loaded under that name.
	formerName string
	// groupWatermark, if set, spares the table a reading of its own.
	groupWatermark job.Mark
	// catalog is set for a sync whose read the next one can build on.
	catalog *Catalog
	// inCut says that a cut is preparing the table.
	inCut bool
}

func (p *Pipeline) newTable(j job.Job) *Table {
	a := p.NewAttempt(job.Step{Job: j}, "plan")
	t := &Table{Pipeline: p, Attempt: a, Job: &a.Job, Config: a.Config, Replica: a.Replica}
	if j.Settings.Table.ChoosesCursor() {
		t.choice = j.Position.Choice
	}
	return t
}

// ReadNow runs work in a snapshot of the server that the job is planned on. Whatever follows from the plan must
// then come as far as that snapshot.
func (t *Table) ReadNow(ctx context.Context, work func(*postgres.Snapshot) error) error {
	return t.Pipeline.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) error {
		if !snapshot.Source.SameServer(t.Seen) {
			return postgres.ErrOtherServer
		}
		t.Identity = snapshot.Source
		return work(snapshot)
	})
}

// TakeEpoch takes one, once. From then on, no attempt of an earlier epoch can commit.
func (t *Table) TakeEpoch(ctx context.Context) error {
	if t.Attempt.Lease.Epoch != 0 {
		return nil
	}
	epoch, err := t.Replica.TakeEpoch(ctx, t.Survey)
	t.Attempt.Lease = job.Lease{Epoch: epoch, Seq: t.Survey.Seq()}
	t.NextBatch("plan")
	return err
}

// NextBatch begins the next of the step's own batches.
func (t *Table) NextBatch(kind string) {
	t.Attempt.Index++
	t.Attempt.Begin(kind)
	t.Attempt.Add(ledger.SetSource{Source: t.source()})
}

// Save commits the batch with some last transitions, and begins the next.
func (t *Table) Save(ctx context.Context, transitions ...ledger.Transition) error {
	t.Attempt.Add(ledger.SetSource{Source: t.source()})
	t.Attempt.Add(transitions...)
	receipt, err := t.Attempt.Commit(ctx)
	if err != nil {
		return err
	}
	t.Survey.Head, t.Ledger, t.Attempt.Lease.Seq = &receipt, receipt.Ledger, receipt.Seq
	t.NextBatch("plan")
	return nil
}

// Lease is what the steps that follow the plan may commit under.
func (t *Table) Lease() job.Lease {
	lease, source := t.Attempt.Lease, t.source()
	lease.Shape, lease.Since, lease.ComparedSince = t.Relation.Shape(), t.Ledger.Scope.Admitted, t.Ledger.Scope.Kept
	lease.Zones, lease.Slot = t.writerZones(), t.Ledger.Slot
	if t.Config.FromXmin {
		lease.Baseline = t.Ledger.Baseline
	}
	lease.Partial = len(t.Replica.Extra(t.Survey.Fields)) > 0
	lease.SourceSystem, lease.SourceDatabase = t.Identity.System, t.Identity.OID
	lease.SourceTimeline, lease.SourceLSN, lease.SourceXid = source.Timeline, source.LSN, source.Xid
	return lease
}

func (t *Table) source() ledger.Source {
	source := LedgerSource(t.Identity)
	source.System = cmp.Or(source.System, t.Ledger.Source.System)
	return source
}

// LedgerSource is what a ledger records of a source.
func LedgerSource(id postgres.Identity) ledger.Source {
	return ledger.Source{System: id.System, Database: id.Database, OID: id.OID, Timeline: id.Timeline, LSN: id.LSN, Xid: id.Xid}
}

package closing

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Member is one table's part of a group's close. The cut does its repairs.
type Member struct{ closing }

// BeginMember adds up the source's side, in the cut's snapshot, before the cut compares the table.
func BeginMember(ctx context.Context, t *load.Table, snapshot *postgres.Snapshot) (*Member, error) {
	m := &Member{closing{table: t, attempt: t.Attempt}}
	if err := m.describe(); err != nil {
		return nil, err
	}
	return m, m.addUpSource(ctx, snapshot)
}

// Find is reconcile.Find, for each range of that comparison once. Its scan also takes the checksum.
func (m *Member) Find(ctx context.Context, snapshot *postgres.Snapshot, within schema.Range, c job.Comparison) (load.Differences, error) {
	return m.find(ctx, snapshot, within, c)
}

// Measure takes the rest of the source's figures, after that comparison.
func (m *Member) Measure(ctx context.Context, snapshot *postgres.Snapshot, compared job.Comparison) error {
	m.comparison = compared
	return m.measureSource(ctx, snapshot)
}

// MeasureTarget has the target add itself up, once the cut has committed.
func (m *Member) MeasureTarget(ctx context.Context, receipt ledger.Receipt, held time.Duration) error {
	m.counts, m.books, m.evidence.SnapshotSeconds = receipt.Counts, receipt.Ledger.Books, held.Round(time.Millisecond).Seconds()
	return m.measureTarget(ctx)
}

// Batch is the one that ends the member's close, after Group.Seal, and Warnings what the close has found.
func (m *Member) Batch() (_ warehouse.Batch, warnings []string) {
	return m.attempt.Batch, m.attempt.Warnings
}

// Group is one close of all a group's members.
type Group struct {
	Members []*Member
	// Job is the group's own, with its settings.
	Job    job.Job
	checks []evidence.Check
}

// Seal makes one piece of evidence, and returns the group's own batch, which stores it.
func (g *Group) Seal(ctx context.Context, p *load.Pipeline, store *warehouse.Group) (own warehouse.Batch, warnings []string, err error) {
	first := g.Members[0].evidence
	d := &evidence.Close{
		Format: evidence.Format, Pipeline: first.Pipeline, Table: g.Job.Settings.Table.ID(), Source: first.Source, Target: first.Target,
		Period: first.Period, AsOf: first.AsOf, SnapshotSeconds: first.SnapshotSeconds,
	}
	if d.Checks, warnings, err = g.checkTarget(ctx, p.Store); err != nil {
		return own, nil, err
	}
	if d.Events, d.MoreEvents, err = eventsSince(ctx, store.Replica, d.Period.From); err != nil {
		return own, nil, err
	}
	s := &sealing{pipeline: p, job: g.Job, replica: store.Replica, books: store.Head.Ledger().Books, document: d, snapshot: g.Members[0].snapshot}
	for _, m := range g.Members {
		s.tables = append(s.tables, &m.closing)
	}
	if own.Evidence, own.Closed, err = s.seal(ctx); err != nil {
		return own, nil, err
	}
	for _, m := range g.Members {
		m.attempt.Lease.Epoch++
		m.finish(s, own.Closed, false)
	}
	own.Transitions = []ledger.Transition{s.recordClose(*own.Closed, &warehouse.Books{}, true)}
	return own, append(warnings, d.Findings...), nil
}

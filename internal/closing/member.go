package closing

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Member is the close of one table in a group's cut, which does the repairs.
type Member struct{ closing }

// MeasureMember adds up the source's side, in the cut's snapshot.
func MeasureMember(ctx context.Context, t *load.Table, snapshot *postgres.Snapshot, compared job.Comparison) (*Member, error) {
	m := &Member{closing{table: t, attempt: t.Attempt, comparison: compared}}
	if err := m.describe(); err != nil {
		return nil, err
	}
	m.evidence.AsOf = snapshot.At
	return m, m.measureSource(ctx, snapshot)
}

// Seal adds up the target's side once the cut has committed, and returns the batch that stores the evidence.
func (m *Member) Seal(ctx context.Context, repaired job.Counts, held time.Duration) (warehouse.Batch, error) {
	m.counts, m.evidence.SnapshotSeconds = repaired, held.Round(time.Millisecond).Seconds()
	m.attempt.Lease.Epoch++
	err := m.sealEvidence(ctx)
	return m.attempt.Batch, err
}

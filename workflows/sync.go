package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

type syncInput struct {
	// From and To make it re-read a range of the cursor, and leave the watermark.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// FromID and ToID do the same for a cursor that is a sequence.
	FromID *int64 `json:"from_id,omitempty"`
	ToID   *int64 `json:"to_id,omitempty"`
	// Force rewrites rows whose hash is equal.
	Force  bool      `json:"force,omitempty"`
	Tables []job.Job `json:"tables"`
}

type syncResult struct {
	Tables []syncedTable `json:"tables"`
}

type syncedTable struct {
	tableResult
	Window      *job.Volume `json:"window,omitempty"`
	RetainedWAL int64       `json:"retained_wal,omitempty"`
}

func (t *tableJob) synced() syncedTable { return syncedTable{t.result(), t.Window, t.RetainedWAL} }

// syncWorkflow loads what has changed in each table since its watermark.
func syncWorkflow(ctx workflow.Context, in syncInput) (syncResult, error) {
	request := job.Request{Kind: job.Sync, From: in.From, To: in.To, FromID: in.FromID, ToID: in.ToID, Force: in.Force}
	tables, err := forEachTable(ctx, request, in.Tables, syncTable, (*tableJob).synced)
	return syncResult{tables}, err
}

func syncTable(ctx workflow.Context, t *tableJob) error {
	// A long stretch of the log takes several passes.
	for !t.Job.Loaded {
		if err := loadChanges(ctx, t); err != nil {
			return err
		}
	}
	if t.hasDeletes {
		if err := applyDeletes(ctx, t); err != nil {
			return err
		}
	}
	// Some changes are found only by a comparison, such as deletes under xmin, or a TRUNCATE under the log.
	return comparePending(ctx, t)
}

// loadChanges checks the table, applies any schema changes, plans the window and loads its chunks.
func loadChanges(ctx workflow.Context, t *tableJob) error {
	changes, err := t.plan(ctx, step.PlanChanges)
	if err != nil {
		return err
	}
	t.Job.Position.LastRead = nil // The pass reports its own, or none.
	return t.loadChunks(ctx, changes)
}

// applyDeletes deletes the rows that the window or the log has listed as gone.
func applyDeletes(ctx workflow.Context, t *tableJob) error {
	deletes, err := t.plan(ctx, step.PlanDeletes)
	if err != nil {
		return err
	}
	return t.deleteInRounds(ctx, deletes.Lease)
}

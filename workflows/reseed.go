package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

type reseedInput struct {
	// Watermark, or WatermarkID for a sequence, is where to resume. Neither means where the target's receipts end.
	Watermark    time.Time `json:"watermark,omitzero"`
	WatermarkID  *int64    `json:"watermark_id,omitempty"`
	TakeOver     bool      `json:"take_over,omitempty"`
	AcceptSource bool      `json:"accept_source,omitempty"`
	RenamedFrom  string    `json:"renamed_from,omitempty"`
	Actor        job.Actor `json:"actor,omitzero"`
	Tables       []job.Job `json:"tables"`
}

type reseedResult struct {
	Tables []reseededTable `json:"tables"`
}

type reseededTable struct {
	tableResult
	// Estimate is about how many rows the next sync will read.
	Estimate int64 `json:"estimate,omitempty"`
}

// reseedWorkflow sets each table's watermark as the operator asks, and reads no rows.
func reseedWorkflow(ctx workflow.Context, in reseedInput) (reseedResult, error) {
	request := job.Request{Kind: job.Reseed, Watermark: in.Watermark, WatermarkID: in.WatermarkID, TakeOver: in.TakeOver, AcceptSource: in.AcceptSource, Actor: in.Actor}
	request.RenamedFrom = in.RenamedFrom
	tables, err := forEachTable(ctx, request, in.Tables, oneStep(step.Reseed), func(t *tableJob) reseededTable {
		return reseededTable{t.result(), t.Estimate}
	})
	return reseedResult{tables}, err
}

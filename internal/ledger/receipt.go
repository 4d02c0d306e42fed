package ledger

import (
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Format is the version of the _tm_ tables and of the documents in them. Raise it when a release adds what an
// older one would misread, or drop from the ledger at its next commit. Every lower version is still read.
const Format = 2

// Receipt records one commit. It is stored as JSON: add fields and never rename them.
type Receipt struct {
	Format int    `json:"format"`
	Seq    int64  `json:"seq"`
	Batch  string `json:"batch"`
	Origin
	Counts job.Counts `json:"counts"`
	// Mark is the watermark that this commit set. Reruns and repairs carry none.
	Mark        job.Mark      `json:"mark,omitzero"`
	CommittedAt time.Time     `json:"committed_at"`
	Read        time.Duration `json:"read,omitempty"`
	Stage       time.Duration `json:"stage,omitempty"`
	// Load is how long the transaction had run when the receipt was written.
	Load time.Duration `json:"load,omitempty"`
	// Closed refers to the evidence that the commit stored, if any.
	Closed *job.Closed `json:"closed,omitempty"`
	// Ledger is the table's standing after the commit.
	Ledger Ledger `json:"ledger"`

	// flagged is StoreRows.Flagged, for the transitions that follow it.
	flagged int64
}

// Origin says which part of which job a batch belongs to.
type Origin struct {
	Job      string    `json:"job"`
	JobName  string    `json:"job_name"`
	AskedAt  time.Time `json:"asked_at"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Span is the stretch of source time that a window covers.
	Span time.Duration `json:"span,omitempty"`
	// Kind is a job.PassKind, or another word for what the batch did.
	Kind string `json:"kind"`
	// Pass and Chunk are set if the batch completes a chunk.
	Pass  string `json:"pass,omitempty"`
	Chunk int    `json:"chunk,omitempty"`
}

// Standing is the part of a receipt that the table's workflow keeps.
func (r Receipt) Standing() *job.Standing {
	var choice *job.Choice
	if facts := r.Ledger.Facts; facts != nil {
		choice = facts.Choice
	}
	return &job.Standing{
		Seq: r.Seq, Complete: r.Ledger.Complete, Rows: r.Ledger.Rows,
		Since: r.Ledger.Scope.Admitted, LSN: r.Ledger.LSN, Slot: r.Ledger.Slot,
		Verified: r.Ledger.Verified, ClaimLimit: r.Ledger.ClaimLimit, Choice: choice, Changed: r.Ledger.Books.Changed(), Written: r.Ledger.Written,
	}
}

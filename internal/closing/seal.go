package closing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// sealing turns the figures of one table, or of a group's members, into one piece of evidence.
type sealing struct {
	pipeline *load.Pipeline
	job      job.Job
	// replica stores the evidence, and books are its ledger's.
	replica *warehouse.Replica
	books   ledger.Books
	tables  []*closing
	// document is the table's own, or the group's, whose Members are still to fill.
	document *evidence.Close
	snapshot string
	last     lastCloses
}

// seal adds all that comes from earlier closes, and hashes the document.
func (s *sealing) seal(ctx context.Context) (*warehouse.Evidence, *job.Closed, error) {
	d := s.document
	s.last = lastCloses{s.pipeline.Store, map[string]*evidence.Sealed{}}
	earlier, err := readStored(ctx, s.replica, s.books, d.Period.Name)
	if err != nil {
		return nil, nil, err
	}
	d.Revision, d.Findings = earlier.highest+1, earlier.problems
	if err := s.describeOrigin(ctx, earlier); err != nil {
		return nil, nil, err
	}
	for _, c := range s.tables {
		c.evidence.Revision = d.Revision
		if err := c.addHistory(ctx, &s.last, earlier); err != nil {
			return nil, nil, err
		}
		if c.evidence.SetMatched(); d != &c.evidence {
			d.Members = append(d.Members, c.evidence)
		}
	}
	d.SetMatched()
	sealed, err := evidence.Seal(*d)
	closed := &job.Closed{Period: d.Period.Name, Revision: d.Revision, Hash: sealed.Hash, Matched: d.Matched}
	return &warehouse.Evidence{Period: closed.Period, Revision: d.Revision, AsOf: d.AsOf, Matched: d.Matched, Hash: sealed.Hash, Document: sealed.Document}, closed, err
}

func (s *sealing) describeOrigin(ctx context.Context, earlier stored) error {
	settings, err := json.Marshal([]any{s.job.Settings.Timezone, s.job.Settings.Table, s.job.Settings.Group}) // The encoder's signature.
	if err != nil {
		return fmt.Errorf("encode the settings: %w", err)
	}
	origin := &evidence.Origin{Version: s.pipeline.Version, SettingsHash: fmt.Sprintf("%x", sha256.Sum256(settings)), Snapshot: s.snapshot, PreparedBy: s.job.Request.Actor}
	if s.document.Origin = origin; len(earlier.revisions) > 0 {
		origin.Supersedes = referenceTo(earlier.revisions[len(earlier.revisions)-1])
	}
	last := s.books.Last
	if last == nil {
		// The first release's ledger names no close.
		closes, err := s.replica.ClosesInReceipts(ctx)
		if len(closes) == 0 {
			return err
		}
		last = &ledger.LastClose{Closed: closes[len(closes)-1], Replica: s.replica.ID()}
	}
	previous, err := s.last.open(ctx, *last)
	if previous != nil {
		origin.Previous = referenceTo(*previous)
	} else if last.Period != s.document.Period.Name {
		s.document.Findings = append(s.document.Findings, fmt.Sprintf("revision %d of %s, which is the close before this one, has been altered or removed", last.Revision, last.Period))
	}
	return err
}

// recordClose is the transition of a ledger that takes part in the close.
func (s *sealing) recordClose(closed job.Closed, books *warehouse.Books, stores bool) ledger.RecordClose {
	return ledger.RecordClose{
		Close:  ledger.LastClose{Closed: closed, Replica: s.replica.ID(), Basis: books.Basis, Columns: books.Columns()},
		Stores: stores, Watches: closed.Matched && !s.document.Open() && books.Watches(),
	}
}

// finish begins the batch that ends a table's close.
func (c *closing) finish(s *sealing, closed *job.Closed, stores bool) {
	c.table.NextBatch(warehouse.CloseKind)
	c.attempt.Job.Counts.Add(c.counts)
	// With `since`, the checksum leaves out the replica's older rows.
	if c.evidence.Matched && c.attempt.Lease.Since.IsZero() {
		c.comparison.Level = job.Values
	}
	c.attempt.FinishComparison(c.comparison, c.table.Relation.Filtered)
	record := s.recordClose(*closed, c.booksNow(), stores)
	record.Close.Table = c.evidence.Table
	c.attempt.Add(record)
	c.attempt.Batch.Closed = closed
}

// booksNow are empty without `close.sum`.
func (c *closing) booksNow() *warehouse.Books {
	return cmp.Or(load.BooksOf(c.table.Relation, c.attempt.Job.Settings.Timezone, c.attempt.Lease.Since), &warehouse.Books{})
}

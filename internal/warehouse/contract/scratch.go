package contract

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

var (
	integer = schema.Type{Kind: schema.Int64}
	text    = schema.Type{Kind: schema.Text}
)

func decimal(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func column(name string, t schema.Type) schema.Column {
	return schema.Column{Source: name, Name: name, Type: t, Wire: t.Kind}
}

// layoutOf makes a key of the first few columns.
func layoutOf(keyWidth int, columns ...schema.Column) schema.Layout {
	layout := schema.Layout{Columns: columns}
	for i := range columns {
		columns[i].Number = i + 1
		if i < keyWidth {
			layout.Key = append(layout.Key, i)
		}
	}
	return layout
}

// notes is the layout of the proofs that are not about columns.
func notes() schema.Layout { return layoutOf(1, column("id", integer), column("note", text)) }

// scratch is a replica that lasts as long as its trial.
type scratch struct {
	*warehouse.Replica
	t       *trial
	name    string
	layout  schema.Layout
	lease   job.Lease
	batches int
}

// scratch returns a new replica, claimed and shaped.
func (t *trial) scratch(layout schema.Layout) *scratch {
	s := &scratch{t: t, name: "_tm_scratch_" + strings.ToLower(rand.Text()[:12]), layout: layout}
	s.Replica = t.store.Replica(s.name, layout)
	// A target that cannot even be surveyed holds nothing to clean up.
	if survey := s.survey(); t.err == nil {
		t.replicas = append(t.replicas, s.Replica)
		s.claim(survey)
		s.reshape(layout, false)
	}
	return s
}

func (s *scratch) survey() warehouse.Survey {
	survey, err := s.Survey(s.t.ctx)
	s.t.must("survey the scratch table", err)
	return survey
}

func (s *scratch) claim(survey warehouse.Survey) {
	epoch, err := s.TakeEpoch(s.t.ctx, survey)
	s.t.must("claim the scratch table", err)
	s.lease = job.Lease{Epoch: epoch, Seq: survey.Seq()}
}

func (s *scratch) reshape(layout schema.Layout, history bool, renames ...warehouse.Rename) {
	s.layout, s.Replica = layout, s.t.store.Replica(s.name, layout)
	s.t.must("shape the scratch table", s.Shape(s.t.ctx, s.lease.Epoch, renames, history))
}

// sibling names another table in the replica's schema.
func (s *scratch) sibling(table string) warehouse.Name {
	return warehouse.Name{Schema: s.Name().Schema, Table: s.Dialect().Fold(table)}
}

// batch completes b with an id, the lease, and files that hold the rows.
func (s *scratch) batch(b warehouse.Batch, content ...row) warehouse.Batch {
	s.batches++
	b.ID, b.Lease = fmt.Sprint("batch-", s.batches), s.lease
	b.Job = fmt.Sprint("job-", s.batches)
	b.Transitions = []ledger.Transition{ledger.Reseed{Table: s.name}}
	files, err := s.write(b.ID, content)
	if !s.t.must("write a batch's files", err) {
		return b
	}
	b.Rows = warehouse.Rows{
		Paths: files.Paths, Folder: s.name + "/" + b.ID + "/", Count: files.Rows,
		First: files.First, Last: files.Last, Bounded: files.Bounded, Unique: true,
	}
	return b
}

func (s *scratch) write(id string, content []row) (batch.Files, error) {
	// Small files make every COPY of some size read several.
	const fileRows = 3
	traits := s.Dialect().Traits()
	writer := batch.NewWriter(s.layout, batch.Options{
		Table: s.name, Dir: s.t.dir, Prefix: s.name + "-" + id, FileRows: fileRows,
		UUIDAsText: traits.UUIDAsText, Compress: traits.Remote,
	})
	if err := copyRows(writer.Stream(), s.layout, content); err != nil {
		writer.Abort()
		return batch.Files{}, err
	}
	return writer.Close()
}

// load commits a batch and checks its counts.
func (s *scratch) load(what string, b warehouse.Batch, want job.Counts) ledger.Receipt {
	receipt, err := s.Load(s.t.ctx, b)
	s.t.must(what, err)
	expect(s.t, "the counts of "+what, want, receipt.Counts)
	return receipt
}

// fill loads rows that are all new.
func (s *scratch) fill(content ...row) {
	s.load("the first load", s.batch(warehouse.Batch{Mode: warehouse.Append}, content...), job.Counts{Inserted: int64(len(content))})
}

func (s *scratch) values(selection warehouse.Selection) []row {
	var found rows
	s.t.must("read the replica's values", s.Values(s.t.ctx, selection, func() ([]warehouse.RowReader, error) {
		found = nil
		return []warehouse.RowReader{found.add}, nil
	}))
	return found
}

// holds checks the replica's live rows.
func (s *scratch) holds(after string, want ...row) {
	s.t.expectRows("the replica after "+after, s.values(warehouse.Selection{}), want...)
}

// standsAt checks the latest receipt's number, and that it and the replica agree on the row count.
func (s *scratch) standsAt(seq, count int64) {
	survey := s.survey()
	expect(s.t, "the number of the latest receipt", seq, survey.Seq())
	expect(s.t, "the replica's row count", count, survey.Rows)
	if survey.Head != nil {
		expect(s.t, "the latest receipt's row count", count, survey.Head.Ledger.Rows)
	}
}

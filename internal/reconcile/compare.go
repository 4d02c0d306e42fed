package reconcile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// ErrNoDifference ends a step that has nothing to commit.
var ErrNoDifference = errors.New("no difference")

// CompareRange compares one key range, and repairs the rows that are missing or changed. Rows that are gone are
// only listed: they are deleted once all ranges have been counted against `deletes.max`.
func CompareRange(ctx context.Context, p *load.Pipeline, step job.Step) (job.Report, error) {
	ctx = warehouse.Followed(ctx)
	r := &rangeRepair{Attempt: p.NewAttempt(step, "repair"), comparison: *step.Job.Comparison}
	if err := r.count(r.Run(ctx, func() error { return r.fill(ctx) })); err != nil {
		return job.Report{}, err
	}
	if err := r.countEarlierAttempts(ctx); err != nil {
		return job.Report{}, err
	}
	if r.last.Seq == 0 {
		return job.Report{Counts: r.counts}, nil
	}
	report := r.Report(r.last)
	// A keyless table is repaired by a refresh, but a repair never moves the watermark.
	report.Counts, report.Mark = r.counts, job.Mark{}
	return report, nil
}

// rangeRepair is the batches of one range. Only a crowded range has more than one.
type rangeRepair struct {
	*load.Attempt
	comparison job.Comparison
	// read is the rows that were read for the present batch.
	read   int64
	counts job.Counts
	// counted has the ids of the batches in counts, and last is the latest of them.
	counted []string
	last    ledger.Receipt
}

// fill commits all batches but the last. That one has the step's id, so a retry finds it only if the range is done.
func (r *rangeRepair) fill(ctx context.Context) error {
	within, err := r.Bounds(ctx, load.RangesList(r.Job), r.comparison.Ranges)
	if err != nil {
		return err
	}
	filter := Filter(r.Attempt, within)
	var first *finder
	waiting := &backlog{dir: r.Dir}
	defer waiting.clear()
	err = r.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
		waiting.clear() // An earlier snapshot may have given way.
		first = r.finder(snapshot)
		first.backlog = waiting
		found, err := first.find(ctx, filter, r.comparison)
		if err != nil {
			return err
		}
		return r.repair(ctx, snapshot, found)
	})
	for waiting.has() {
		if err := r.commitEarly(ctx, err); err != nil {
			return err
		}
		var suspects []schema.Key
		if suspects, err = first.takeBatch(); err != nil {
			return err
		}
		// Suspects are verified by key, so a later snapshot will do.
		err = r.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
			found, err := r.finder(snapshot).verify(ctx, filter, r.comparison, suspects)
			if err != nil {
				return err
			}
			return r.repair(ctx, snapshot, found)
		})
		if first.scanned > 0 {
			r.read, r.Batch.Rows.Read.RowsRead = 0, 0 // The scan has counted them.
		}
	}
	return err
}

func (r *rangeRepair) finder(snapshot *postgres.Snapshot) *finder {
	f := newFinder(r.Attempt, snapshot, r.comparison.Level)
	f.KeepBytes = 48 << 20
	return f
}

func (r *rangeRepair) repair(ctx context.Context, snapshot *postgres.Snapshot, found load.Differences) error {
	r.read = found.Read
	r.ListDeletes(load.ComparedList(r.Job), found.Gone)
	return Repair(ctx, r.Attempt, snapshot, found, r.comparison)
}

// commitEarly commits the batch unless filling it ended in an error, and begins the next.
func (r *rangeRepair) commitEarly(ctx context.Context, err error) error {
	var receipt ledger.Receipt
	if err == nil {
		// Another attempt finds other suspects, and must not take this batch for its own.
		r.Batch.ID += "-" + strings.ToLower(rand.Text()[:10])
		receipt, err = r.Commit(ctx)
	}
	err = r.count(receipt, err)
	for _, path := range r.Batch.Rows.Paths {
		err = errors.Join(err, os.Remove(path))
	}
	r.Begin("repair")
	return err
}

// count takes in how a batch has ended.
func (r *rangeRepair) count(receipt ledger.Receipt, err error) error {
	switch {
	case errors.Is(err, ErrNoDifference):
		r.counts.RowsRead += r.read
		return nil
	case err == nil:
		r.add(receipt)
	}
	return err
}

func (r *rangeRepair) add(receipt ledger.Receipt) {
	if slices.Contains(r.counted, receipt.Batch) {
		return
	}
	r.counts.Add(receipt.Counts)
	if r.counted = append(r.counted, receipt.Batch); receipt.Seq > r.last.Seq {
		r.last = receipt
	}
}

// countEarlierAttempts takes in the early batches of attempts that failed. Those rows no longer differ.
func (r *rangeRepair) countEarlierAttempts(ctx context.Context) error {
	if !r.Retry {
		return nil
	}
	receipts, err := r.Replica.CommittedParts(ctx, r.Batch.ID, r.Lease.Seq)
	for _, receipt := range receipts {
		r.add(receipt)
	}
	return err
}

// Find returns the differences in one range of a comparison.
func Find(ctx context.Context, a *load.Attempt, snapshot *postgres.Snapshot, within schema.Range, c job.Comparison) (load.Differences, error) {
	return newFinder(a, snapshot, c.Level).find(ctx, Filter(a, within), c)
}

// Filter selects the rows of a range that a job compares: also those that an earlier `since` admitted.
func Filter(a *load.Attempt, within schema.Range) postgres.Filter {
	return postgres.Filter{Since: *cmp.Or(a.Lease.ComparedSince, &a.Lease.Since), Band: plan.RowFilter(a.Job), Range: within}
}

// Repair puts the source's version of each differing row into the batch.
func Repair(ctx context.Context, a *load.Attempt, snapshot *postgres.Snapshot, found load.Differences, c job.Comparison) error {
	keys := found.ToLoad()
	a.Batch.Force, a.Batch.Duplicated = true, found.Duplicated
	drift := max(found.Unmatched[0], found.Unmatched[1])
	var err error
	switch {
	case drift > 0:
		// Without a key no single row can be replaced.
		a.Batch.Mode, a.Batch.Guard, a.Batch.Recount = warehouse.Replace, a.GuardDeletes, true
		err = a.Fetch(ctx, snapshot, postgres.Filter{Since: a.Lease.Since})
	case len(keys) == 0 && len(a.Batch.Lists) == 0 && len(a.Batch.Delete) == 0:
		err = ErrNoDifference
	default:
		err = a.FetchDiffering(ctx, snapshot, found)
	}
	if err != nil {
		return err
	}
	ordinary, err := countOrdinary(ctx, a, snapshot, keys, c)
	if !c.Rehash {
		a.Batch.Rows.Read.Drift = drift + int64(len(keys)) - ordinary
	}
	a.Batch.Rows.Read.RowsRead = max(found.Read, a.Batch.Rows.Count)
	return err
}

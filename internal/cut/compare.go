package cut

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// compare adds the rows that differ, by a listing that has finished and by a comparison in the snapshot. It returns the
// comparisons of the whole table that the batch ends.
func (r *reader) compare(ctx context.Context) (compared []job.Comparison, _ error) {
	if r.t.Job.Request.Kind == job.Close {
		r.level = ledger.Deeper(r.level, job.Hashes)
	}
	listed := r.m.orders.Listed
	if listed != nil {
		r.batch.Batch.Lists = append(r.batch.Batch.Lists, warehouse.ListChange{List: reconcile.Lists, ClearAll: true})
		keys, err := r.batch.Replica.List(ctx, reconcile.ListedKeys(*listed), reconcile.MostListed+1)
		if err != nil {
			return nil, err
		}
		if len(keys) > reconcile.MostListed && !listed.Banded {
			r.level = ledger.Deeper(r.level, listed.Level)
		} else if err := r.repairListed(ctx, keys, *listed); err != nil {
			return nil, err
		} else if !listed.Banded {
			compared = append(compared, *listed)
		}
	}
	if r.level == "" {
		return compared, nil
	}
	if r.batch.Batch.Mode == warehouse.Append {
		// The replica is about to be this snapshot.
		return append(compared, job.Comparison{Level: job.Hashes, At: r.snapshot.At, Seq: r.m.seq, Baseline: r.pass.Baseline}), nil
	}
	if r.m.level == "" {
		r.t.Job.Request.Where = "" // The filter is a listing's, and this comparison is one that the member needs.
	}
	if r.pass.Kind == job.Refresh {
		// The refresh makes up for the rows that something else has added or deleted, so take does not count them.
		foreign := r.t.Survey.Rows - r.t.Ledger.Rows
		r.drift, r.batch.Batch.Recount = r.drift+max(foreign, -foreign), true
	}
	c, bounds, err := reconcile.Split(ctx, r.t, r.level)
	if err != nil {
		return nil, err
	}
	for i := range c.Ranges {
		found, err := r.find(ctx, schema.RangeAt(bounds, i), c)
		if err == nil {
			err = r.repair(ctx, found, c, false)
		}
		if err == nil {
			err = r.countKeylessEdits(ctx, schema.RangeAt(bounds, i), found, c)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.t.Job.Request.Where != "" {
		return compared, nil
	}
	return append(compared, c), nil
}

// repairListed looks each key up again, since other cuts have come between.
func (r *reader) repairListed(ctx context.Context, keys []schema.Key, c job.Comparison) error {
	verifier := r.batch.Verifier(r.snapshot)
	verifier.ByValue = c.Level == job.Values
	found, err := verifier.VerifyKeys(ctx, keys)
	if err != nil {
		return err
	}
	return r.repair(ctx, found, c, true)
}

// repair counts as drift only what the member's method has not found in this same snapshot.
func (r *reader) repair(ctx context.Context, found load.Differences, c job.Comparison, remember bool) error {
	b := &r.batch.Batch
	if r.repairs = c.Level != job.Keys && !c.Rehash && !r.expected; !r.repairs || r.t.Config.FromXmin {
		defer func() { r.gone.synced = r.gone.count }()
	}
	if err := r.countEdits(ctx, found, c); err != nil {
		return err
	}
	added, err := r.take(ctx, found.ToLoad(), found.Gone, remember)
	// A row whose values were edited in the target still has the right hash.
	edited := c.Level == job.Values && (len(found.Changed) > 0 || found.Unmatched != [2]int64{})
	b.Force, b.Duplicated = b.Force || edited || added[0] > 0 && c.Level != job.Keys, load.Distinct(append(b.Duplicated, found.Duplicated...))
	r.compared += found.Read
	if r.repairs {
		if r.drift += added[0]; !r.t.Config.FromXmin {
			r.drift += added[1]
		}
	}
	return err
}

// countEdits counts as drift the rows that the method has read, but would not write: their stored hash is right.
func (r *reader) countEdits(ctx context.Context, found load.Differences, c job.Comparison) error {
	if c.Level != job.Values || !r.repairs {
		return nil
	}
	unread, err := r.unread(ctx, found.Changed)
	if err != nil {
		return err
	}
	read := load.Without(slices.Clone(found.Changed), unread)
	byHash, err := r.batch.Verifier(r.snapshot).VerifyKeys(ctx, read)
	r.drift += int64(len(read) - len(byHash.Changed))
	return err
}

// countKeylessEdits does the same for a table without a key, whose rows can only be counted.
func (r *reader) countKeylessEdits(ctx context.Context, within schema.Range, found load.Differences, c job.Comparison) error {
	if c.Level != job.Values || !r.repairs || found.Unmatched == [2]int64{} {
		return nil
	}
	c.Level = job.Hashes
	byHash, err := reconcile.Find(ctx, r.batch, r.snapshot, within, c)
	r.drift += slices.Max(found.Unmatched[:]) - slices.Max(byHash.Unmatched[:])
	return err
}

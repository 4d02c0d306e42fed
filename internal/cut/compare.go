package cut

import (
	"context"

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
		if len(keys) > reconcile.MostListed {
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
	r.t.Job.Request.Where = "" // Only a listing has a filter.
	c, bounds, err := reconcile.Split(ctx, r.t, r.level)
	if err != nil {
		return nil, err
	}
	for i := range c.Ranges {
		found, err := r.find(ctx, schema.RangeAt(bounds, i), c)
		if err == nil {
			err = r.repair(ctx, found, c, false)
		}
		if err != nil {
			return nil, err
		}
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

package reconcile

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// finder compares a snapshot with the replica. A scan yields suspects, cheaply and perhaps too many;
// each is then verified by its key on both sides. So a range that the two sides cut differently costs
// time, and never a row.
type finder struct {
	load.Verifier
	dir   string
	level job.Level
	// admitted is the instant before which rows are compared only if the replica has them.
	admitted time.Time
	// mostSuspects is how many keys a scan may hold before it moves them to the backlog, or without one gives up.
	mostSuspects int
	backlog      *backlog
	// batchBytes bounds the keys that one batch takes from the backlog.
	batchBytes int64
	// scanned counts the whole rows that scans have read.
	scanned int64
	// values, if set, is given the source's values by the scan that reads its whole rows.
	values func(cells [][]byte) error
}

// memoryPerKeyByte is how much of a set limit to allow for each byte of a batch's keys. DuckDB and the repair both
// hold them, in several forms.
const memoryPerKeyByte = 40

func newFinder(a *load.Attempt, snapshot *postgres.Snapshot, level job.Level) *finder {
	f := &finder{Verifier: a.Verifier(snapshot), dir: a.Dir, level: level, admitted: a.Lease.Since, mostSuspects: mostSuspects(a.Job)}
	f.ByValue, f.batchBytes = level == job.Values, math.MaxInt64
	if limit := a.Pipeline.DuckDBMemory; limit > 0 {
		f.batchBytes = limit / memoryPerKeyByte
	}
	return f
}

// find returns the differences among the rows that a filter selects: one range of a comparison.
func (f *finder) find(ctx context.Context, filter postgres.Filter, c job.Comparison) (load.Differences, error) {
	filter.TargetOrder = true
	if err := f.Snapshot.RefuseNullKeys(ctx, filter); err != nil {
		return load.Differences{}, err
	}
	scanning, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var suspects []schema.Key
	surplus, err := f.scan(scanning, filter, c, func(key schema.Key) {
		if len(suspects) == f.mostSuspects {
			if err := f.setAside(suspects); err != nil {
				giveUp(err)
			}
			suspects = suspects[:0]
		}
		suspects = append(suspects, key)
	})
	if err = cmp.Or(context.Cause(scanning), err); err != nil {
		return load.Differences{}, err
	}
	if f.backlog.has() {
		// Both sides may name a key, and only the backlog brings the two together.
		if err := f.backlog.add(suspects); err != nil {
			return load.Differences{}, err
		}
		if suspects, err = f.takeBatch(); err != nil {
			return load.Differences{}, err
		}
	}
	found, err := f.verify(ctx, filter, c, suspects)
	found.Unmatched = surplus
	found.Read = max(found.Read, f.scanned)
	return found, err
}

func (f *finder) setAside(suspects []schema.Key) error {
	if f.backlog == nil {
		return errCrowded
	}
	return f.backlog.add(suspects)
}

// takeBatch takes at most half of narrowRows: as many changed rows as a scan holds, since it names each twice.
func (f *finder) takeBatch() ([]schema.Key, error) {
	return f.backlog.take(min(f.mostSuspects, narrowRows/2), f.batchBytes)
}

// verify returns the differences among suspects that a scan with this filter has named.
func (f *finder) verify(ctx context.Context, filter postgres.Filter, c job.Comparison, suspects []schema.Key) (_ load.Differences, err error) {
	if filter.Since.Before(f.admitted) {
		if suspects, err = f.inScope(ctx, load.Distinct(suspects)); err != nil {
			return load.Differences{}, err
		}
	}
	// A sweep names every row that was written, and a sync has loaded nearly all of those.
	f.TotalsFirst = f.sweeps(c) && !f.isLocal()
	return f.VerifyKeys(ctx, suspects)
}

// inScope keeps the keys that the replica has, or that `since` admits.
func (f *finder) inScope(ctx context.Context, suspects []schema.Key) (kept []schema.Key, err error) {
	if err := f.Replica.Hashes(ctx, suspects, func(key schema.Key, _, _ int64) { kept = append(kept, key) }); err != nil {
		return nil, err
	}
	admitted, err := load.KeysAmong(ctx, f.Snapshot, suspects, postgres.Filter{Since: f.admitted})
	return append(kept, admitted...), err
}

// scan reports the keys that may differ. If there is no key, it counts each side's unmatched rows.
func (f *finder) scan(ctx context.Context, filter postgres.Filter, c job.Comparison, suspect func(schema.Key)) (surplus [2]int64, err error) {
	var byHash, byValue [2]int64
	into := func(counts *[2]int64) func(schema.Key, bool) {
		return func(key schema.Key, inSource bool) {
			switch {
			case len(f.Snapshot.Layout.Key) > 0:
				suspect(key)
			case inSource:
				counts[0]++
			default:
				counts[1]++
			}
		}
	}
	if f.level == job.Values {
		err = f.scanValues(ctx, filter, c, into(&byHash), into(&byValue))
	} else {
		err = f.scanHashes(ctx, filter, c, into(&byHash))
	}
	if err != nil {
		return surplus, err
	}
	surplus = [2]int64{max(byHash[0], byValue[0]), max(byHash[1], byValue[1])}
	if f.sweeps(c) && f.Snapshot.IsView {
		err = f.Snapshot.Sweep(ctx, filter, c.From, suspect)
	}
	return surplus, err
}

func (f *finder) sweeps(c job.Comparison) bool { return f.level == job.Quick && c.From.Xmin != 0 }

package reconcile

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// A large member of a group is compared beside the cuts, and not in one. That only lists the keys that differ, with
// no epoch and no receipt. The next cut verifies and writes them, so the members agree throughout.

const (
	// Lists starts the name of every list of such a comparison.
	Lists = "listed-"
	// MostListed is how many keys are worth listing. Past that, the table is compared again, and repaired as it goes.
	MostListed = 1_000_000
)

// ListedKeys names the list of the keys that differ.
func ListedKeys(c job.Comparison) string { return c.List + "-keys" }

func listedRanges(c job.Comparison) string { return c.List + "-ranges" }

// PlanListing starts a member's comparison, or goes on with the job's.
func PlanListing(ctx context.Context, p *load.Pipeline, j job.Job) (job.Plan, error) {
	t, err := p.GatherFacts(ctx, j)
	if err != nil {
		return job.Plan{}, err
	}
	if hold := plan.Blocker(t.Facts()); hold != nil {
		return job.Plan{Action: job.Done, Report: job.Report{Hold: hold}}, nil
	}
	if !plan.ShapeIsCurrent(t.Facts()) {
		return job.Plan{}, fault.New(fault.Transient, t.Config.ID()+" has columns that have not been loaded yet", "run `"+job.Command("sync", t.Config.ID())+"` first")
	}
	c := j.Comparison
	if c == nil {
		started, bounds, err := Split(ctx, t, j.Request.Level)
		if err != nil {
			return job.Plan{}, err
		}
		// Each attempt has lists of its own, since nothing fences an earlier one.
		c, started.List, started.Banded = &started, Lists+strings.ToLower(rand.Text()[:10]), plan.RowFilter(j) != ""
		if err := t.Replica.ChangeList(ctx, warehouse.ListChange{List: listedRanges(*c), Add: bounds}); err != nil {
			return job.Plan{}, err
		}
	}
	lease := t.Lease()
	lease.Long = !t.IsSmall(c.Rows)
	return job.Plan{Action: job.Compare, Comparison: c, Lease: lease, Report: job.Report{Warnings: t.Attempt.Warnings}}, nil
}

// ListRange compares one key range, and lists the keys that differ.
func ListRange(ctx context.Context, p *load.Pipeline, step job.Step) (job.Report, error) {
	a, c := p.NewAttempt(step, "list"), *step.Job.Comparison
	if full, err := isFull(ctx, a, c); err != nil || full {
		return job.Report{}, err
	}
	within, err := a.Bounds(ctx, listedRanges(c), c.Ranges)
	if err != nil {
		return job.Report{}, err
	}
	remove, err := a.MakeDir()
	if err != nil {
		return job.Report{}, err
	}
	defer remove()
	var found load.Differences
	err = a.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) (err error) {
		found, err = Find(ctx, a, snapshot, within, c)
		return err
	})
	if err == nil {
		err = a.Replica.ChangeList(ctx, warehouse.ListChange{List: ListedKeys(c), Add: append(found.ToLoad(), found.Gone...)})
	}
	if err == nil && c.Banded {
		_, err = isFull(ctx, a, c)
	}
	return job.Report{Counts: job.Counts{RowsRead: found.Read}}, err
}

// isFull reports whether a listing has too many keys. One with a filter then fails, since what would take its place has none.
func isFull(ctx context.Context, a *load.Attempt, c job.Comparison) (bool, error) {
	listed, _, err := a.Replica.Exposure(ctx, ListedKeys(c))
	if err == nil && listed > MostListed && c.Banded {
		err = fault.New(fault.Usage, "over a million rows of "+a.Config.ID()+" match --where and differ, which is more than a cut repairs; none was repaired",
			"narrow --where, or leave it out")
	}
	return listed > MostListed, err
}

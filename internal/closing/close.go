// Package closing proves that a replica matches one snapshot of the source, and records who signed that.
package closing

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

const badValueSamples = 20

var targetNames = map[string]string{"duckdb": "DuckDB", "snowflake": "Snowflake"}

// closing is one attempt at a close.
type closing struct {
	table      *load.Table
	attempt    *load.Attempt
	evidence   evidence.Close
	totals     schema.Totals
	inSource   side
	early      earlyChecksum
	comparison job.Comparison
	counts     job.Counts
	// books are those of the latest receipt, and snapshot names the source's.
	books    ledger.Books
	snapshot string
}

// PlanClose checks that nothing must be loaded before a close.
func PlanClose(ctx context.Context, p *load.Pipeline, j job.Job) (job.Plan, error) {
	return p.Plan(ctx, j, job.PartClose, func(*load.Table, context.Context, plan.Step) (job.Plan, error) {
		return job.Plan{Action: job.ClosePeriod}, nil
	})
}

// ClosePeriod brings the replica to one snapshot of the source, has each side add itself up, and stores the
// evidence. It needs one connection, so it cannot starve waiting for more.
func ClosePeriod(ctx context.Context, p *load.Pipeline, step job.Step) (job.Report, error) {
	t, err := p.GatherFacts(ctx, step.Job)
	if err != nil {
		return job.Report{}, err
	}
	if head := t.Survey.Head; head != nil && head.Job == step.Job.ID && head.Closed != nil {
		return job.Report{Standing: head.Standing(), Closed: head.Closed}, nil
	}
	if hold := plan.Blocker(t.Facts()); hold != nil {
		return job.Report{Hold: hold}, nil
	}
	if err := p.NewAttempt(step, "close").CheckServer(t.Identity); err != nil {
		return job.Report{}, err
	}
	c := &closing{table: t, attempt: t.Attempt, books: t.Ledger.Books}
	if err := c.describe(); err != nil {
		return job.Report{}, err
	}
	// Each attempt has its own snapshot, so it takes its own epoch: an older one must not write.
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Report{}, err
	}
	c.attempt.Lease = t.Lease()
	c.attempt.Lease.Shape, c.attempt.Lease.Long = step.Lease.Shape, true
	defer c.early.discard()
	if err := c.holdSnapshot(ctx); err != nil {
		return job.Report{Counts: c.counts}, err
	}
	return c.storeEvidence(ctx)
}

// describe fills in what is being closed.
func (c *closing) describe() (err error) {
	j, t, e := c.attempt.Job, c.table.Config, &c.evidence
	name := j.Request.Period
	if name == "" {
		name = evidence.MonthBefore(j.AskedAt, j.Settings.Timezone)
	}
	*e = evidence.Close{
		Format: evidence.Format, Pipeline: j.Settings.Pipeline, Table: t.ID(), Replica: c.attempt.Replica.Name().Schema + "." + c.attempt.Replica.Name().Table,
		Source: fmt.Sprintf("PostgreSQL database %s (system %s)", c.table.Identity.Database, c.table.Identity.System), Target: targetNames[c.table.Pipeline.Store.Dialect().Traits().Name],
		By: t.Close.By, Sum: t.Close.Sum,
		Scope: evidence.Scope{
			Since: c.table.Ledger.Scope.Admitted, Where: t.Where, DeletedWhen: t.Deletes.When,
			RowSecurity: c.table.Relation.Filtered, PeriodColumn: t.Close.PeriodColumn, Masked: t.Mask,
		},
	}
	for _, a := range c.table.Relation.Attributes {
		if column, replicated := c.table.Relation.Column(a.Name); replicated {
			e.Scope.Columns, e.Scope.Types = append(e.Scope.Columns, a.Name), append(e.Scope.Types, column.Type.String())
		} else {
			e.Scope.Excluded = append(e.Scope.Excluded, a.Name)
		}
	}
	if e.Period, err = evidence.ParsePeriod(name, j.Settings.Timezone); err != nil {
		return err
	}
	if e.Period.To.After(c.table.Identity.Clock) {
		c.attempt.Warnings = append(c.attempt.Warnings, "the period "+e.Period.Name+" has not ended yet")
	}
	if len(t.Close.Sum) == 0 {
		c.attempt.Warnings = append(c.attempt.Warnings, "every value is compared, but no amounts are totalled: name them in close.sum, and their date in close.period_column")
	}
	c.totals, err = totalsOf(c.table.Relation, e.Period, j.Settings.Timezone)
	e.Scope.PeriodZone = c.totals.ColumnZone
	c.attempt.Warn(zoneAdvice(t, c.totals)...)
	return err
}

// holdSnapshot does all that needs the source, within close.max_snapshot.
func (c *closing) holdSnapshot(ctx context.Context) error {
	remove, err := c.attempt.MakeDir()
	if err != nil {
		return err
	}
	defer remove()
	limit, wholeClose := c.table.Config.Close.MaxSnapshot, ctx
	var held time.Duration
	err = c.attempt.Read(ctx, func(ctx context.Context, snapshot *postgres.Snapshot) error {
		// The wait for a connection does not count.
		started := time.Now()
		defer func() { held = time.Since(started) }()
		// A timer, not a deadline: the rate limiter fails early, and for another reason, when it sees one coming.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer time.AfterFunc(limit, cancel).Stop()
		if err := snapshot.Limit(ctx, limit); err != nil {
			return err
		}
		c.table.Identity = snapshot.Source
		if err := c.addUpSource(ctx, snapshot); err != nil {
			return err
		}
		c.early.start(wholeClose, c.attempt.Replica, c.inTargetScope())
		if err := c.repairToSnapshot(ctx, snapshot); err != nil {
			return err
		}
		return c.measureSource(ctx, snapshot)
	})
	c.evidence.SnapshotSeconds = held.Round(time.Millisecond).Seconds()
	if err != nil && ctx.Err() == nil && held >= limit {
		return TooLong(c.table.Config.ID(), limit)
	}
	return err
}

// TooLong is the error of a close that has passed close.max_snapshot.
func TooLong(table string, limit time.Duration) error {
	return fault.New(fault.Setup, fmt.Sprintf("the close of %s would hold the source's snapshot for more than %s, so it stopped", table, limit),
		"run a reconciliation first, so that there is less to repair; or raise close.max_snapshot")
}

func (c *closing) storeEvidence(ctx context.Context) (job.Report, error) {
	c.attempt.Replica.Renew() // An older session may miss a repair that another has committed.
	if err := c.measureTarget(ctx); err != nil {
		return job.Report{}, err
	}
	a := c.attempt
	s := &sealing{pipeline: a.Pipeline, job: a.Job, replica: a.Replica, books: c.books, tables: []*closing{c}, document: &c.evidence, snapshot: c.snapshot}
	stored, closed, err := s.seal(ctx)
	if err != nil {
		return job.Report{}, err
	}
	c.finish(s, closed, true)
	a.Batch.Evidence = stored
	a.Warn(c.evidence.Findings...)
	receipt, err := a.Commit(ctx)
	return job.Report{Counts: c.counts, Standing: receipt.Standing(), Closed: receipt.Closed, Warnings: a.Warnings}, err
}

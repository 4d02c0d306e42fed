package load

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Attempt is one attempt at one batch.
type Attempt struct {
	job.Step
	Pipeline *Pipeline
	Config   config.Table
	Replica  *warehouse.Replica
	// Dir holds the attempt's temporary files.
	Dir   string
	Batch warehouse.Batch
	// Warnings are for the step's report.
	Warnings []string
	// books is set by Read, and holds for the batches that follow it too.
	books *warehouse.Books
	// fetched sums up the batch's rows. read is set once endRead has completed it.
	fetched warehouse.Bucket
	read    *job.TableRead
}

// NewAttempt begins a step's batch. The kind appears in its receipt.
func (p *Pipeline) NewAttempt(step job.Step, kind string) *Attempt {
	table := step.Job.Position.Choice.Apply(step.Job.Settings.Table)
	step.Job.Settings.Table = table
	a := &Attempt{Step: step, Pipeline: p, Config: table, Replica: p.Store.Replica(table.As, schema.Layout{})}
	a.Begin(kind)
	return a
}

// Begin starts the batch afresh.
func (a *Attempt) Begin(kind string) {
	j, lease := a.Job, a.Lease
	a.Batch = warehouse.Batch{
		// The epoch comes from the target, so a restored Temporal cannot repeat an id with other rows.
		ID:     fmt.Sprintf("%s-%d-%s%d", j.ID, lease.Epoch, kind, a.Index),
		Lease:  lease,
		Origin: ledger.Origin{Job: j.ID, JobName: j.Request.Name(), AskedAt: j.AskedAt, Deadline: j.Deadline, Kind: kind},
		Soft:   a.Config.Deletes.Soft,
	}
	a.Add(ledger.SetOwner{Owner: j.Position.Owner, Lineage: j.Position.Lineage, Group: a.Config.Group},
		ledger.AdvanceSource{Timeline: lease.SourceTimeline, LSN: lease.SourceLSN, Xid: lease.SourceXid})
	a.keepBooks()
}

// Add adds to the transitions that commit with the batch.
func (a *Attempt) Add(transitions ...ledger.Transition) {
	a.Batch.Transitions = append(a.Batch.Transitions, transitions...)
}

// Audit adds an entry to those that commit with the batch.
func (a *Attempt) Audit(action, detail string, actor job.Actor) {
	a.Batch.Audit = append(a.Batch.Audit, warehouse.Entry{At: time.Now(), Job: a.Job.ID, Action: action, Actor: actor, Detail: detail})
}

// Warn adds to the warnings.
func (a *Attempt) Warn(warnings ...string) { a.Warnings = append(a.Warnings, warnings...) }

// Run fills the batch and commits it. A retry whose batch has committed reads nothing, and gets that receipt:
// its own watermark would vouch for rows that were never loaded.
func (a *Attempt) Run(ctx context.Context, fill func() error) (ledger.Receipt, error) {
	if a.Retry {
		if err := a.Replica.Unstage(ctx, a.folder()); err != nil {
			return ledger.Receipt{}, err
		}
		if receipt, err := a.Replica.Committed(ctx, a.Batch.ID, a.Lease.Seq); err != nil || receipt != nil {
			return *cmp.Or(receipt, &ledger.Receipt{}), err
		}
	}
	remove, err := a.MakeDir()
	if err != nil {
		return ledger.Receipt{}, err
	}
	defer remove()
	if err := fill(); err != nil {
		return ledger.Receipt{}, err
	}
	return a.Commit(ctx)
}

// MakeDir sets Dir.
func (a *Attempt) MakeDir() (remove func(), err error) {
	a.Dir, remove, err = a.Pipeline.scratch.Dir()
	return remove, err
}

// Commit loads the batch with its receipt, in one transaction.
func (a *Attempt) Commit(ctx context.Context) (ledger.Receipt, error) {
	receipt, err := a.Replica.Load(ctx, a.Batch)
	if err == nil {
		observe.Table{Pipeline: a.Job.Settings.Pipeline, Name: a.Config.ID()}.Batch(ctx, receipt.Kind, receipt.Counts, receipt.Read, receipt.Stage, receipt.Load)
	}
	return receipt, err
}

// Report is what the workflow is told of a commit.
func (a *Attempt) Report(receipt ledger.Receipt) job.Report {
	return job.Report{
		Counts: receipt.Counts, Standing: receipt.Standing(), Mark: receipt.Mark, Warnings: a.Warnings,
		More: receipt.Ledger.HasPendingWork(), Deletes: receipt.Ledger.PendingDeletes[ledger.SyncDeletes] > 0,
	}
}

var notInFolders = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// folder is where the batch's attempts are staged.
func (a *Attempt) folder() string {
	return fmt.Sprintf("%s/%s/%s/%s/", notInFolders.ReplaceAllString(a.Config.As, "_"), a.Config.Strategy, a.Job.AskedAt.UTC().Format(time.DateOnly), a.Batch.ID)
}

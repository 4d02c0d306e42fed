package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// endingAction marks the audit entries of jobs that did not succeed, which leave no receipt to say so.
const endingAction = "run"

// RecordEnding notes in the target that a job failed, was held or was cancelled.
func RecordEnding(ctx context.Context, store *warehouse.Store, j job.Job, ending job.Ending, cause string) error {
	table := j.Settings.Table
	run := job.Run{Table: table.ID(), Job: j.ID, Name: j.Request.Name(), Ending: ending, Error: cause, AskedAt: j.AskedAt, EndedAt: time.Now().UTC(), Deadline: j.Deadline}
	detail, err := json.Marshal(run)
	if err != nil {
		return fmt.Errorf("encode the run: %w", err)
	}
	return store.Replica(table.As, schema.Layout{}).Note(ctx, warehouse.Entry{At: run.EndedAt, Job: j.ID, Action: endingAction, Detail: string(detail)})
}

// Runs returns a table's latest jobs, the oldest first.
func Runs(ctx context.Context, store *warehouse.Store, table config.Table, limit int) ([]job.Run, error) {
	replica := store.Replica(table.As, schema.Layout{})
	receipts, err := replica.Receipts(ctx, limit+job.RecentWindows)
	if err != nil {
		return nil, err
	}
	byJob := fromReceipts(table.ID(), receipts)
	endings, err := replica.Details(ctx, endingAction, limit)
	if err != nil {
		return nil, err
	}
	if table.IsMember() {
		// A cut that failed as a whole is a run of every member. What the member has for itself comes later, and wins.
		ofGroup, err := store.Group(config.UnitOfGroup(table.Group)).Details(ctx, endingAction, limit)
		if err != nil {
			return nil, err
		}
		endings = append(endings, ofGroup...)
	}
	for _, detail := range slices.Backward(endings) {
		var ended job.Run
		if err := json.Unmarshal([]byte(detail), &ended); err != nil {
			return nil, fmt.Errorf("decode a run in _tm_audit: %w", err)
		}
		ended.Table = table.ID()
		// A job that was held and then approved has receipts after its ending.
		if run, ok := byJob[ended.Job]; !ok {
			byJob[ended.Job] = ended
		} else if !ended.EndedAt.Before(run.EndedAt) || table.IsMember() && run.Batches == 0 {
			run.Ending, run.Error, run.EndedAt = ended.Ending, ended.Error, ended.EndedAt
			byJob[ended.Job] = run
		}
	}
	runs := slices.SortedFunc(maps.Values(byJob), func(a, b job.Run) int { return a.EndedAt.Compare(b.EndedAt) })
	return runs[max(0, len(runs)-limit):], nil
}

func fromReceipts(table string, receipts []ledger.Receipt) map[string]job.Run {
	byJob := map[string]job.Run{}
	windowRows := map[string]int64{}
	var recent []job.Volume
	for _, r := range receipts {
		run, ok := byJob[r.Job]
		if !ok {
			run = job.Run{Table: table, Job: r.Job, Name: r.JobName, AskedAt: r.AskedAt, Deadline: r.Deadline}
		}
		addReceipt(&run, r)
		if job.PassKind(r.Kind).IsWindow() {
			windowRows[r.Job] += r.Counts.RowsRead
		}
		if r.Span > 0 {
			run.Usual, _ = job.Usual(recent, r.Span)
			recent = append(recent, job.Volume{Rows: windowRows[r.Job], Span: r.Span})
		}
		byJob[r.Job] = run
	}
	return byJob
}

func addReceipt(run *job.Run, r ledger.Receipt) {
	c := r.Counts
	run.Ending, run.EndedAt, run.Batches = job.Succeeded, r.CommittedAt, run.Batches+1
	if r.Ledger.Pass != nil && r.Kind != "reseed" && r.Kind != "cancel" || r.Kind == "plan" || r.Kind == "repair" {
		run.Ending = job.Unfinished
	}
	if r.Kind == string(job.Backfill) && run.Name == string(job.Sync) {
		run.Name = r.Kind
	}
	if r.Closed != nil {
		run.Close = r.Closed
	}
	if !r.Mark.At.IsZero() {
		run.Watermark = r.Mark.At
	}
	run.RowsRead, run.Inserted, run.Updated, run.Deleted = run.RowsRead+c.RowsRead, run.Inserted+c.Inserted, run.Updated+c.Updated, run.Deleted+c.Deleted
	run.Drift, run.BadValues, run.Bytes = run.Drift+c.Drift, run.BadValues+c.BadValues, run.Bytes+c.Bytes
	run.ReadSeconds += r.Read.Seconds()
	run.TransactionSeconds += r.Load.Seconds()
}

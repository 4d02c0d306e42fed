// Package inspect answers questions about tables, for `check`, `status` and `runs`.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// Checkup is what `check` finds out about a table.
type Checkup struct {
	// Next says what the next sync would read, and NextRows about how much.
	Next     string `json:"next_sync,omitempty"`
	NextRows int64  `json:"next_sync_rows"`
	// Chosen is what `cursor: auto` stands for.
	Chosen string `json:"chosen,omitempty"`
	// Scan is set with `changes: xmin`.
	Scan     *Scan     `json:"scan,omitempty"`
	Hold     *job.Hold `json:"hold,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	// SQL is for the source's owner to run, if they want deletes.log.
	SQL string `json:"delete_log_sql,omitempty"`
	// Script is what the DBA must run before the table can be read through the log.
	Script []string `json:"source_sql,omitempty"`
	// Reload is nil until a full pass has been measured.
	Reload *ReloadEstimate `json:"reload,omitempty"`
	Rows   int64           `json:"rows"`
}

// Scan is what each sync costs the source under `changes: xmin`, as measured once.
type Scan struct {
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// ReloadEstimate says how long a reload would take, at the pace of the last full pass.
type ReloadEstimate struct {
	Seconds       float64 `json:"seconds"`
	RowsPerSecond float64 `json:"rows_per_second"`
	// Start is the next scheduled sync, or now. Fits says whether a reload from then ends by the deadline.
	Start    time.Time `json:"start"`
	Deadline time.Time `json:"deadline,omitzero"`
	Fits     *bool     `json:"fits_before_deadline,omitempty"`
}

// Check examines a table, and changes nothing. A nil position is taken to agree with the receipts.
func Check(ctx context.Context, p *load.Pipeline, settings job.Settings, position *job.Position) (c Checkup, err error) {
	if c.SQL, err = missingDeleteLog(ctx, p, settings); err != nil {
		return c, err
	}
	t, err := p.GatherWithoutState(ctx, job.Job{Settings: settings, Request: job.Request{Kind: job.Sync}})
	if group := settings.Group; err == nil && group != nil && t.Config.FromLog {
		var admission postgres.Admission
		admission, err = p.Source.GroupLog(load.NewLogName(settings, t.Identity), group.Publication).Examine(ctx, t.Relation)
		t.LogState.Advice = admission.Advice
	}
	if unready, ok := errors.AsType[*postgres.Unready](err); ok {
		c.Script = unready.Script
	}
	if err != nil {
		return c, err
	}
	if settings.Table.ChoosesCursor() {
		c.Chosen = job.Method(t.Config)
	}
	if position != nil {
		t.Job.Position = *position
	}
	if err := examine(ctx, t, &c); err != nil {
		return c, err
	}
	if c.Reload, err = estimateReload(ctx, t, c.Rows); err != nil {
		return c, err
	}
	if t.LogState.Harm != "" {
		return c, fault.New(fault.Setup, t.LogState.Harm, "run `"+job.Command("sync", t.Config.ID())+"`, which makes it publish generated columns")
	}
	f := t.Facts()
	if c.Hold = cmp.Or(plan.Blocker(f), plan.PlainValuesHold(f)); c.Hold != nil {
		return c, nil
	}
	if t.Config.FromLog && t.Ledger.LSN == 0 && !t.Config.IsMember() {
		if err := t.RefuseNewSlot(ctx); err != nil {
			return c, err
		}
	}
	t.TakeWatermark()
	c.Next = nextRead(t.Facts())
	c.NextRows, err = t.EstimateSync(ctx, t.Job.Position.Mark, plan.ReadsAll(f))
	c.Warnings = append(c.Warnings, t.Attempt.Warnings...)
	return c, err
}

// missingDeleteLog returns the SQL for a `deletes.log` table that does not exist, with the error.
func missingDeleteLog(ctx context.Context, p *load.Pipeline, settings job.Settings) (string, error) {
	table, log := settings.Table, settings.Table.Deletes.Log
	if log.Name == "" {
		return "", nil
	}
	if table.Deletes.Log.Name = ""; table.ChoosesCursor() {
		return "", nil // It may choose a method that has no use for the log.
	}
	relation, err := p.Source.Describe(ctx, table)
	if err != nil {
		return "", err
	}
	identity, err := p.Source.Identify(ctx)
	if err != nil {
		return "", err
	}
	sql := relation.DeleteLogSQL(log.Schema, log.Name, log.Key, log.Cursor, identity.Role)
	return sql, p.Source.Read(ctx, settings.Table, func(snapshot *postgres.Snapshot) error {
		_, err := snapshot.DeletedKeys(ctx, postgres.Filter{From: snapshot.At})
		return err
	})
}

func examine(ctx context.Context, t *load.Table, c *Checkup) error {
	if t.Survey.Head == nil {
		if err := t.CheckTypes(); err != nil {
			return err
		}
	}
	if sql := t.Config.WaitFor.SQL; sql != "" {
		open, err := t.Pipeline.Source.Gate(ctx, sql)
		if err != nil {
			return err
		}
		if !open {
			c.Warnings = append(c.Warnings, "wait_for is not true now, so a job would wait")
		}
	}
	var health postgres.Health
	var zoneAdvice []string
	defer func() { c.Warnings = append(c.Warnings, zoneAdvice...) }()
	err := t.Pipeline.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) (err error) {
		if health, err = snapshot.Health(ctx); err != nil {
			return err
		}
		filter := postgres.Filter{Since: t.Config.Since.Instant(t.Identity.Clock)}
		if zoneAdvice, err = closing.CheckSettings(ctx, snapshot, filter, t.Job.Settings.Timezone); err != nil {
			return err
		}
		if c.Scan, err = timeScan(ctx, snapshot, filter); err != nil {
			return err
		}
		if err := snapshot.RefuseWrongUnit(ctx); err != nil {
			return err
		}
		if c.Rows, err = snapshot.Estimate(ctx, filter); err != nil || t.Ledger.Complete {
			return err
		}
		if err := snapshot.RefuseNullKeys(ctx, filter); err != nil || c.Rows >= checkedRows {
			return err
		}
		return load.RefuseDuplicateKey(ctx, snapshot, filter)
	})
	if err == nil {
		c.Warnings = append(c.Warnings, advice(t, health)...)
	}
	return err
}

func timeScan(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter) (*Scan, error) {
	if !snapshot.Table.FromXmin {
		return nil, nil
	}
	started := time.Now()
	filter.WrittenSince = &job.Baseline{Xmin: snapshot.Source.Xid}
	_, _, err := snapshot.CountWritten(ctx, filter)
	return &Scan{Bytes: snapshot.Bytes(), Seconds: time.Since(started).Seconds()}, err
}

// checkedRows is the size up to which `check` sorts a table to see that a key which nothing enforces is unique.
const checkedRows = 1_000_000

func nextRead(f plan.TableFacts) string {
	switch table := f.Job.Settings.Table; {
	case f.Ledger.Pass != nil:
		return "the rest of the " + string(f.Ledger.Pass.Kind)
	case f.NeedsBackfill():
		return "the whole table, as a backfill"
	case plan.Refreshes(table):
		return "the whole table"
	case plan.ReadsAll(f):
		return "the whole table, to compare it"
	case table.FromLog:
		return "the rows that the log names"
	case table.FromXmin:
		return "the rows written since the last sync"
	case f.Relation.CursorUnit == config.Sequence:
		if from := plan.Window(f, f.Job.Position.Mark).FromID; from != nil && *from > job.NoID+1 {
			return fmt.Sprint("the rows from id ", *from)
		}
		return "every id"
	default:
		return "the rows changed since " + f.Job.Position.Mark.At.Add(-table.Overlap).Format(time.RFC3339)
	}
}

// estimateReload goes by the latest job that read the whole table.
func estimateReload(ctx context.Context, t *load.Table, rows int64) (*ReloadEstimate, error) {
	receipts, err := t.Replica.LatestOfKinds(ctx, string(job.Backfill), string(job.Reread), string(job.Adoption), string(job.Refresh))
	if err != nil || len(receipts) == 0 {
		return nil, err
	}
	var read int64
	for _, r := range receipts {
		read += r.Counts.RowsRead
	}
	first, last := receipts[0], receipts[len(receipts)-1]
	took := last.CommittedAt.Sub(first.CommittedAt) + first.Read + first.Stage + first.Load
	if read == 0 || took <= 0 {
		return nil, nil
	}
	e := &ReloadEstimate{RowsPerSecond: float64(read) / took.Seconds(), Start: time.Now().UTC()}
	if limit := t.Config.MaxRowsPerSecond; limit > 0 {
		e.RowsPerSecond = min(e.RowsPerSecond, float64(limit))
	}
	e.Seconds = float64(rows) / e.RowsPerSecond
	if t.Config.Schedule.Cron != "" {
		e.Start = t.Config.Schedule.Next(e.Start).UTC()
	}
	if e.Deadline = t.Job.Settings.NextDeadline(e.Start); !e.Deadline.IsZero() {
		e.Fits = new(e.Seconds <= e.Deadline.Sub(e.Start).Seconds())
	}
	return e, nil
}

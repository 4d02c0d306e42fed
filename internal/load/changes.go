package load

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// method is a way of finding changes. Each has a file of its own, and plan.Changes picks one.
type method struct {
	// plan says where the pass ends, and hands out its chunks.
	plan func(t *Table, ctx context.Context, pass job.Pass) (job.Plan, error)
	// load reads one chunk and commits it.
	load func(a *Attempt, ctx context.Context) (job.Report, error)
}

var methods = map[job.PassKind]method{
	job.Window:   {(*Table).planWindow, (*Attempt).loadWindow},
	job.Rerun:    {(*Table).planRange, (*Attempt).loadWindow},
	job.Xmin:     {(*Table).planXmin, (*Attempt).loadXmin},
	job.ApplyLog: {(*Table).planLog, (*Attempt).loadLog},
	job.Refresh:  {(*Table).planOneChunk, (*Attempt).loadRefresh},
}

// PlanChanges plans what a sync reads: a window of the cursor, the rows with a new xmin, the log, or the whole table.
// A tick that finds no change ends before it has looked at the target.
func PlanChanges(ctx context.Context, p *Pipeline, j job.Job) (job.Plan, error) {
	table := j.Position.Choice.Apply(j.Settings.Table)
	if hasOverlap := plan.UsesCursor(table) && table.Overlap > 0; table.IsMember() || !hasOverlap && !p.IsBilled() {
		return p.Plan(ctx, j, job.PartChanges, (*Table).planChanges)
	}
	catalog, err := p.ReadCatalog(ctx, j)
	if err != nil {
		return job.Plan{}, err
	}
	idle, err := catalog.FindIdle(ctx)
	if err != nil {
		return job.Plan{}, err
	}
	done := job.Plan{Action: job.Done}
	if idle != nil {
		done.Report = job.Report{Mark: idle.MarkOf(j.Position.LastRead.Tables[0]), RetainedWAL: idle.RetainedWAL, Warnings: BehindWarnings(idle.Source)}
	}
	if idle != nil && j.Scheduled {
		return done, nil
	}
	return p.Plan(ctx, j, job.PartChanges, func(t *Table, ctx context.Context, step plan.Step) (job.Plan, error) {
		if t.catalog = catalog; idle != nil && t.lastRead() != nil && !t.Ledger.HasPendingWork() {
			return done, nil
		}
		return t.planChanges(ctx, step)
	})
}

func (t *Table) planChanges(ctx context.Context, step plan.Step) (job.Plan, error) {
	if step.Do == plan.ResumeWindow {
		return t.resume(ctx, *t.Job.Pass, true)
	}
	pass, err := plan.Changes(t.Facts())
	if err == nil {
		err = t.beginRead(ctx, &pass)
	}
	if err != nil {
		return job.Plan{}, err
	}
	return methods[pass.Kind].plan(t, ctx, pass)
}

func (t *Table) planOneChunk(ctx context.Context, pass job.Pass) (job.Plan, error) {
	err := t.TakeEpoch(ctx)
	pass.ID, pass.Chunks = t.Attempt.Batch.ID, 1
	return plan.Chunks(pass, nil, true), err
}

// FirstWatermark reads one that follows no other.
func (t *Table) FirstWatermark(ctx context.Context) (job.Mark, error) {
	mark, _, err := t.readWatermark(ctx, job.Mark{})
	return mark, err
}

// readWatermark reads the source's clock. Without a cursor no open transaction can be missed. Restarted says that
// the previous watermark's id no longer holds.
func (t *Table) readWatermark(ctx context.Context, previous job.Mark) (mark job.Mark, restarted bool, err error) {
	if !plan.UsesCursor(t.Config) {
		return t.Seen.Mark(), false, nil
	}
	if t.Relation.CursorUnit() != "" && t.Relation.Sequence == nil {
		if err := t.ReadNow(ctx, func(snapshot *postgres.Snapshot) error { return snapshot.RefuseWrongUnit(ctx) }); err != nil {
			return mark, false, err
		}
	}
	if mark = t.groupWatermark; mark.At.IsZero() {
		mark, err = t.Pipeline.Source.Watermark(ctx, t.Seen, previous)
	}
	if err == nil && t.Relation.Sequence != nil {
		mark.Sequence, restarted, err = t.Pipeline.Source.SequenceMark(ctx, t.Relation, t.Seen, previous.Sequence)
	}
	return mark, restarted, err
}

// EstimateSync says about how many rows a sync from a watermark will read, or from the start if it reads all.
func (t *Table) EstimateSync(ctx context.Context, from job.Mark, readsAll bool) (rows int64, err error) {
	if pass := t.Ledger.Pass; pass != nil {
		finished, err := t.Replica.FinishedChunks(ctx, pass.ID)
		return pass.Rows * int64(pass.Chunks-len(finished)) / int64(pass.Chunks), err
	}
	if t.Config.FromLog && !readsAll {
		return 0, nil
	}
	filter := postgres.Filter{Since: t.Ledger.Scope.Admitted, Zones: t.writerZones()}
	if t.Survey.Head == nil {
		filter.Since = t.Config.Since.Instant(t.Identity.Clock)
	}
	if window := plan.Window(t.Facts(), from); !readsAll && t.Config.FromXmin {
		filter.WrittenSince = &t.Ledger.Baseline
	} else if !readsAll {
		filter.From, filter.FromID = window.From, window.FromID
	}
	err = t.Pipeline.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) (err error) {
		rows, err = snapshot.Estimate(ctx, filter)
		return err
	})
	return rows, err
}

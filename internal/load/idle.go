package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Idle is a sync that has nothing to load, and no heartbeat to write.
type Idle struct {
	Source postgres.Identity
	// Tables go with those of the job's LastRead.
	Tables []config.Table
	// Watermark is for those that have a cursor, if any has.
	Watermark   job.Mark
	RetainedWAL int64
}

// MarkOf returns a table's watermark after the sync.
func (i *Idle) MarkOf(read job.TableRead) job.Mark {
	if read.Cursors == nil {
		return i.Source.Mark()
	}
	mark := i.Watermark
	mark.Sequence = read.Sequence
	return mark
}

// errChanged ends the search for a change. It also stands for any doubt, which an ordinary sync then settles.
var errChanged = errors.New("the source may have changed")

// FindIdle returns nil unless a sync can spare a billed target.
func (c *Catalog) FindIdle(ctx context.Context) (*Idle, error) {
	p, j := c.pipeline, c.job
	if !p.IsBilled() || !plan.IsPlainSync(j) || !c.isAsLastRead() || plan.HeartbeatDue(j.Position.LastRead.At, j.AskedAt, p.heartbeat) {
		return nil, nil
	}
	idle := &Idle{Source: c.source, Tables: c.tables}
	switch err := c.findChange(ctx, idle); {
	case err == nil:
		return idle, nil
	// The ordinary sync waits for a lock, and explains an error. But the target need not hear that the source is down.
	case errors.Is(err, errChanged), errors.Is(err, postgres.ErrGaveWay), fault.ClassOf(err) != fault.Transient:
		return nil, ctx.Err()
	default:
		return nil, err
	}
}

// questions are what must be asked of the source, the cheapest first.
type questions struct {
	tables   []config.Table
	integers []postgres.IntegerCursor
	logged   []postgres.Logged
	windows  []postgres.Probe
	scans    []postgres.Probe
	// rows go with scans. digests are places in the LastRead.
	rows    []int64
	digests []int
}

func (c *Catalog) questions() (q questions, _ error) {
	for i, read := range c.job.Position.LastRead.Tables {
		if read.Out {
			continue
		}
		table := read.Standing.Choice.Apply(c.tables[i])
		q.tables = append(q.tables, table)
		if slices.ContainsFunc(read.Cursors, job.Cursor.IsInteger) {
			q.integers = append(q.integers, postgres.IntegerCursor{Table: table, Cursors: read.Cursors, Mark: read.Sequence})
		}
		if NeedsDigest(table, read) {
			q.digests = append(q.digests, i)
		}
		probe := postgres.Probe{Table: table, Cursors: read.Cursors, Filter: postgres.Filter{Since: read.Standing.Since, WrittenSince: &job.Baseline{Xmin: read.Xmin}}}
		switch {
		case table.FromLog && c.log == nil:
			return q, errChanged
		case table.FromLog:
			q.logged = append(q.logged, postgres.Logged{Relations: c.published[i].Relations})
		case read.Xmin == 0:
		// A sync renews the baseline while it is still good.
		case !postgres.WithinSweep(read.Xmin, c.source.Xid+(c.source.Xid-read.Xmin)):
			return q, errChanged
		case read.Cursors == nil:
			q.scans, q.rows = append(q.scans, probe), append(q.rows, read.Rows)
		default:
			f := &probe.Filter
			f.From, f.FromID, f.Zones = c.job.Position.Mark.At.Add(-table.Overlap), job.Mark{Sequence: read.Sequence}.FromID(), read.Zones
			q.windows = append(q.windows, probe)
		}
	}
	return q, nil
}

// findChange returns errChanged, or completes idle.
func (c *Catalog) findChange(ctx context.Context, idle *Idle) error {
	source, position := c.pipeline.Source, c.job.Position
	q, err := c.questions()
	if err != nil {
		return err
	}
	var slot postgres.Slot
	if c.log != nil {
		if slot, err = c.log.Slot(ctx); err != nil {
			return err
		}
		if idle.RetainedWAL = slot.Retained; !slot.Usable || slot.Confirmed > position.LSN || !plan.SlotMayWait(slot.Behind, slot.Room, c.job.Settings.Table.MaxRetainedWAL) {
			return errChanged
		}
	}
	if len(source.Unmoved(ctx, c.source, q.integers)) < len(q.integers) {
		return errChanged
	}
	if slices.ContainsFunc(q.tables, plan.UsesCursor) {
		if idle.Watermark, err = source.Watermark(ctx, c.source, position.Mark); err != nil {
			return err
		}
	}
	return source.Cut(ctx, q.logged != nil, func(cut *postgres.Cut) error {
		if refused, err := cut.Lock(ctx, q.tables); err != nil || len(refused) > 0 || !cut.Source.SameServer(c.source) {
			return cmp.Or(err, errChanged)
		}
		if q.logged != nil {
			started := time.Now()
			if changed, err := cut.HasLogged(ctx, c.log.Name, c.log.Publication, q.logged); err != nil || changed || !plan.CheapToDecode(slot.Behind, time.Since(started)) {
				return cmp.Or(err, errChanged)
			}
		}
		if err := c.probe(ctx, cut, q.windows, make([]int64, len(q.windows))); err != nil {
			return err
		}
		if err := c.probe(ctx, cut, q.scans, q.rows); err != nil {
			return err
		}
		return c.compareDigests(ctx, cut, q.digests)
	})
}

// probesAtOnce lets the search end soon after the first change.
const probesAtOnce = 50

func (c *Catalog) probe(ctx context.Context, cut *postgres.Cut, probes []postgres.Probe, rows []int64) error {
	for first := 0; first < len(probes); first += probesAtOnce {
		some := probes[first:min(first+probesAtOnce, len(probes))]
		answers, err := cut.Probe(ctx, some)
		for i := range some {
			if answer, ok := answers[i]; !ok || answer.Changed > 0 || answer.Rows != rows[first+i] {
				c.written = answer.Changed
				return cmp.Or(err, errChanged)
			}
		}
	}
	return nil
}

func (c *Catalog) compareDigests(ctx context.Context, cut *postgres.Cut, places []int) error {
	for _, i := range places {
		read := c.job.Position.LastRead.Tables[i]
		table := read.Standing.Choice.Apply(c.tables[i])
		err := cut.Reader().Read(ctx, table, func(snapshot *postgres.Snapshot) error {
			var rows warehouse.Bucket
			if read.Xmin == 0 {
				digester := batch.NewDigester(snapshot.Layout, c.pipeline.Options(table), func(d batch.Digest) error { rows.Add(d.Row); return nil })
				if err := snapshot.CopyRows(ctx, windowOf(read), Meter(ctx, table, digester)); err != nil {
					return err
				}
			}
			if digest, err := Digest(ctx, snapshot, read, rows); err != nil || digest != read.Digest {
				return cmp.Or(err, errChanged)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("look for changes in %s: %w", table.ID(), err)
		}
	}
	return nil
}

package cut

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Run makes one cut of a group, for any request that reads rows. A tick that finds no change makes none.
func Run(ctx context.Context, p *load.Pipeline, j job.Job, redact Redact) (job.Report, error) {
	if !p.IsBilled() {
		return makeCut(ctx, p, j, redact, nil)
	}
	catalog, err := p.ReadCatalog(ctx, j)
	if err != nil {
		return job.Report{}, err
	}
	if j.Scheduled {
		if idle, err := catalog.FindIdle(ctx); err != nil {
			return job.Report{}, err
		} else if idle != nil {
			return idleReport(j, idle), nil
		}
	}
	return makeCut(ctx, p, j, redact, catalog)
}

// idleReport repeats the last cut's, with later watermarks.
func idleReport(j job.Job, idle *load.Idle) job.Report {
	report := job.Report{LastRead: j.Position.LastRead, Mark: idle.Watermark, RetainedWAL: idle.RetainedWAL, Warnings: load.BehindWarnings(idle.Source)}
	if report.Mark.At.IsZero() {
		report.Mark = idle.Source.Mark()
	}
	for i, read := range report.LastRead.Tables {
		table := idle.Tables[i]
		member := job.MemberReport{Schema: table.Schema, Name: table.Name, Chosen: true, Hold: read.Hold}
		if read.Hold != nil {
			member.Ending = job.Held
		} else if !read.Out {
			member.Ending, member.Status = job.Succeeded, &job.Status{Table: table.ID(), Group: table.Group, CutAt: &read.CutAt}
			member.Status.TakeStanding(&read.Standing, idle.MarkOf(read), table)
		}
		report.Members = append(report.Members, member)
	}
	return report
}

// lastRead is what a committed cut leaves for the next tick. It is nil if that has work to do, changes or not.
func (a *attempt) lastRead() *job.LastRead {
	if a.catalog == nil || !a.loads() {
		return nil
	}
	reads := make([]job.TableRead, len(a.members))
	for i, m := range a.members {
		var ok bool
		if reads[i], ok = m.read(); !ok {
			return nil
		}
	}
	return a.catalog.LastRead(reads...)
}

func (m *member) read() (_ job.TableRead, ok bool) {
	if m.orders.Busy || m.report.Needs != nil {
		return job.TableRead{}, false
	}
	if m.out {
		// A failure may pass by itself. The rest ends with a command, or a change to the config or the catalog.
		return job.TableRead{Table: m.table.ID(), Out: true, Hold: m.report.Hold}, m.report.Hold != nil || m.orders.Paused || m.orders.Stopped
	}
	table, cut := m.chosen(), m.row.Cut
	read := job.TableRead{Table: table.ID(), Standing: cut.Standing, CutAt: cut.At, Xmin: cut.Probe.Xmin, Rows: cut.Probe.Rows}
	if plan.UsesCursor(table) {
		read.Cursors, read.Zones, read.Sequence = cut.Probe.Cursors, cut.Probe.Zones, cut.Mark.Sequence
	}
	if m.load != nil {
		read.Digest, read.From, read.FromID = m.load.read.Digest, m.load.read.From, m.load.read.FromID
	} else if load.NeedsDigest(table, read) {
		// Its probe has found the window empty.
		read.Digest, read.From, read.FromID = load.DigestOf(warehouse.Bucket{}, nil), cut.Mark.At.Add(-table.Overlap), cut.Mark.FromID()
	}
	return read, cut.Fingerprint != "" && m.row.Log.OldSlot == "" && (read.Digest != "" || !load.NeedsDigest(table, read))
}

// digest completes what the next tick goes by, for a member whose xmins do not tell all.
func (r *reader) digest(ctx context.Context) (err error) {
	table := r.t.Config
	read := job.TableRead{Standing: job.Standing{Since: r.batch.Lease.Since}, Xmin: r.result.probe.Xmin}
	if plan.UsesCursor(table) {
		read.Cursors, read.Zones, read.From, read.FromID = r.result.probe.Cursors, r.batch.Lease.Zones, r.pass.From, r.pass.FromID
	}
	// A first cut or a new column has read other rows than the next window will.
	if r.catalog == nil || !load.NeedsDigest(table, read) || table.FromXmin || r.keepsRows || r.t.Ledger.Pass != nil {
		return nil
	}
	read.Digest, err = load.Digest(ctx, r.snapshot, read, r.windowRows)
	r.result.read = read
	return err
}

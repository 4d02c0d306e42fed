package cut

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// member is one table of a group, during one job.
type member struct {
	table   config.Table
	replica *warehouse.Replica
	orders  job.Member
	// row is the table's row of _tm_members as it will be written, and known says that it had one.
	row   ledger.Member
	known bool
	// moved says that the row is about another replica, because `as` has changed.
	moved bool
	// named says that the request names it.
	named bool
	// seq is its latest receipt before the snapshot.
	seq int64
	// leftOut says that its name in the target is taken, and foreign that its receipts are another workflow's.
	leftOut, foreign bool

	entry postgres.Entry
	// fingerprint is ledger.MemberCut's.
	fingerprint string
	// settled says that it is as the last cut left it, but for its rows.
	settled bool
	// facts is set once they have been gathered.
	facts *load.Table
	// level is the comparison that was asked for, if the cut runs it.
	level job.Level
	// mark is the watermark of its cursor after this cut, and restarted says that its sequence has gone back.
	mark      job.Mark
	restarted bool
	// published and changes are set with `changes: log`.
	published postgres.Published
	changes   postgres.Changes
	// comparedNext says that a comparison of every row follows this cut, and finds all that the slot has given so far.
	comparedNext bool
	// stalePending says that the target has pending keys which the row no longer counts.
	stalePending bool

	// out says that it sits out, and blocks that this is a problem for `on_problem`.
	out, blocks bool
	// load is nil if it has not changed.
	load   *memberLoad
	report job.MemberReport
}

// chosen is the table's settings, with what `cursor: auto` stands for.
func (m *member) chosen() config.Table {
	if m.facts != nil {
		return m.facts.Config
	}
	return m.row.Cut.Standing.Choice.Apply(m.table)
}

// inLastCut reports whether nothing has been committed for the member since a cut had it.
func (m *member) inLastCut() bool { return m.seq > 0 && m.row.Cut.Standing.Seq == m.seq }

func (m *member) hold(hold job.Hold) {
	m.out, m.blocks, m.load = true, true, nil
	m.report.Ending, m.report.Hold = job.Held, &hold
}

func (m *member) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(m.report.Warnings, warning) {
			m.report.Warnings = append(m.report.Warnings, warning)
		}
	}
}

// status is nil if the job has not read the member's latest receipt.
func (m *member) status() *job.Status {
	s := &job.Status{Table: m.table.ID(), State: job.New, Group: m.table.Group}
	switch cut := m.row.Cut; {
	case m.leftOut, m.seq == 0 && m.facts == nil:
	case m.inLastCut():
		s.TakeStanding(&cut.Standing, cut.Mark, m.table)
		s.CutAt = &cut.At
	case m.facts == nil:
		return nil
	case m.facts.Survey.Head != nil:
		s.TakeStanding(m.facts.Survey.Head.Standing(), m.facts.Ledger.Mark, m.table)
	}
	return s
}

// reading returns the members that are in the cut so far.
func (g *group) reading() []*member {
	return g.matching(func(m *member) bool { return !m.out })
}

func (g *group) matching(matches func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return !matches(m) })
}

func tablesOf(members []*member) []config.Table {
	tables := make([]config.Table, len(members))
	for i, m := range members {
		tables[i] = m.table
	}
	return tables
}

// membersAtOnce hides some of the latency of both ends.
const membersAtOnce = 4

// forEach works on several members at once, and stops at the first error.
func forEach(ctx context.Context, members []*member, work func(context.Context, *member) error) error {
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(membersAtOnce)
	for _, m := range members {
		running.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, m)
		})
	}
	return running.Wait()
}

package workflows

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

func TestEachFailureHasItsOwnIncidentUntilItsTableIsRemoved(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.ticks(1, job.Succeeded)
		s.planErr = refusal(false)
		s.ticks(1, job.Failed)
		s.ask(quick)
		open := slices.Clone(s.incidents)
		s.Len(open, 2)
		s.planErr = nil
		s.ticks(1, job.Succeeded)
		s.Equal(open[1:], s.incidents, "the reconciliation still fails")
		s.heard(job.AlertFailure, job.AlertFailure, job.AlertRecovery)

		s.Equal(job.Succeeded, s.ask(Ask{Request: job.Request{Kind: job.Remove}}).Ending)
		s.Empty(s.incidents)
		s.heard()
	})
}

func TestMembersShareAnIncidentUntilTheLastOfThemIsOutOfIt(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		g := &table{State: groupState()}
		g.indexMembers(s.ctx)
		// More than an alert lists.
		for i := range listedTables + 3 {
			g.member(s.ctx, "public", fmt.Sprint("t", i)).Status.Hold = &job.Hold{Reason: job.RowCount, Cause: "too many rows."}
		}
		review := func() []job.Alert {
			g.outbox = outbox{}
			g.reviewMembers(s.ctx, job.Request{}, nil)
			g.resolveUnused(s.ctx)
			return g.outbox.alerts
		}
		held := review()
		if !s.Len(held, 1) {
			return
		}

		changed, last := g.Members[listedTables+1], g.Members[listedTables+2]
		for _, m := range g.Members[:listedTables+2] {
			m.Status.Hold = nil
		}
		changed.Failure, changed.Status.Failing = &Failure{Message: "no grant"}, []string{"sync"}
		second := review()
		if !s.Len(second, 2, "one member is still held, so nothing is resolved") {
			return
		}
		s.Equal([]job.AlertKind{job.AlertRecovery, job.AlertHold, job.AlertFailure}, []job.AlertKind{second[0].Kind, second[0].Ends, second[1].Kind})
		s.Empty(second[0].Resolves)

		last.Status.Hold = nil
		if third := review(); s.Len(third, 2) {
			s.Equal([]string{last.id()}, third[0].Tables)
			s.Equal([]string{held[0].Incident}, third[1].Resolves)
		}

		g.keepMembers(func(m *Member) bool { return m != changed })
		if left := review(); s.Len(left, 1) {
			s.Equal([]string{second[1].Incident}, left[0].Resolves)
			s.True(left[0].Quiet)
		}
		s.Empty(review())
	})
}

func TestAMembersRecoveryResolvesItsIncident(t *testing.T) {
	playState(t, groupState(), func(s *scene) {
		s.report = job.MemberReport{Ending: job.Held, Hold: &job.Hold{Reason: job.RowCount, Ways: []job.Way{{To: "repair", Command: "tidemark reload"}}}}
		s.ask(tick)
		s.Len(s.incidents, 1)
		s.report = job.MemberReport{Ending: job.Succeeded, Status: &job.Status{Table: testTable, State: job.Live}}
		s.ask(tick)
		s.Empty(s.incidents)
		s.Contains(s.heard(job.AlertHold, job.AlertRecovery), "its hold alert is over")
	})
}

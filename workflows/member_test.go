package workflows

import (
	"testing"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// groupState is a group with the one member testTable.
func groupState() State {
	state := testState(config.Table{Group: "g"})
	state.Settings.Group = &config.Group{Name: "g", Skips: true, Entries: []config.Table{state.Settings.Table}}
	state.Settings.Table = config.UnitOfGroup("g")
	return state
}

func (s *scene) member() TableRef {
	return TableRef{TaskQueue: workflow.GetInfo(s.ctx).TaskQueueName, Pipeline: testPipeline, Table: testTable, Group: "g"}
}

func TestAMembersSyncAsAStepReturnsItsOwnOutcome(t *testing.T) {
	playState(t, groupState(), func(s *scene) {
		table := s.member()
		s.report = job.MemberReport{Ending: job.Succeeded, Counts: job.Counts{Inserted: 7}, Status: &job.Status{Table: testTable, State: job.Live, Rows: 7}}
		outcome, err := RequestSync(s.ctx, table)
		s.NoError(err)
		s.Equal([]any{testTable, int64(7), int64(7)}, []any{outcome.Status.Table, outcome.Status.Rows, outcome.Counts.Inserted})

		table.Table = ""
		outcome, err = RequestSync(s.ctx, table)
		s.NoError(err)
		s.Len(outcome.Members, 1)

		table.Table = "public.other"
		outcome, err = RequestSync(s.ctx, table)
		s.ErrorContains(err, "group/g has no table public.other")
		s.Equal(job.ClassUsage, outcome.Class)

		s.report = job.MemberReport{Ending: job.Held, Hold: &job.Hold{Reason: job.RowCount}}
		outcome, err = RequestSync(s.ctx, s.member())
		s.Error(err)
		s.Equal([]any{job.Held, job.OnHold}, []any{outcome.Ending, outcome.Status.State})
	})
}

func TestAMembersReconciliationThatIsPausedHasNotSucceeded(t *testing.T) {
	state := groupState()
	state.Members = []*Member{{Schema: "public", Name: "items", Paused: true}}
	playState(t, state, func(s *scene) {
		// The pause came during the cut that hands out the listing, and another cut had the member.
		s.report = job.MemberReport{Ending: job.Unfinished, Needs: &quick.Request}
		reconcile := s.start(Ask{Request: quick.Request})
		s.report = job.MemberReport{Ending: job.Succeeded}
		s.ticks(1, job.Succeeded)
		s.ask(Ask{Order: Cancel})
		outcome := reconcile()
		s.Equal(job.Cancelled, outcome.Ending, outcome.Error)
	})
}

func TestTheSlotOfAMemberThatHasJustJoinedIsMeasured(t *testing.T) {
	state := groupState()
	state.Settings.Table.FromLog = true
	state.Members = []*Member{{Schema: "public", Name: "items", Paused: true, HandedOver: &job.Position{Slot: "its_own"}}}
	playState(t, state, func(s *scene) {
		s.sleep(slotEvery + time.Minute)
		if s.Len(s.measured.Members, 1) {
			s.Equal("its_own", s.measured.Members[0].HandedOver.Slot)
		}
	})
}

func TestAJobThatGetsPastAMembersHoldEndsItsWaitForApproval(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		g := &table{State: groupState()}
		g.indexMembers(s.ctx)
		m := g.member(s.ctx, "public", "items")
		m.endJob(job.Request{Kind: job.Sync}, job.MemberReport{Ending: job.Held, Hold: &job.Hold{Reason: job.TooManyGone}}, midnight)
		g.memberJobs = []*running{{Ticket: g.newMemberTicket(job.Job{}, m, job.Request{Kind: job.Reload})}}
		g.noteMemberProgress(progress{Standing: &job.Standing{}})
		s.NotPanics(func() { g.approveMembers(s.ctx, Ask{}, g.Members) })
		s.Contains(g.Refused, "no job waits for approval")
	})
}

func TestAListingThatAWritingJobOutdatesIsMadeAgain(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		sync, listed := job.Request{Kind: job.Sync}, job.Request{Kind: job.Reconcile, Level: job.Values, Where: "id < 5"}
		for replaces, want := range map[bool][]job.Request{false: {sync, listed}, true: {sync}} {
			g := &table{State: groupState()}
			g.indexMembers(s.ctx)
			m := g.member(s.ctx, "public", "items")
			listing := &running{Ticket: g.newMemberTicket(job.Job{}, m, listed)}
			result := Result{Job: listing.Job, Ending: job.Succeeded}
			result.Job.Comparison = &job.Comparison{Level: job.Values}
			g.takeMemberResult(s.ctx, listing, result)

			g.takeCut(s.ctx, g.Queue[0], m, m.orders(), job.MemberReport{Ending: job.Unfinished, Needs: &sync, ReplacesListing: replaces})
			var queued []job.Request
			for _, k := range g.MemberQueue {
				queued = append(queued, k.Job.Request)
			}
			s.Equal(want, queued)
			s.Nil(m.Listed)
		}
	})
}

package workflows

import (
	"fmt"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

var twoHooks = config.Table{After: []config.HookKind{config.SQLHook, config.CommandHook}}

// ran checks the hooks that were called since it was last called, each as "index:rows inserted", and returns their loads' ids.
func (s *scene) ran(want ...string) (ids []string) {
	var calls []string
	for _, call := range s.hooks {
		calls, ids = append(calls, fmt.Sprintf("%d:%d", call.Index, call.Load.Tables[0].Inserted)), append(ids, call.Load.ID)
	}
	s.Equal(want, calls)
	s.hooks = nil
	return ids
}

func TestHooksFollowEveryJobThatChangedRows(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.counts = job.Counts{Inserted: 1}
		s.ticks(1, job.Succeeded)
		s.configure(twoHooks)
		s.counts = job.Counts{}
		s.ticks(2, job.Succeeded)
		s.ran()

		s.counts = job.Counts{Inserted: 2}
		s.ticks(2, job.Succeeded)
		if ids := s.ran("0:2", "1:2", "0:2", "1:2"); len(ids) == 4 {
			s.Equal(ids[0], ids[1])
			s.NotEqual(ids[1], ids[2])
		}

		// No job has counted this commit.
		s.counts, s.written = job.Counts{}, s.written.After("unreported", job.Counts{Inserted: 5})
		s.ticks(1, job.Succeeded)
		s.ran("0:5", "1:5")

		s.counts, s.chunks, s.finishErr = job.Counts{Inserted: 3}, 2, temporal.NewNonRetryableApplicationError("no", "setup", nil)
		s.ticks(1, job.Failed)
		s.ran("0:6", "1:6")

		// The job yields after 250 chunks.
		s.counts, s.chunks, s.finishErr = job.Counts{Inserted: 1}, 251, nil
		s.ticks(1, job.Succeeded)
		s.ran("0:250", "1:250", "0:1", "1:1")
	})
}

func TestAFailingHookAlertsOnceAndKeepsItsLoad(t *testing.T) {
	play(t, twoHooks, func(s *scene) {
		s.counts, s.hookErr = job.Counts{Inserted: 1}, temporal.NewNonRetryableApplicationError("it broke\n  mend it", "setup", nil)
		s.ticks(2, job.Succeeded)
		failed := s.ran("0:1", "0:2")
		s.Contains(s.heard(job.AlertHook), "hook 1 (sql) of public.items failed: it broke")
		s.Equal([]job.Attention{job.AttentionHook}, s.status().Attention)
		s.Contains(s.status().HookError, "mend it")

		s.counts, s.hookErr = job.Counts{}, nil
		s.ticks(1, job.Succeeded)
		s.ran()
		s.ask(Ask{Request: tick.Request})
		s.Contains(s.ran("0:2", "1:2"), failed[len(failed)-1])
		s.heard(job.AlertRecovery)
		s.Empty(s.incidents)
		s.Empty(s.status().Attention)

		s.counts, s.hookErr = job.Counts{Inserted: 1}, temporal.NewNonRetryableApplicationError("again", "setup", nil)
		s.ticks(1, job.Succeeded)
		s.configure(config.Table{})
		s.heard(job.AlertHook, job.AlertRecovery)
		s.Empty(s.status().HookError)
	})
}

func TestLoadsThatWaitForAHookBecomeOne(t *testing.T) {
	play(t, twoHooks, func(s *scene) {
		s.counts, s.hookErr = job.Counts{Inserted: 1}, temporal.NewApplicationErrorWithOptions("later", "transient", temporal.ApplicationErrorOptions{NextRetryDelay: time.Hour})
		s.ticks(4, job.Succeeded)
		s.hooks, s.hookErr = nil, nil
		s.sleep(2 * time.Hour)
		s.ran("0:1", "1:1", "0:3", "1:3")
		s.heard()
	})
}

func TestAMembersFailingHookIsItsOwnAndDoesNotStopTheGroups(t *testing.T) {
	state := groupState()
	state.Settings.Group.Entries[0].After, state.Settings.Table.After = twoHooks.After, twoHooks.After[:1]
	playState(t, state, func(s *scene) {
		written := job.Written{Batch: "b", Inserted: 7}
		s.report = job.MemberReport{Ending: job.Succeeded, Status: &job.Status{Table: testTable, State: job.Live, Written: written}}
		s.hookErr = temporal.NewNonRetryableApplicationError("it broke", "setup", nil)
		s.ticks(2, job.Succeeded)
		s.ran("0:7", "0:7")
		if s.Len(s.alerts, 1) {
			s.Equal([]string{testTable}, s.alerts[0].Tables)
		}
		s.Contains(s.heard(job.AlertHook), "(and hooks of 1 more)")

		s.hookErr = nil
		outcome, err := RequestSync(s.ctx, s.member())
		s.NoError(err)
		s.Contains(outcome.Status.HookError, "of public.items failed")
		s.settle()
		s.ran("0:7", "1:7", "0:7")
		s.Len(s.alerts, 1)
		s.Empty(s.incidents)
		s.Empty(s.ask(tick).Status.Attention)
	})
}

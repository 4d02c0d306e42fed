package workflows

import (
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

func TestRequestsJoinOnlyAJobThatHasNotStarted(t *testing.T) {
	play(t, config.Table{WaitFor: gated}, func(s *scene) {
		s.gateClosed = true
		var outcomes []func() Outcome
		for _, ask := range []Ask{tick, tick, quick, tick, quick, tick} {
			outcomes = append(outcomes, s.start(ask))
		}
		s.Equal(2, s.status().Queued)
		s.gateClosed = false
		for _, outcome := range outcomes {
			s.Equal(job.Succeeded, outcome().Ending)
		}
		s.Equal([]job.Request{tick.Request, tick.Request, quick.Request}, s.jobs)
	})
}

func TestAPauseEndsWithItsLongestLease(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.ask(Ask{Order: Pause, For: 2 * time.Hour, Wait: true})
		s.typed("pause", `{"for": "10m"}`)
		s.Equal(job.Declined, s.ask(Ask{Request: tick.Request}).Ending, "a person is told at once")
		outcome := s.start(tick)
		s.sleep(119 * time.Minute)
		s.Equal(job.Paused, s.status().State)
		s.Zero(s.loads)
		s.Equal(job.Live, outcome().Status.State)

		s.typed("pause", "")
		s.ask(Ask{Order: Pause, For: time.Hour})
		s.sleep(1000 * time.Hour)
		s.Equal(job.Paused, s.status().State)
		s.Equal(job.Live, s.ask(Ask{Order: Resume}).Status.State)
		s.heard()
	})
}

func TestAJobAtAGateYieldsToAPause(t *testing.T) {
	play(t, config.Table{WaitFor: gated}, func(s *scene) {
		s.gateClosed = true
		outcome := s.start(tick)
		s.Nil(s.ask(Ask{Order: Pause, Wait: true}).Status.Running)
		s.gateClosed = false
		s.sleep(time.Hour)
		s.Zero(s.loads)
		s.ask(Ask{Order: Resume})
		s.Equal(job.Succeeded, outcome().Ending)
		s.heard()
	})
}

func TestCancelEndsTheRunningJobAndThoseThatWait(t *testing.T) {
	play(t, config.Table{WaitFor: gated, Deadline: "04:00"}, func(s *scene) {
		s.NotEmpty(s.ask(Ask{Order: Cancel}).Warnings)
		s.gateClosed = true
		running, waiting := s.start(tick), s.start(quick)
		s.Nil(s.ask(Ask{Order: Cancel}).Status.Running)
		s.Equal(job.Cancelled, running().Ending)
		s.Equal(job.Cancelled, waiting().Ending)
		s.Equal([]job.Request{{Kind: job.Discard, KeepDeletes: true}}, s.jobs)
		s.sleep(48 * time.Hour)
		s.heard()
	})
}

func TestAGuardKeepsItsJobUntilSomeoneDecides(t *testing.T) {
	ways := []job.Way{{To: "go on", Command: "tidemark approve"}}
	play(t, config.Table{MaxRows: 10}, func(s *scene) {
		s.Equal(job.Failed, s.ask(Ask{Order: Approve}).Ending, "nothing can be approved in advance")
		s.hold = &job.Hold{Reason: job.TooManyGone, Rows: 5000, Ways: ways}
		s.ticks(3, job.Held)
		s.Len(s.jobs, 1)
		s.heard(job.AlertHold)

		s.hold = &job.Hold{Reason: job.TooManyGone, Rows: 9000, Ways: ways}
		s.Equal(job.Held, s.ask(Ask{Order: Approve}).Ending, "an approval covers only what was shown")
		s.Equal(job.Succeeded, s.ask(Ask{Order: Approve}).Ending)

		s.hold = &job.Hold{Reason: job.TooManyRows, Ways: ways}
		s.ticks(1, job.Held)
		s.hold = nil
		s.configure(config.Table{MaxRows: 1000})
		s.Equal(job.Live, s.status().State, "a raised limit lets the job try again")
		s.Equal(2, s.loads)
	})
}

func TestAReseedIsAppliedBetweenJobs(t *testing.T) {
	play(t, config.Table{WaitFor: gated}, func(s *scene) {
		s.ticks(1, job.Succeeded)
		s.gateClosed = true
		s.start(tick)
		s.typed("reseed", `{"watermark": "2026-03-01T01:00:00+01:00"}`)
		if status := s.status(); s.NotNil(status.Running) {
			s.True(status.Watermark.Equal(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)), status.Watermark)
		}
	})
}

func TestAMistypedSignalIsRefusedAndChangesNothing(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		for name, payloads := range map[string][]string{
			"reseed": {
				"", "{}", "null", "from_target", `"2026-03-01T00:00:00Z"`, `{"watermak": "2026-03-01T00:00:00Z"}`, `{"from_target": "yes"}`,
				`{"from_target": true, "watermark": "2026-03-01T00:00:00Z"}`, `{"watermark": "2026-03-01"}`, `{"from_target": true} {}`,
				`{"watermark": "0001-01-01T00:00:00Z"}`, `{"watermark": "2062-03-01T00:00:00Z"}`,
				`{"from_target": true, "reason": "` + strings.Repeat("x", maxPayload) + `"}`,
			},
			"pause":     {`{"for": "soon"}`, `{"for": 2}`, `{"for": "0"}`, `{"until": "2h"}`},
			"reconcile": {`{"level": "keys"}`},
			"signoff":   {`{"period": "2026-03", "by": " "}`},
			"sync":      {"[]"},
		} {
			for _, payload := range payloads {
				s.typed("resume", "{}")
				s.Empty(s.status().Refused)
				s.typed(name, payload)
				s.Contains(s.status().Refused, "Nothing was changed", "%s %s", name, payload)
				s.Equal(job.New, s.status().State)
			}
		}
		s.Empty(s.jobs)
	})
}

func TestCancelDropsWhatAFailedJobLeft(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.chunkErr = refusal(false)
		s.Equal(job.Failed, s.ask(Ask{Request: job.Request{Kind: job.Reload}}).Ending)
		s.ask(Ask{Order: Cancel})
		s.Equal([]job.Request{{Kind: job.Reload}, {Kind: job.Discard, KeepDeletes: true}}, s.jobs)
	})
}

func TestCancelDropsDeletesOnlyInAnswerToAHoldAboutThem(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		for _, reason := range []job.HoldReason{job.TooManyRows, job.PlainValues, job.TooManyGone} {
			s.hold = &job.Hold{Reason: reason, Rows: 5000}
			s.ticks(1, job.Held)
			s.ask(Ask{Order: Cancel})
			s.Equal(job.Request{Kind: job.Discard, KeepDeletes: reason != job.TooManyGone}, s.jobs[len(s.jobs)-1], reason)
		}
		comparing := job.Job{Request: job.Request{Where: "id > 0"}, Comparison: &job.Comparison{Ranges: 1, Next: 1}}
		s.Equal(job.Request{Kind: job.Discard, KeepSyncDeletes: true}, discardOf(comparing, s.hold, job.Actor{}))
	})
}

func TestResumeEndsAPauseThatIsStillWaiting(t *testing.T) {
	play(t, config.Table{WaitFor: gated}, func(s *scene) {
		s.gateClosed = true
		s.start(tick)
		// Both arrive before the job has heard of the first.
		table := TableID(testPipeline, testTable)
		workflow.SignalExternalWorkflow(s.ctx, table, "", askSignal, Ask{Order: Pause, Wait: true})
		workflow.SignalExternalWorkflow(s.ctx, table, "", askSignal, Ask{Order: Resume})
		s.gateClosed = false
		s.sleep(time.Hour)
		s.Equal(job.Live, s.status().State)
	})
}

func TestWhatANewerReleaseSendsIsRefused(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		for _, ask := range []Ask{
			{}, {Order: "hurry"}, {Request: job.Request{Kind: "compact"}},
			{Request: job.Request{Kind: job.Reconcile, Level: "sampled"}}, {Format: StateFormat + 1, Request: tick.Request},
		} {
			s.Contains(s.ask(ask).Error, upgradeWorkers, ask)
		}
		s.Empty(s.jobs)

		settings := testState(config.Table{}).Settings
		settings.Format = groupFormat + 1
		s.typed(ConfigureSignal, encode(settings))
		s.Contains(s.status().Refused, upgradeWorkers)
	})
}

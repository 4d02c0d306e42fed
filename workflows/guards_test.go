package workflows

import (
	"errors"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

var gated = config.WaitFor{SQL: "SELECT ready", Every: 10 * time.Minute, Timeout: 6 * time.Hour}

func refusal(rolledBack bool) error {
	return temporal.NewNonRetryableApplicationError("permission denied\n  grant it", string(fault.Setup), nil, rolledBack)
}

// Each condition stays quiet at its limit, alerts once beyond it, and alerts again if it comes back.
func TestAConditionAlertsOnceAndRecovers(t *testing.T) {
	table := config.Table{Overlap: time.Hour, FromLog: true, MaxRetainedWAL: 1 << 30, WaitFor: gated}
	for _, c := range []struct {
		kind        job.AlertKind
		quiet, loud world
		ending      job.Ending
		says        string
	}{
		{job.AlertFailure, world{}, world{planErr: refusal(false)}, job.Failed, "grant it"},
		{job.AlertRollback, world{}, world{chunkErr: refusal(true)}, job.Failed, "as the last commit left it"},
		{job.AlertGate, world{}, world{gateClosed: true}, job.Failed, "wait_for has not been true for 6h"},
		{job.AlertPinned, world{pin: time.Hour}, world{pin: time.Hour + time.Second}, job.Succeeded, "session 42"},
		{job.AlertRetainedWAL, world{retainedWAL: 1 << 30}, world{retainedWAL: 2 << 30}, job.Succeeded, "2048 MiB"},
		{job.AlertHold, world{}, world{hold: &job.Hold{Reason: job.RowCount, Ways: []job.Way{{To: "repair", Command: "tidemark reload"}}}}, job.Held, "tidemark reload"},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			play(t, table, func(s *scene) {
				s.world = c.quiet
				s.ticks(1, job.Succeeded)
				s.heard()
				for range 2 {
					s.world = c.loud
					s.ticks(2, c.ending)
					s.Contains(s.heard(c.kind), c.says)
					s.Len(s.incidents, 1)
					s.world = c.quiet
					s.ticks(2, job.Succeeded)
					s.Empty(s.incidents)
					s.Equal(c.kind, s.alerts[0].Ends)
					s.heard(job.AlertRecovery)
				}
			})
		})
	}
}

func TestAShortOutageIsWaitedOutInSilence(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.chunkErr = temporal.NewApplicationError("connection lost", string(fault.Transient), true)
		outcome := s.start(tick)
		s.sleep(time.Minute)
		s.chunkErr = nil
		s.Equal(job.Succeeded, outcome().Ending)
		s.heard()

		s.planErr = temporal.NewApplicationError("connection refused", string(fault.Transient), false)
		s.ticks(1, job.Failed)
		s.heard(job.AlertFailure)
	})
}

func TestASyncDoesNotHideAFailingReconciliation(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.planErr = refusal(false)
		s.ask(quick)
		s.heard(job.AlertFailure)
		s.planErr = nil
		s.ticks(1, job.Succeeded)
		s.heard()
		s.ask(quick)
		s.heard(job.AlertRecovery)
	})
}

func TestVolumeIsComparedWithTheUsualForItsSpan(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		window := func(rows int64, span time.Duration) Outcome {
			s.rows, s.span = rows, span
			return s.ask(tick)
		}
		window(1000, time.Hour)
		window(50_000, time.Hour) // Too early to know what is usual.
		for range 4 {
			window(1000, time.Hour)
		}
		window(9999, time.Hour)
		window(72_000, 72*time.Hour)
		s.heard()

		s.NotEmpty(window(10_000, time.Hour).Warnings)
		window(10_000, time.Hour)
		s.Contains(s.heard(job.AlertVolume), "had 10000 rows, where about 1000 are usual")
		window(1000, time.Hour)
		window(10_000, time.Hour)
		s.heard(job.AlertVolume)
	})
}

func TestAnIdleTableDoesNotAlertAtAHandfulOfRows(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.rows = 0
		s.ticks(4, job.Succeeded)
		s.rows = volumeFloor - 1
		s.ticks(1, job.Succeeded)
		s.heard()
	})
}

func TestDriftAndBadValues(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.ask(quick)
		s.ticks(1, job.Succeeded)
		s.heard()
		s.counts = job.Counts{Drift: 7}
		s.ask(quick)
		s.Contains(s.heard(job.AlertDrift), "repaired 7 rows")
		s.counts = job.Counts{BadValues: 2}
		s.ticks(3, job.Succeeded)
		s.Contains(s.heard(job.AlertBadValues), "_tm_originals")
	})
}

func TestACloseAsksForASignatureOnlyIfItMatches(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.mismatch = true
		s.Empty(s.ask(closeMarch).Status.Unsigned)
		s.heard(job.AlertMismatch)
		s.mismatch = false
		s.Equal([]string{"2026-03"}, s.ask(closeMarch).Status.Unsigned)
		s.Contains(s.heard(job.AlertUnsigned), "--evidence 0123456789ab")
		s.typed("signoff", `{"period": "2026-03", "by": "the controller"}`)
		s.Empty(s.status().Unsigned)
		s.heard()
	})
}

func TestStalenessAlertsThoughNoRunStarts(t *testing.T) {
	play(t, config.Table{MaxStaleness: 26 * time.Hour}, func(s *scene) {
		for range 3 {
			s.ticks(1, job.Succeeded)
			s.sleep(25 * time.Hour)
		}
		s.heard()
		// Neither of these moves the watermark.
		s.ask(quick)
		s.ask(Ask{Request: job.Request{Kind: job.Sync, From: midnight}})
		s.sleep(time.Hour + time.Minute)
		s.heard(job.AlertStale)
		s.sleep(100 * time.Hour)
		s.heard()
		s.ticks(1, job.Succeeded)
		s.heard(job.AlertRecovery)

		s.configure(config.Table{MaxStaleness: time.Hour})
		s.sleep(time.Hour + time.Minute)
		s.heard(job.AlertStale)
	})
}

func TestAMissedDeadline(t *testing.T) {
	play(t, config.Table{Deadline: "04:00", WaitFor: gated}, func(s *scene) {
		s.gateClosed = true
		outcome := s.start(tick)
		s.sleep(119 * time.Minute)
		s.heard()
		s.sleep(2 * time.Minute)
		s.Contains(s.heard(job.AlertMissed), "2026-03-29T02:00:00Z", "04:00 in Paris, in summer time")
		s.gateClosed = false
		s.Equal(job.Succeeded, outcome().Ending)
		s.heard(job.AlertRecovery)

		s.ticks(1, job.Succeeded)
		s.sleep(72 * time.Hour)
		s.heard()

		s.planErr = refusal(false)
		s.ticks(1, job.Failed)
		s.sleep(24 * time.Hour)
		s.heard(job.AlertFailure, job.AlertMissed)
	})
}

func TestADeadlineAtRiskAlertsAtOnce(t *testing.T) {
	play(t, config.Table{Deadline: "04:00", MaxRowsPerSecond: 1000}, func(s *scene) {
		s.chunks, s.rows = 6, 7_100_000 // Two hours are left, which is 7,200,000 rows.
		s.ticks(1, job.Succeeded)
		s.heard()
		s.rows = 7_300_000
		s.ticks(1, job.Succeeded)
		s.Contains(s.heard(job.AlertAtRisk), "after its deadline of 2026-03-29T02:00:00Z")
		s.Empty(s.incidents, "the sync has succeeded")
	})
}

func TestADeadEndpointIsRetriedForHoursAndBlocksNoLoad(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		s.notifyErr, s.counts = errors.New("no answer"), job.Counts{BadValues: 1}
		s.ticks(2, job.Succeeded)
		s.WithinDuration(midnight, s.status().LastRun.EndedAt, time.Minute)
		s.sleep(2 * time.Hour)
		tried := len(s.alerts)
		s.notifyErr = nil
		s.sleep(48 * time.Hour)
		if s.Len(s.alerts, tried+1) {
			s.Equal(s.alerts[0], s.alerts[tried])
		}
	})
}

func TestASlotIsMeasuredWhileNoSyncRuns(t *testing.T) {
	play(t, config.Table{FromLog: true, MaxRetainedWAL: 1 << 30}, func(s *scene) {
		s.ticks(1, job.Succeeded)
		s.ask(Ask{Order: Pause})
		s.retainedWAL = 2 << 30
		s.sleep(time.Hour)
		s.Contains(s.heard(job.AlertRetainedWAL), "2048 MiB")
		s.EqualValues(2<<30, s.status().RetainedWAL)
	})
}

func TestAScheduledCloseThatAHoldTurnsAwayAlerts(t *testing.T) {
	monthly := Ask{Request: job.Request{Kind: job.Close}, Scheduled: true}
	for _, reason := range []job.HoldReason{job.TooManyGone, job.RowCount} {
		t.Run(string(reason), func(t *testing.T) {
			play(t, config.Table{}, func(s *scene) {
				s.hold = &job.Hold{Reason: reason, Ways: []job.Way{{To: "go on", Command: "tidemark approve"}}}
				s.ticks(1, job.Held)
				s.heard(job.AlertHold)
				s.Equal(job.Held, s.ask(monthly).Ending)
				s.Contains(s.heard(job.AlertFailure), "tidemark close PERIOD")
			})
		})
	}
}

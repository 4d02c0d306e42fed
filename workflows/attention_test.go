package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

func (s *scene) says(headline string, reasons ...job.Attention) {
	status := s.status()
	s.Equal(reasons, status.Attention)
	s.Contains(card(status, groupSummary{}, midnight), "### "+testTable+" "+headline+"\n")
}

func TestTheFirstLineSaysWhatNeedsAttention(t *testing.T) {
	play(t, config.Table{Deadline: "04:00", MaxStaleness: 26 * time.Hour}, func(s *scene) {
		s.ticks(1, job.Succeeded)
		s.says("is live")
		s.planErr = refusal(false)
		s.ticks(1, job.Failed)
		s.says("is failing", job.AttentionFailing)
		s.sleep(27 * time.Hour)
		s.says("is failing; it is stale; it is late", job.AttentionFailing, job.AttentionStale, job.AttentionLate)
		s.Equal(job.Live, s.status().State)

		s.ask(quick)
		s.ask(Ask{Request: job.Request{Kind: job.Reload}})
		s.Equal([]string{"sync", "reconcile quick", "reload"}, s.status().Failing)
		s.planErr = nil
		s.ticks(1, job.Succeeded)
		s.Equal([]string{"reconcile quick"}, s.status().Failing)
		s.ask(quick)
		s.says("is live")

		s.mismatch = true
		s.ask(closeMarch)
		s.mismatch = false
		s.ask(Ask{Request: job.Request{Kind: job.Close, Period: "2026-02"}})
		s.says("has a close that did not match", job.AttentionMismatch)
		s.ask(closeMarch)
		s.typed("reseed", `{"from_target": true}`)
		s.says("was reseeded, and waits for its next sync", job.AttentionReseeded)
		s.ticks(1, job.Succeeded)
		s.says("is live")
	})
}

func TestABackfillThatIsNotRunningSaysSo(t *testing.T) {
	for _, c := range []struct {
		headline string
		table    table
	}{
		{"is backfilling", table{running: &running{Ticket: &Ticket{Job: job.Job{Request: tick.Request}}}}},
		{"is backfilling", table{State: State{Queue: []*Ticket{{Job: job.Job{Request: tick.Request}}}}}},
		{"has an unfinished backfill that is not running", table{}},
		{"is paused; it has an unfinished backfill that is not running", table{State: State{Paused: true, Queue: []*Ticket{{Job: job.Job{Request: tick.Request}}}}}},
	} {
		c.table.Settings, c.table.Standing = testState(config.Table{}).Settings, &job.Standing{}
		require.Equal(t, testTable+" "+c.headline, c.table.status().Headline())
	}
}

func TestTheCardShowsRowsAndTimeLeft(t *testing.T) {
	status := job.Status{Running: &job.Progress{Name: "sync", Stage: "backfill", Rows: 8_000_000, Steps: 8, Done: 2, EndsAt: midnight.Add(90 * time.Minute)}}
	require.Contains(t, card(status, groupSummary{}, midnight), "2 of 8 done; about 2,000,000 of 8,000,000 rows; about 1h30m left, until 2026-03-29T01:30:00Z")
	require.NotContains(t, card(status, groupSummary{}, midnight.Add(2*time.Hour)), " left", "a projection that has passed says nothing")
}

func TestAnUnknownSignalIsRefusedEachTime(t *testing.T) {
	play(t, config.Table{}, func(s *scene) {
		for _, name := range []string{"resed", "resed", ConfigureSignal} {
			s.sleep(time.Hour)
			s.typed(name, `"now"`)
			s.Contains(s.status().Refused, name)
			s.WithinDuration(s.env.Now(), s.status().RefusedAt, time.Minute)
		}
		s.typed("resume", "")
		s.Zero(s.status().RefusedAt)
	})
}

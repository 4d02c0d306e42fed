package bill

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

func TestWakesADay(t *testing.T) {
	sync := func(when config.Schedule) Job { return Job{When: when, Kind: job.Sync} }
	quarterly, hourly := sync(config.Schedule{Every: 15 * time.Minute}), sync(config.Schedule{Cron: "0 * * * *"})
	nightly := Job{When: config.Schedule{Cron: "20 1 * * *"}, Kind: job.Reconcile}
	for name, c := range map[string]struct {
		jobs       []Job
		heartbeat  time.Duration
		idle, busy int
	}{
		"schedules that meet on the hour": {[]Job{quarterly, quarterly, hourly}, time.Hour, 24, 96},
		"one that does not":               {[]Job{quarterly, sync(config.Schedule{Cron: "10 * * * *"})}, time.Hour, 48, 120},
		"a longer heartbeat":              {[]Job{quarterly}, 6 * time.Hour, 4, 96},
		"only a reconciliation":           {[]Job{quarterly, nightly}, 0, 1, 97},
		"never asleep":                    {[]Job{sync(config.Schedule{Every: 10 * time.Second})}, time.Hour, 24, 1440},
	} {
		got := Of(c.jobs, c.heartbeat, time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
		assert.Equal(t, [2]int{c.idle, c.busy}, [2]int{got.Idle.Wakes, got.Busy.Wakes}, name)
	}
	got := Of([]Job{quarterly, quarterly}, time.Hour, time.Date(2026, 3, 2, 0, 7, 0, 0, time.UTC))
	assert.Equal(t, [2]int{2 * 24 * quarterly.Statements(false), 2 * 96 * quarterly.Statements(true)}, [2]int{got.Idle.Statements, got.Busy.Statements})
}

// Package bill estimates what a pipeline's schedules ask of Snowflake. It does no I/O.
package bill

import (
	"math"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/job"
)

// Job is a schedule of one table, or of some members of a group.
type Job struct {
	When   config.Schedule
	Kind   job.Kind
	Group  bool
	Tables int
}

// Statements are those of one run on small tables with a cursor. A test holds them to what the test server counts.
func (j Job) Statements(changed bool) int {
	switch {
	case j.Group && j.Kind == job.Reconcile:
		return 16 + 9*j.Tables
	case j.Group && changed:
		return 16 + 9*j.Tables
	case j.Group:
		return 16
	case j.Kind == job.Reconcile:
		return 17
	case changed:
		return 18
	}
	return 13
}

// Day is an average day.
type Day struct {
	Wakes      int `json:"wakes"`
	Statements int `json:"statements"`
}

// Estimate has a day on which no table changes, and one on which every table changes before every tick.
type Estimate struct {
	Idle Day `json:"idle"`
	Busy Day `json:"busy"`
}

// days covers schedules that go by the weekday.
const days = 7

// awake is the least for which a warehouse is billed. Jobs that start no further apart share a wake.
const awake = time.Minute

// Of walks through the week after an instant.
func Of(jobs []Job, heartbeat time.Duration, from time.Time) Estimate {
	return Estimate{Idle: average(jobs, false, heartbeat, from), Busy: average(jobs, true, heartbeat, from)}
}

func average(jobs []Job, changed bool, heartbeat time.Duration, from time.Time) Day {
	type ticks struct {
		when config.Schedule
		all  bool
	}
	each := map[ticks]int{}
	for _, j := range jobs {
		each[ticks{j.When, changed || j.Kind != job.Sync}] += j.Statements(changed)
	}
	var starts []time.Time
	var wakes, statements int
	end := from.AddDate(0, 0, days)
	for t, perRun := range each {
		for last, at := from, t.when.Next(from); !at.IsZero() && !at.After(end); at = t.when.Next(at) {
			if t.all || plan.HeartbeatDue(last, at, heartbeat) {
				starts, statements, last = append(starts, at), statements+perRun, at
			}
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	var woke time.Time
	for _, at := range starts {
		// A warehouse that never gets to sleep counts as a wake for each minute.
		if at.Sub(woke) >= awake {
			wakes, woke = wakes+1, at
		}
	}
	perDay := func(n int) int { return int(math.Ceil(float64(n) / days)) }
	return Day{Wakes: perDay(wakes), Statements: perDay(statements)}
}

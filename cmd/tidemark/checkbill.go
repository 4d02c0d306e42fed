package main

import (
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/bill"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

// estimateBill covers all of the config's syncs and reconciliations, since they share the warehouse.
func (l *checklist) estimateBill() {
	c := l.app.config
	var jobs []bill.Job
	for _, unit := range c.Units() {
		for _, s := range starter.SchedulesOf(c, unit) {
			if s.Request.Kind != job.Close {
				jobs = append(jobs, bill.Job{When: s.When, Kind: s.Request.Kind, Group: unit.IsGroup(), Tables: countMembers(c, unit, s.Request)})
			}
		}
	}
	if c.Target.Snowflake == nil || jobs == nil {
		return
	}
	l.Bill = new(bill.Of(jobs, c.Target.Heartbeat, time.Now()))
	describe := func(day bill.Day) string {
		return words.Plural(int64(day.Wakes), "wake") + " and about " + words.Plural(int64(day.Statements), "statement")
	}
	l.add("Snowflake, a day", fmt.Sprintf("%s if nothing changes; %s if every table changes before every tick. Each wake is billed for at least a minute",
		describe(l.Bill.Idle), describe(l.Bill.Busy)), nil)
}

func countMembers(c *config.Config, group config.Table, request job.Request) (n int) {
	for _, table := range c.Tables {
		if table.IsMember() && table.Group == group.Group && request.IsDueFor(table) {
			n++
		}
	}
	return n
}

package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// GroupStatus is a group's status, with those of its members by their ids.
type GroupStatus struct {
	job.Status
	Members map[string]job.Status
}

// GroupStatus reads a group's memo, which needs no worker. It is nil if the group has no running workflow.
func (s *Starter) GroupStatus(ctx context.Context, group string) (*GroupStatus, error) {
	unit := config.UnitOfGroup(group)
	info, err := s.running(ctx, unit)
	if info == nil {
		return nil, err
	}
	g := &GroupStatus{Status: job.Status{Table: unit.ID(), State: job.New, Group: group}, Members: map[string]job.Status{}}
	var members packed.List[job.Status]
	if err := cmp.Or(decodeMemo(s, info, unit, workflows.StatusMemo, &g.Status), decodeMemo(s, info, unit, workflows.MembersMemo, &members)); err != nil {
		return nil, err
	}
	for _, m := range members {
		g.Members[m.Table] = m.In(g.Status)
	}
	return g, nil
}

// Statuses is Status for many tables, and reads each group's memo once. It also returns the groups that it has read.
func (s *Starter) Statuses(ctx context.Context, tables []config.Table) (statuses []*job.Status, groups map[string]*GroupStatus, err error) {
	statuses, groups = make([]*job.Status, len(tables)), map[string]*GroupStatus{}
	for i, table := range tables {
		g, read := groups[table.Group]
		if table.IsMember() && !read {
			if g, err = s.GroupStatus(ctx, table.Group); err != nil {
				return nil, nil, err
			}
			groups[table.Group] = g
		}
		if g != nil && table.IsMember() {
			if member, ok := g.Members[table.ID()]; ok {
				statuses[i] = &member
				continue
			}
		}
		// A member keeps its own workflow until its group's first cut has taken it over.
		if statuses[i], err = s.ownStatus(ctx, table); err != nil {
			return nil, nil, err
		}
		if statuses[i] == nil && g != nil && table.IsMember() {
			statuses[i] = new(job.Status{Table: table.ID(), State: job.New, FreshAt: g.FreshAt}.In(g.Status))
		}
	}
	return statuses, groups, nil
}

// retireUnloaded ends the workflows that members had before they were ever loaded. A cut asks only for those of
// tables that have receipts.
func (s *Starter) retireUnloaded(ctx context.Context) error {
	if !slices.ContainsFunc(s.Config.Tables, config.Table.IsMember) {
		return nil
	}
	running, err := s.listRunning(ctx)
	for _, table := range s.Config.Tables {
		if err != nil || !table.IsMember() || !slices.Contains(running, table.ID()) {
			continue
		}
		var status *job.Status
		if status, err = s.ownStatus(ctx, table); status != nil && status.State == job.New && status.Running == nil {
			table.Group = ""
			_, err = s.Ask(ctx, table, workflows.Ask{Order: workflows.HandOver})
		}
	}
	return err
}

// groupSchedules lists a group's schedules: one for its cuts, and one for each time at which any members are
// reconciled or closed.
func groupSchedules(pipeline string, unit config.Table, entries []config.Table) []Schedule {
	schedules, ofKind := Schedules(pipeline, unit), map[string]int{}
	for _, entry := range entries {
		own := unit
		own.Schedule, own.Reconcile, own.Close = config.Schedule{}, entry.Reconcile, entry.Close
		if unit.Close.Schedule != (config.Schedule{}) {
			own.Close = config.Close{}
		}
		for _, s := range Schedules(pipeline, own) {
			if s.Request.Kind != job.Close { // That is always of the whole group.
				s.Request.Schedule = s.When
			}
			if slices.ContainsFunc(schedules, func(other Schedule) bool { return other.Request == s.Request && other.When == s.When }) {
				continue
			}
			if ofKind[s.ID]++; ofKind[s.ID] > 1 {
				s.ID += fmt.Sprint("-", ofKind[s.ID])
			}
			schedules = append(schedules, s)
		}
	}
	return schedules
}

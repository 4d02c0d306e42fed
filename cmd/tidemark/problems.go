package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

// problems lists what an outside monitor should raise. It includes what a dead worker cannot alert of.
func (a *app) problems(ctx context.Context, tables []config.Table, shown []tableStatus) ([]string, error) {
	problems := []string{}
	var wanted []string
	for i, s := range shown {
		problems = append(problems, workflowProblems(s.Status)...)
		if s.Hold != nil {
			problems = append(problems, fmt.Sprintf("%s is held (%s)", s.Table, s.Hold.Reason))
		}
		for _, p := range s.Changed {
			verb := map[bool]string{true: "has", false: "may have"}[p.Rows > 0]
			problems = append(problems, fmt.Sprintf("%s %s changed in %s, which is closed; see `%s`", s.Table, verb, p.Period, job.Command("close "+p.Period, s.Table, "--diff")))
		}
		if s.Stale && s.SourceBehind > tables[i].MaxStaleness.Seconds() {
			problems = append(problems, fmt.Sprintf("%s is stale: its source is a standby that is more than %s behind", s.Table, tables[i].MaxStaleness))
		} else if s.Stale {
			problems = append(problems, fmt.Sprintf("%s is stale: no sync has succeeded within %s", s.Table, tables[i].MaxStaleness))
		}
		if i >= len(tables) && s.Hold == nil && s.LastRun != nil && s.LastRun.Error != "" {
			problems = append(problems, s.LastRun.Error)
		}
	}
	for _, unit := range a.merge(submissionsFor(tables, workflows.Ask{})) {
		for _, schedule := range starter.SchedulesOf(a.config, unit.table) {
			wanted = append(wanted, schedule.ID)
		}
	}
	for _, l := range a.leftOut {
		problems = append(problems, l.Err.Error())
	}
	ofTables := len(problems)
	err := a.withTemporal(ctx, func(link *cluster.Link) (err error) {
		problems = problems[:ofTables]
		changes, present := starter.ChangesFrom(a.config, nil), link.Embedded != nil && !link.Hosting()
		if link.Client != nil {
			if changes, err = link.ScheduleChanges(ctx); err != nil {
				return err
			}
		}
		for _, change := range changes {
			if slices.Contains(wanted, change.ID) {
				state := map[string]string{"create": "is missing", "update": "is paused, or differs from the config"}[change.Action]
				problems = append(problems, fmt.Sprintf("the schedule %s %s; run `tidemark apply`", change.ID, state))
			}
		}
		remote := link.Client != nil && link.Embedded == nil
		if remote {
			present, err = link.HasWorker(ctx)
		}
		if !present && (remote || len(wanted) > 0) {
			problems = append(problems, "no worker is running; start `tidemark worker`")
		}
		return err
	})
	return problems, err
}

func workflowProblems(s job.Status) (problems []string) {
	for _, reason := range s.Attention {
		switch reason {
		case job.AttentionCancelled, job.AttentionTerminated:
			problems = append(problems, fmt.Sprintf("the workflow of %s was %s in Temporal; %s", s.Table, reason, workflows.RestartAdvice(s.Table)))
		case job.AttentionStuck:
			problems = append(problems, s.Table+" is stuck: a task of its workflow, or of its job's, keeps failing; the worker's log and the Temporal UI have the error")
		}
	}
	return problems
}

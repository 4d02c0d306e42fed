package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// groupJob is one of a group's jobs while it runs. Only its own steps get the group's settings and members, which may be large.
type groupJob struct {
	group   *config.Group
	chosen  packed.List[job.Chosen]
	members packed.List[job.Member]
}

func runGroupJob(ctx workflow.Context, j job.Job, run func(*groupJob, workflow.Context, *tableJob) error) (jobResult, error) {
	g := &groupJob{j.Settings.Group, j.Chosen, j.Members}
	j.Settings.Group, j.Chosen, j.Members = nil, nil, nil
	tables, err := forEachTable(ctx, j.Request, []job.Job{j}, func(ctx workflow.Context, t *tableJob) error { return run(g, ctx, t) },
		func(t *tableJob) Result { return t.Result })
	return jobResult{tables}, err
}

func (g *groupJob) call(ctx workflow.Context, t *tableJob, activity step.Control) error {
	j := t.Job
	j.Settings.Group, j.Chosen, j.Members = g.group, g.chosen, g.members
	report, err := call(ctx, t, activity, j)
	if activity == step.Cut {
		t.Job.Position.LastRead = nil // Each cut reports its own, or none.
	}
	t.applyReport(report, true)
	t.Members, t.Window = report.Members, report.Window
	return err
}

// cutWorkflow reads all of a group's members in one snapshot, and commits them in one transaction.
func cutWorkflow(ctx workflow.Context, j job.Job) (jobResult, error) {
	return runGroupJob(ctx, j, (*groupJob).cut)
}

func (g *groupJob) cut(ctx workflow.Context, t *tableJob) error {
	for {
		if err := t.awaitGate(ctx); err != nil {
			return err
		}
		// It is one step, because a snapshot lives in one connection of one worker.
		if err := g.call(ctx, t, step.Cut); err != nil {
			return err
		}
		asked := slices.DeleteFunc(slices.Clone(t.Members), func(r job.MemberReport) bool { return !r.AskTable })
		if len(asked) == 0 {
			break
		}
		if err := g.takeOver(ctx, t, asked); err != nil {
			return err
		}
	}
	// The group goes on after a close that could not have all its tables.
	if hold := t.Hold; hold != nil && hold.Reason == job.MemberStopped && t.Job.Request.Kind == job.Close {
		t.Hold = nil
		return &Failure{Class: fault.Setup, Message: hold.Cause + "\n  " + waysOut(*hold)}
	}
	return t.orHeld(nil)
}

// handoversAtOnce keeps within Temporal's limit on pending children.
const handoversAtOnce = 50

// takeOver asks the workflows of tables that join the group how far they have come. Each then ends.
func (g *groupJob) takeOver(ctx workflow.Context, t *tableJob, tables []job.MemberReport) error {
	t.Members = nil
	t.showProgress(ctx, job.Progress{Stage: "taking tables over from their own workflows"})
	for some := range slices.Chunk(tables, handoversAtOnce) {
		answers := make([]workflow.Future, len(some))
		for i, r := range some {
			ask := Ask{Format: StateFormat, Pipeline: t.Job.Settings.Pipeline, Table: r.Table(), Order: HandOver}
			answers[i] = workflow.ExecuteChildWorkflow(ctx, RequestWorkflow, ask)
		}
		for i, answer := range answers {
			outcome, _ := resultOf[Outcome](ctx, answer)
			if outcome.Position == nil && !outcome.NoWorkflow {
				return cmp.Or[error](ctx.Err(), &Failure{Class: fault.Setup, Message: "the workflow of " + some[i].Table() + " did not hand it over: " + outcome.Error})
			}
			handed := job.Member{Table: some[i].Table(), HandedOver: cmp.Or(outcome.Position, &job.Position{})}
			handed.Paused, handed.PausedUntil = slices.Contains(outcome.Status.Attention, job.AttentionPaused), outcome.Status.PausedUntil
			t.Job.Members = append(t.Job.Members, handed)
			if at := slices.IndexFunc(g.members, func(m job.Member) bool { return m.Table == handed.Table }); at >= 0 {
				g.members[at].HandedOver, g.members[at].Paused = handed.HandedOver, handed.Paused
			} else {
				g.members = append(g.members, handed)
			}
		}
	}
	return nil
}

// groupControlWorkflow carries out a request to a group that reads no rows.
func groupControlWorkflow(ctx workflow.Context, j job.Job) (jobResult, error) {
	return runGroupJob(ctx, j, func(g *groupJob, ctx workflow.Context, t *tableJob) error { return g.call(ctx, t, step.ControlGroup) })
}

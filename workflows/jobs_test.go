package workflows

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// script answers a job's planning activities in turn, and lists every activity that the job runs.
type script struct {
	plans []job.Plan
	ran   []string
	// replans makes the first chunk ask for a new plan.
	replans bool
}

func (s *script) run(t *testing.T, input func(*testsuite.TestWorkflowEnvironment)) *testsuite.TestWorkflowEnvironment {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quietLog)
	env, f := suite.NewTestWorkflowEnvironment(), &fake{}
	registerJobs(env)
	note := func(name string, j job.Job) {
		s.ran = append(s.ran, j.Settings.Table.Name+" "+strings.TrimPrefix(name, "tidemark."))
	}
	for _, planner := range []step.Planner{step.PlanBackfill, step.ApplySchemaChanges, step.PlanChanges, step.PlanDeletes, step.PlanComparison, step.PlanClose} {
		offer(env, f, planner.Name, func(j job.Job) (plan job.Plan, _ error) {
			note(planner.Name, j)
			if len(s.plans) == 0 {
				return plan, refusal(false)
			}
			plan, s.plans = s.plans[0], s.plans[1:]
			return plan, nil
		})
	}
	for _, batch := range []step.Batch{step.LoadChunk, step.FinishPass, step.CompareRange, step.ApplyDeletes, step.ClosePeriod} {
		offer(env, f, batch.Name, func(in job.Step) (job.Report, error) {
			note(batch.Name, in.Job)
			report := f.commit(job.Mark{})
			report.Again, s.replans = s.replans, false
			report.Deletes = len(s.plans) > 0 && s.plans[0].Action == job.ApplyDeletes
			report.More = report.Deletes || len(s.plans) > 0 && s.plans[0].Action == job.Compare
			return report, nil
		})
	}
	offer(env, f, step.RecordEnd.Name, func(job.End) (bool, error) { return true, nil })
	input(env)
	require.True(t, env.IsWorkflowCompleted())
	return env
}

func tablesNamed(names ...string) (tables []job.Job) {
	for _, name := range names {
		tables = append(tables, job.Job{Settings: job.Settings{Table: config.Table{Name: name, Backfill: config.Backfill{Parallel: 1}}}})
	}
	return tables
}

func passPlan(kind job.PassKind, chunks int, own bool) job.Plan {
	return job.Plan{Action: job.RunPass, Pass: &job.Pass{Kind: kind, Chunks: chunks}, Own: own, Left: chunks, Todo: []int{0, 1}[:chunks]}
}

func TestAPassDoesNotEndIfAnyChunkAsksForANewPlan(t *testing.T) {
	s := &script{plans: []job.Plan{passPlan(job.Backfill, 2, false), {Action: job.Done}}, replans: true}
	var done []int
	s.run(t, func(env *testsuite.TestWorkflowEnvironment) {
		env.ExecuteWorkflow(func(ctx workflow.Context) error {
			err := workflow.ExecuteChildWorkflow(ctx, BackfillWorkflow, backfillInput{Kind: job.Sync, Tables: tablesNamed("a")}).Get(ctx, nil)
			for p := (progress{}); workflow.GetSignalChannel(ctx, progressSignal).ReceiveAsync(&p); {
				done = append(done, p.Done)
			}
			return err
		})
	})
	require.Equal(t, []int{0, 0}, done, "a chunk that read nothing is not done")
	require.Equal(t, []string{"a PlanBackfill", "a LoadChunk", "a PlanChanges"}, s.ran)
}

func TestEachJobRunsItsStepsInOrder(t *testing.T) {
	window, first := passPlan(job.Window, 1, true), func(part job.Part) job.Plan { return job.Plan{First: part} }
	comparison := job.Plan{Action: job.Compare, Comparison: &job.Comparison{Ranges: 1}}
	for name, c := range map[string]struct {
		request job.Request
		loaded  bool
		plans   []job.Plan
		want    string
	}{
		"a first sync": {job.Request{Kind: job.Sync}, false, []job.Plan{passPlan(job.Backfill, 2, false), window},
			"PlanBackfill LoadChunk LoadChunk FinishPass PlanChanges LoadChunk"},
		"a reload": {job.Request{Kind: job.Reload}, true, []job.Plan{passPlan(job.Reread, 1, true), comparison},
			"PlanBackfill LoadChunk PlanComparison CompareRange ApplyDeletes"},
		"a sync":       {job.Request{Kind: job.Sync}, true, []job.Plan{window}, "PlanChanges LoadChunk"},
		"an idle sync": {job.Request{Kind: job.Sync}, true, []job.Plan{{Action: job.Done}}, "PlanChanges"},
		"a sync with deletes": {job.Request{Kind: job.Sync}, true, []job.Plan{window, {Action: job.ApplyDeletes}},
			"PlanChanges LoadChunk PlanDeletes ApplyDeletes"},
		"a sync with a new column": {job.Request{Kind: job.Sync}, true, []job.Plan{first(job.PartSchema), {}, first(job.PartBackfill), passPlan(job.Fill, 1, false), window},
			"PlanChanges ApplySchemaChanges PlanChanges PlanBackfill LoadChunk PlanChanges LoadChunk"},
		"a reconciliation": {job.Request{Kind: job.Reconcile, Level: job.Quick}, true, []job.Plan{comparison}, "PlanComparison CompareRange ApplyDeletes"},
		"a close":          {job.Request{Kind: job.Close}, true, []job.Plan{{Action: job.ClosePeriod}}, "PlanClose ClosePeriod"},
	} {
		s, j := &script{plans: c.plans}, tablesNamed("")[0]
		j.Request = c.request
		workflowName := (&table{State: State{Standing: &job.Standing{Complete: c.loaded}}}).workflowFor(c.request)
		env := s.run(t, func(env *testsuite.TestWorkflowEnvironment) {
			env.ExecuteWorkflow(func(ctx workflow.Context) (result jobResult, err error) {
				err = executeJob(ctx, workflowName, j).Get(ctx, &result)
				return result, err
			})
		})
		var result jobResult
		require.NoError(t, env.GetWorkflowResult(&result), name)
		require.Equal(t, c.want, strings.TrimSpace(strings.Join(s.ran, "")), name)
		require.Equal(t, job.Succeeded, result.Tables[0].Ending, name)
		require.Equal(t, c.request, result.Tables[0].Job.Request, name)
	}
}

func TestOneTablesHoldOrFailureDoesNotStopTheOthersOfAJob(t *testing.T) {
	s := &script{plans: []job.Plan{{Action: job.Done, Report: job.Report{Hold: &job.Hold{Reason: job.RowCount}}}, passPlan(job.Window, 1, true)}}
	env := s.run(t, func(env *testsuite.TestWorkflowEnvironment) {
		env.ExecuteWorkflow(SyncWorkflow, syncInput{Tables: tablesNamed("a", "b", "c", "d")})
	})
	require.Equal(t, []string{"a PlanChanges", "b PlanChanges", "b LoadChunk", "c PlanChanges", "d PlanChanges"}, s.ran)
	failure, ok := errors.AsType[*temporal.ApplicationError](env.GetWorkflowError())
	require.True(t, ok)
	var result jobResult
	require.NoError(t, failure.Details(&result))
	var endings []job.Ending
	for _, table := range result.Tables {
		endings = append(endings, table.Ending)
	}
	require.Equal(t, []job.Ending{job.Held, job.Succeeded, job.Failed, job.Failed}, endings)
}

func TestASchemaThatKeepsChangingFailsTheJob(t *testing.T) {
	s := &script{plans: slices.Repeat([]job.Plan{{First: job.PartSchema}, {}}, 2*maxSchemaChanges)}
	env := s.run(t, func(env *testsuite.TestWorkflowEnvironment) {
		env.ExecuteWorkflow(SyncWorkflow, syncInput{Tables: tablesNamed("a")})
	})
	require.ErrorContains(t, env.GetWorkflowError(), "keeps changing its columns")
}

package workflows

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// midnight is 01:00 in Paris, on the night when its clocks go forward.
var midnight = time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC)

// scene runs a table's workflow in skipped time. Its script is itself a workflow, so it reads from top
// to bottom; it checks with assert, because it is not on the test's goroutine.
type scene struct {
	*assert.Assertions
	*fake
	ctx workflow.Context
	env *testsuite.TestWorkflowEnvironment
	// id is that of the table or the group.
	id string
}

func play(t *testing.T, table config.Table, script func(s *scene)) {
	t.Helper()
	playState(t, testState(table), script)
}

func playState(t *testing.T, state State, script func(s *scene)) {
	t.Helper()
	t.Parallel()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quietLog)
	env := suite.NewTestWorkflowEnvironment()
	env.SetStartTime(midnight)
	env.SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	env.RegisterWorkflowWithOptions(Table, workflow.RegisterOptions{Name: TableWorkflow})
	registerJobs(env)
	env.RegisterWorkflowWithOptions(Request, workflow.RegisterOptions{Name: RequestWorkflow})
	env.RegisterWorkflowWithOptions(deliverAlerts, workflow.RegisterOptions{Name: AlertsWorkflow})
	env.RegisterWorkflowWithOptions(runHooks, workflow.RegisterOptions{Name: HooksWorkflow})
	s := &scene{Assertions: assert.New(t), fake: newFake(env), env: env, id: state.Settings.Table.ID()}
	// The SDK knows every closure as "func1", and would run another one that is registered.
	var ended bool
	env.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		s.ctx = ctx
		workflow.ExecuteChildWorkflow(workflow.WithWorkflowID(ctx, TableID(testPipeline, s.id)), TableWorkflow, state)
		s.settle()
		script(s)
		ended = true
		return nil
	}, workflow.RegisterOptions{Name: "script"})
	// The test environment asks the mock only about a workflow that it has never started.
	env.OnSignalExternalWorkflow(mock.Anything, HooksID(testPipeline, state.Settings.Table.ID()), "", loadsSignal, mock.Anything).Return(errors.New("not found")).Maybe()
	env.ExecuteWorkflow("script")
	require.NoError(t, env.GetWorkflowError())
	require.True(t, ended, "the script has run to its end")
}

func (s *scene) sleep(d time.Duration) { s.NoError(workflow.Sleep(s.ctx, d)) }

// settle returns once nothing is left to do, since time is skipped only then. While an activity runs
// it passes at its real pace, so a shorter sleep could end too soon.
func (s *scene) settle() { s.sleep(5 * time.Second) }

// start sends an ask, and returns a function that waits for its outcome.
func (s *scene) start(ask Ask) func() Outcome {
	ask.Pipeline, ask.Table = testPipeline, s.id
	request := workflow.ExecuteChildWorkflow(s.ctx, RequestWorkflow, ask)
	s.settle()
	return func() (outcome Outcome) {
		err := request.Get(s.ctx, &outcome)
		s.settle()
		if failed, ok := OutcomeOf(err); ok {
			return failed
		}
		s.NoError(err)
		return outcome
	}
}

func (s *scene) ask(ask Ask) Outcome { return s.start(ask)() }

var (
	tick       = Ask{Request: job.Request{Kind: job.Sync}, Scheduled: true}
	quick      = Ask{Request: job.Request{Kind: job.Reconcile, Level: job.Quick}, Scheduled: true}
	closeMarch = Ask{Request: job.Request{Kind: job.Close, Period: "2026-03"}}
)

func (s *scene) ticks(n int, want job.Ending) {
	for range n {
		outcome := s.ask(tick)
		s.Equal(want, outcome.Ending, outcome.Error)
	}
}

// typed sends a payload as a person would, whether or not it is JSON.
func (s *scene) typed(name, payload string) {
	raw := converter.NewRawValue(&common.Payload{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: json.RawMessage(payload)})
	s.NoError(workflow.SignalExternalWorkflow(s.ctx, TableID(testPipeline, testTable), "", name, raw).Get(s.ctx, nil))
	s.settle()
}

func (s *scene) configure(table config.Table) {
	s.typed(ConfigureSignal, encode(testState(table).Settings))
}

func (s *scene) status() (status job.Status) {
	answer, err := s.env.QueryWorkflowByID(TableID(testPipeline, testTable), StatusQuery)
	if s.NoError(err) {
		s.NoError(answer.Get(&status))
	}
	return status
}

// heard checks which alerts have been sent since it was last called, and returns their words.
func (s *scene) heard(want ...job.AlertKind) (words string) {
	var kinds []job.AlertKind
	for _, alert := range s.alerts {
		kinds, words = append(kinds, alert.Kind), words+alert.Message+"\n"+alert.Action+"\n"
		s.Contains(alert.Message, testTable)
		s.NotEmpty(alert.Action, "every alert says what to do")
	}
	s.ElementsMatch(want, kinds, words)
	s.alerts = nil
	return words
}

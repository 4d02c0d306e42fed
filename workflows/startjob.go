package workflows

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

// start starts the workflow of a job.
func (t *table) start(ctx workflow.Context, ticket *Ticket) {
	ticket.Runs++
	j := &ticket.Job
	j.Settings, j.Position, j.Rate, j.Held = t.Settings, t.Position, t.Rate, ""
	if t.Hold != nil {
		j.Held = t.Hold.Reason
	}
	if t.release1.is {
		t.startRelease1Job(ctx, ticket)
		return
	}
	if t.isGroup() {
		t.startCut(ctx, ticket)
		return
	}
	name := t.workflowFor(j.Request)
	t.running = t.startChild(ctx, ticket, strings.TrimPrefix(name, "tidemark."), func(ctx workflow.Context) workflow.ChildWorkflowFuture {
		return executeJob(ctx, name, *j)
	})
	t.events.AddFuture(t.running.child, func(f workflow.Future) {
		result, _ := resultOf[jobResult](ctx, f)
		t.takeResult(ctx, append(result.Tables, endedFromOutside(*j))[0])
	})
}

// workflowFor names a request's workflow. A plain sync of a table that is not loaded yet is its backfill.
func (t *table) workflowFor(r job.Request) string {
	loaded := t.Hold != nil || t.Standing != nil && t.Standing.Complete
	if r.Kind == job.Reload || r.Kind == job.Adopt || r.Kind == job.Sync && !loaded && !r.IsRerun() && !r.Force {
		return BackfillWorkflow
	}
	return "tidemark." + string(r.Kind)
}

func executeJob(ctx workflow.Context, name string, j job.Job) workflow.ChildWorkflowFuture {
	r := j.Request
	j.Request = job.Request{}
	tables := []job.Job{j}
	switch name {
	case BackfillWorkflow:
		return workflow.ExecuteChildWorkflow(ctx, name, backfillInput{r.Kind, r.Actor, tables})
	case SyncWorkflow:
		return workflow.ExecuteChildWorkflow(ctx, name, syncInput{r.From, r.To, r.FromID, r.ToID, r.Force, tables})
	case ReconcileWorkflow, ListWorkflow:
		return workflow.ExecuteChildWorkflow(ctx, name, reconcileInput{r.Level, r.Where, tables})
	case CloseWorkflow:
		return workflow.ExecuteChildWorkflow(ctx, name, closeInput{r.Period, r.Actor, tables})
	case ReseedWorkflow:
		return workflow.ExecuteChildWorkflow(ctx, name, reseedInput{r.Watermark, r.WatermarkID, r.TakeOver, r.AcceptSource, r.RenamedFrom, r.Actor, tables})
	default:
		return workflow.ExecuteChildWorkflow(ctx, name, controlInput{r, tables})
	}
}

func (t *table) startChild(ctx workflow.Context, ticket *Ticket, prefix string, execute func(workflow.Context) workflow.ChildWorkflowFuture) *running {
	info, j := workflow.GetInfo(ctx), ticket.Job
	id := fmt.Sprintf("%s/%s-%s-%d", info.WorkflowExecution.ID, prefix, j.ID, ticket.Runs)
	options := workflow.ChildWorkflowOptions{WorkflowID: id, WorkflowTaskTimeout: info.WorkflowTaskTimeout, StaticSummary: j.Request.Name()}
	if path.Base(prefix) == string(job.Backfill) && ticket.kind() == job.Sync {
		options.StaticSummary = string(job.Backfill)
	}
	if t.Settings.Searchable {
		options.TypedSearchAttributes = temporal.NewSearchAttributes(tableAttribute.ValueSet(j.Settings.Table.ID()))
	}
	child := execute(workflow.WithChildOptions(ctx, options))
	return &running{Ticket: ticket, child: child, counts: j.Counts, progress: job.Progress{Name: j.Request.Name(), Workflow: id}}
}

// resultOf recovers a job's result, also from the details of its failure.
func resultOf[T any](ctx workflow.Context, f workflow.Future) (result T, ok bool) {
	err := f.Get(ctx, &result)
	e, failed := errors.AsType[*temporal.ApplicationError](err)
	ok = err == nil || failed && e.HasDetails() && e.Details(&result) == nil
	return result, ok
}

func endedFromOutside(j job.Job) Result {
	return Result{Job: j, Ending: job.Failed, Failure: &Failure{Class: fault.Transient,
		Message: "the job's workflow was ended from outside; finished batches are kept\n  run the job again"}}
}

// Package workflows holds Tidemark's decisions and durable state. It imports no driver.
//
// Table workflows live for years, so names here never change, state fields are added and never renamed,
// and a change to the order of commands is guarded by workflow.GetVersion. TestReplay catches a slip.
package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
)

// The workflows' registered names.
const (
	TableWorkflow   = "tidemark.table"
	GroupWorkflow   = "tidemark.group"
	RequestWorkflow = "tidemark.request"
	AlertWorkflow   = "tidemark.alert"

	// A table's workflow starts these, one at a time. Ask for a job with RequestWorkflow.
	BackfillWorkflow  = "tidemark.backfill"
	SyncWorkflow      = "tidemark.sync"
	ReconcileWorkflow = "tidemark.reconcile"
	CloseWorkflow     = "tidemark.close"
	ReseedWorkflow    = "tidemark.reseed"
	SignoffWorkflow   = "tidemark.signoff"
	AcceptWorkflow    = "tidemark.accept"
	RemoveWorkflow    = "tidemark.remove"
	InspectWorkflow   = "tidemark.inspect"
	DiscardWorkflow   = "tidemark.discard"

	// A group's workflow starts these, and a backfill, a sync or a discard for one member.
	CutWorkflow          = "tidemark.cut"
	ListWorkflow         = "tidemark.list"
	GroupControlWorkflow = "tidemark.control"
)

// The registered names of the activities that are no part of a job.
const (
	SlotActivity   = "slot"
	NotifyActivity = "notify"
	TraceActivity  = "trace"
)

// The signals that workflows and commands send each other. Those that people type are in signals.go.
const (
	// ConfigureSignal carries job.Settings to a table.
	ConfigureSignal = "configure"
	// askSignal carries an Ask to a table, and replySignal its Outcome back.
	askSignal   = "ask"
	replySignal = "reply"
	// progressSignal carries a job's progress to its table, and interruptSignal an interruption back.
	progressSignal  = "progress"
	interruptSignal = "interrupt"
)

const (
	// StatusMemo is the memo field that holds a job.Status.
	StatusMemo = "status"
	// StatusQuery returns the same.
	StatusQuery = "status"
	// MembersMemo is the memo field that holds the job.Status of each of a group's members.
	MembersMemo = "members"
	// PositionMemo is the memo field that holds the job.Position.
	PositionMemo = "position"

	// TableAttribute is the keyword search attribute that holds the table's name.
	TableAttribute = "TidemarkTable"
	// StateAttribute is the one that holds its state.
	StateAttribute = "TidemarkState"
	// AttentionAttribute is the keyword list that holds each job.Attention. It is unset if there is none.
	AttentionAttribute = "TidemarkAttention"
)

// TableID is the id of a table's workflow or, given a config.GroupID, of a group's.
func TableID(pipeline, table string) string { return "tidemark/" + pipeline + "/" + table }

// AlertQueue is where alerts are sent from and hooks run, so that a slow one takes no slot from a load.
func AlertQueue(taskQueue string) string { return taskQueue + "-alerts" }

// LongQueue is where long reads run, so that they take no slot from an ordinary sync.
func LongQueue(taskQueue string) string { return taskQueue + "-long" }

// Register registers the workflows under their fixed names.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(Table, workflow.RegisterOptions{Name: TableWorkflow})
	r.RegisterWorkflowWithOptions(Group, workflow.RegisterOptions{Name: GroupWorkflow})
	r.RegisterWorkflowWithOptions(checked{}.Request, workflow.RegisterOptions{Name: RequestWorkflow})
	registerJobs(r)
	r.RegisterWorkflowWithOptions(Alert, workflow.RegisterOptions{Name: AlertWorkflow})
	r.RegisterWorkflowWithOptions(deliverAlerts, workflow.RegisterOptions{Name: AlertsWorkflow})
	r.RegisterWorkflowWithOptions(runHooks, workflow.RegisterOptions{Name: HooksWorkflow})
}

func registerJobs(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(backfillWorkflow, workflow.RegisterOptions{Name: BackfillWorkflow})
	r.RegisterWorkflowWithOptions(syncWorkflow, workflow.RegisterOptions{Name: SyncWorkflow})
	r.RegisterWorkflowWithOptions(reconcileWorkflow, workflow.RegisterOptions{Name: ReconcileWorkflow})
	r.RegisterWorkflowWithOptions(closeWorkflow, workflow.RegisterOptions{Name: CloseWorkflow})
	r.RegisterWorkflowWithOptions(reseedWorkflow, workflow.RegisterOptions{Name: ReseedWorkflow})
	r.RegisterWorkflowWithOptions(controlWorkflow(step.Signoff), workflow.RegisterOptions{Name: SignoffWorkflow})
	r.RegisterWorkflowWithOptions(controlWorkflow(step.Accept), workflow.RegisterOptions{Name: AcceptWorkflow})
	r.RegisterWorkflowWithOptions(controlWorkflow(step.Remove), workflow.RegisterOptions{Name: RemoveWorkflow})
	r.RegisterWorkflowWithOptions(controlWorkflow(step.FindHold), workflow.RegisterOptions{Name: InspectWorkflow})
	r.RegisterWorkflowWithOptions(controlWorkflow(step.Discard), workflow.RegisterOptions{Name: DiscardWorkflow})
	r.RegisterWorkflowWithOptions(cutWorkflow, workflow.RegisterOptions{Name: CutWorkflow})
	r.RegisterWorkflowWithOptions(listWorkflow, workflow.RegisterOptions{Name: ListWorkflow})
	r.RegisterWorkflowWithOptions(groupControlWorkflow, workflow.RegisterOptions{Name: GroupControlWorkflow})
	r.RegisterWorkflowWithOptions(Job, workflow.RegisterOptions{Name: JobWorkflow})
}

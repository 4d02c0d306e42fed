// Package step lists the activities that jobs run, so that the compiler checks both the workflow that calls one
// and the method that carries it out. Their names are in Temporal's histories, and never change.
package step

import "github.com/tidemark-dev/tidemark/job"

// Activity has an activity's registered name, the name of its span in traces, and its summary for the Temporal UI.
type Activity[In, Out any] struct{ Name, Span, Summary string }

// Planner checks the table, and plans one part of a job.
type Planner = Activity[job.Job, job.Plan]

// Batch commits under the lease that a Planner took.
type Batch = Activity[job.Step, job.Report]

// Control is the whole of a job that reads no rows.
type Control = Activity[job.Job, job.Report]

// The activities.
var (
	PlanBackfill       = Planner{"tidemark.PlanBackfill", "plan", "Check the table, and plan the backfill"}
	ApplySchemaChanges = Planner{"tidemark.ApplySchemaChanges", "plan", "Apply schema changes"}
	PlanChanges        = Planner{"tidemark.PlanChanges", "plan", "Check the table, and find its changes"}
	PlanDeletes        = Planner{"tidemark.PlanDeletes", "plan", "Check the table before deleting"}
	PlanComparison     = Planner{"tidemark.PlanComparison", "plan", "Check the table, and plan the comparison"}
	PlanClose          = Planner{"tidemark.PlanClose", "plan", "Check the table before the close"}

	LoadChunk    = Batch{"tidemark.LoadChunk", "chunk", "Load"}
	FinishPass   = Batch{"tidemark.FinishPass", "finish", "Record that all chunks are loaded"}
	CompareRange = Batch{"tidemark.CompareRange", "compare", "Compare"}
	ApplyDeletes = Batch{"tidemark.ApplyDeletes", "purge", "Delete the rows that are gone"}
	ClosePeriod  = Batch{"tidemark.ClosePeriod", "certify", "Bring the replica to one snapshot, and add up both sides"}

	Reseed   = Control{"tidemark.Reseed", "control", "Set the watermark"}
	Signoff  = Control{"tidemark.Signoff", "control", "Sign the close"}
	Accept   = Control{"tidemark.Accept", "control", "Accept the changes to a closed period"}
	Remove   = Control{"tidemark.Remove", "control", "Drop the table's slot, and record its removal"}
	FindHold = Control{"tidemark.FindHold", "control", "Look for a reason to hold the table"}
	Discard  = Control{"tidemark.Discard", "control", "Drop what the cancelled job left"}

	Cut          = Control{"tidemark.Cut", "cut", "Read the group in one snapshot, and commit it in one transaction"}
	ControlGroup = Control{"tidemark.ControlGroup", "control", "Carry out the request for the group"}
	PlanListing  = Planner{"tidemark.PlanListing", "plan", "Check the table, and plan the comparison"}
	ListRange    = Batch{"tidemark.ListRange", "compare", "Compare"}

	CheckGate = Activity[job.Job, bool]{"tidemark.CheckGate", "gate", "Check wait_for"}
	RecordEnd = Activity[job.End, struct{}]{"tidemark.RecordEnd", "end", "Record how the job ended"}

	RunHook = Activity[job.HookCall, struct{}]{"tidemark.RunHook", "hook", "Run hook"}
)

// WasReset is the type of the error with which every activity refuses a job's workflow that was reset in Temporal.
const WasReset = "reset"

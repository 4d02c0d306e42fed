package workflows

import (
	"fmt"
	"reflect"

	"go.temporal.io/sdk/workflow"
)

// This file exists only to replay and finish the workflows that the first release started.

// release1Run says whether a run of a table's workflow was begun by the first release. Such a run must repeat
// that release's commands, so it continues as new as soon as it can.
type release1Run struct {
	is bool
	// upgraded says that the run has gone past the history that the first release wrote.
	upgraded bool
	turns    int
}

func release1RunOf(ctx workflow.Context) release1Run {
	return release1Run{is: workflow.GetVersion(ctx, "release-2", workflow.DefaultVersion, 1) == workflow.DefaultVersion}
}

// noticeUpgrade asks under a new id at each turn, because the SDK repeats its first answer for an id.
// Only the first turn that is not replayed records a marker.
func (r *release1Run) noticeUpgrade(ctx workflow.Context) {
	if r.turns++; r.is && !r.upgraded {
		r.upgraded = workflow.GetVersion(ctx, fmt.Sprintf("upgrade-%d", r.turns), workflow.DefaultVersion, 1) == 1
	}
}

// repeating says that the run must still repeat the first release's commands.
func (r *release1Run) repeating() bool { return r.is && !r.upgraded }

// release1RunID is the run id that the first release put in an alert's id: the original one before a reset,
// and the new one after it. The SDK keeps exactly that, but does not export it.
func release1RunID(ctx workflow.Context) string {
	//workflowcheck:ignore
	if id := reflect.ValueOf(workflow.GetInfo(ctx)).Elem().FieldByName("currentRunID"); id.Kind() == reflect.String {
		return id.String()
	}
	return originalRunID(ctx)
}

// isRelease1Tick says that the first release has handled this tick, and so sent no alert of a missing workflow.
func isRelease1Tick(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, "alert-of-missing-workflow", workflow.DefaultVersion, 1) == workflow.DefaultVersion
}

// resolvesQuietly is false while a run repeats a history that has no alerts which only resolve incidents.
func (t *table) resolvesQuietly(ctx workflow.Context) bool {
	return !t.release1.is && workflow.GetVersion(ctx, "quiet-resolves", workflow.DefaultVersion, 1) == 1
}

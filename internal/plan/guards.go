package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// VolumeHold stops a window that has more rows than max_rows, before they are read.
func VolumeHold(j job.Job, window job.Pass) *job.Hold {
	limit := j.Settings.Table.MaxRows
	if limit == 0 || window.Rows <= limit || j.Approval.Volume {
		return nil
	}
	since, watermark := "changed since "+window.From.Format(time.RFC3339), "TIME"
	if window.FromID != nil {
		since, watermark = fmt.Sprint("from id ", *window.FromID), "ID"
	}
	ways := []job.Way{way(j, "read them", "approve"), way(j, "or start from another "+strings.ToLower(watermark), "reseed", "--watermark", watermark), way(j, "or drop this job", "cancel")}
	if j.Settings.Table.FromXmin {
		ways = slices.Delete(ways, 1, 2)
	}
	return hold(job.TooManyRows, fmt.Sprintf("the rows %s are more than the %d that max_rows allows.", since, limit), ways...)
}

// DeletesHold stops a job that would delete too many of the replica's live rows, or all of them.
func DeletesHold(j job.Job, gone, live int64) *job.Hold {
	deletes := j.Settings.Table.Deletes
	limit := deletes.Limit(live)
	// The source goes on deleting while a person decides, so the usual allowance comes on top of an approval.
	if approved := j.Approval.Deletes; gone <= approved || gone-approved <= limit && (gone < live || deletes.AllowEmpty) {
		return nil
	}
	why := fmt.Sprintf("more than the %d that deletes.max allows", limit)
	keep := "keep them"
	if Refreshes(j.Settings.Table) {
		keep = "or drop this job; the next sync is held again, since a full refresh cannot keep them"
	}
	ways := []job.Way{way(j, "delete them", "approve"), way(j, keep, "cancel")}
	if gone >= live && !deletes.AllowEmpty {
		why = "which would empty it"
		ways = append(ways, job.Way{To: "or, if it is meant to empty, set", Command: "deletes: {allow_empty: true}"})
	}
	return &job.Hold{
		Reason: job.TooManyGone, Rows: gone, Ways: ways,
		Cause: fmt.Sprintf("%d of the replica's %d rows are gone from the source, %s. Nothing has been deleted.", gone, live, why),
	}
}

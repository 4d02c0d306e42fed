package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/othertool"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// result is what a command did to one table. Its JSON fields are a public contract.
type result struct {
	Table     string     `json:"table"`
	State     job.State  `json:"state"`
	Watermark *time.Time `json:"watermark"`
	// Group is set for a member. CutAt is nil while it holds rows from outside a cut.
	Group string     `json:"group,omitempty"`
	CutAt *time.Time `json:"cut_at,omitempty"`
	// WatermarkID is set if the cursor is a sequence, and Chosen with `cursor: auto`.
	WatermarkID *int64 `json:"watermark_id,omitempty"`
	Chosen      string `json:"chosen,omitempty"`
	// LoadedThrough is earlier than the watermark, or nil, while changes before that may be missing.
	LoadedThrough *time.Time `json:"loaded_through"`
	Outcome       job.Ending `json:"outcome"`

	RowsRead  int64 `json:"rows_read"`
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	Drift     int64 `json:"drift"`
	BadValues int64 `json:"bad_values"`

	Verified    job.Verification `json:"verified,omitzero"`
	PausedUntil time.Time        `json:"paused_until,omitzero"`
	Hold        *job.Hold        `json:"hold,omitempty"`
	Error       string           `json:"error,omitempty"`
	Warnings    []string         `json:"warnings,omitempty"`

	// DryRun says that the counts are what would be written.
	DryRun  bool               `json:"dry_run,omitempty"`
	Samples []reconcile.Sample `json:"samples,omitempty"`
	// Columns are those that a copy has of its own, in a dry run of an adoption.
	Columns othertool.Columns `json:"columns,omitempty"`
	// NextRows is about how many rows the sync after a reseed will read.
	NextRows *int64      `json:"next_sync_rows,omitempty"`
	Close    *job.Closed `json:"close,omitempty"`
	// Accepted counts the changes to a closed period that were accepted.
	Accepted *int64   `json:"accepted,omitempty"`
	Files    []string `json:"files,omitempty"`

	class fault.Class
}

func resultOf(table config.Table, o workflows.Outcome) result {
	s := o.Status
	r := result{
		Table: table.ID(), State: s.State, Watermark: s.Watermark, LoadedThrough: s.LoadedThrough, Outcome: o.Ending, Verified: s.Verified, PausedUntil: s.PausedUntil,
		Hold: s.Hold, Error: o.Error, Warnings: o.Warnings, Close: o.Closed, WatermarkID: s.WatermarkID, Chosen: s.Chosen, class: o.Class,
		Group: s.Group, CutAt: s.CutAt, Accepted: o.Accepted,
	}
	r.count(o.Counts)
	return r
}

func (r *result) count(c job.Counts) {
	r.RowsRead, r.Inserted, r.Updated, r.Deleted, r.Drift, r.BadValues = c.RowsRead, c.Inserted, c.Updated, c.Deleted, c.Drift, c.BadValues
}

func resultsOf(submissions []*submission) []result {
	results := make([]result, len(submissions))
	for i, e := range submissions {
		results[i] = resultOf(e.table, *e.outcome.Load())
	}
	return results
}

func (r result) code() exitCode {
	switch {
	case r.Outcome == job.Held:
		return exitHeld
	case r.Outcome != job.Succeeded:
		return codeOf(r.class)
	case r.DryRun && r.Inserted+r.Updated+r.Deleted > 0, r.Close != nil && !r.Close.Matched:
		return exitDifferent
	default:
		return exitDone
	}
}

// perform asks the same of each table, and reports the results.
func (a *app) perform(ctx context.Context, tables []config.Table, ask workflows.Ask, describe func(result) string) error {
	submissions := submissionsFor(tables, ask)
	if err := a.submit(ctx, submissions, nil); err != nil {
		return err
	}
	return a.report(resultsOf(submissions), describe)
}

// report prints the results, describing those that succeeded, and returns the exit code.
func (a *app) report(results []result, describe func(result) string) error {
	results = append(results, a.unlisted...)
	for _, l := range a.leftOut {
		results = append(results, result{Table: l.Table.ID(), State: job.New, Outcome: job.Failed, Error: l.Err.Error(), class: fault.ClassOf(l.Err)})
	}
	code := exitDone
	for _, r := range results {
		code = worse(code, r.code())
	}
	if a.many(len(results)) {
		summary, trouble := summariseLoads(results)
		if a.print(summary); !a.all {
			a.say(strings.Join(append(trouble, seeAll), "\n"))
			return code.orNil()
		}
	}
	if a.group != "" && !a.summarises && !a.json && len(results) > digest.Few && !slices.ContainsFunc(results, result.hasDetails) {
		done, trouble := summariseGroup(results, describe)
		for _, line := range done {
			a.print(line)
		}
		for _, line := range trouble {
			a.say(line)
		}
		return code.orNil()
	}
	for _, r := range results {
		for _, warning := range r.Warnings {
			a.say("warning: " + r.Table + ": " + warning)
		}
		switch {
		case r.Outcome != job.Succeeded:
			a.say(r.failure())
		case !a.json:
			a.print(r.Table + ": " + describe(r))
		}
	}
	if a.json {
		if err := printJSON(a, tablesJSON[result]{results}); err != nil {
			return err
		}
	}
	return code.orNil()
}

// hasDetails reports whether a result has evidence or samples, which no summary may hide.
func (r result) hasDetails() bool { return r.Close != nil || r.DryRun }

// failure says why a table did not succeed.
func (r result) failure() string {
	if r.Outcome == job.Failed {
		return r.Table + " failed: " + r.Error
	}
	return r.Error
}

func describeLoad(r result) string {
	text := fmt.Sprintf("%s read; %s", words.Rows(r.RowsRead), describeWrites(r))
	if r.LoadedThrough != nil {
		text += "; " + string(r.State) + " through " + words.Instant(*r.LoadedThrough)
	}
	return text
}

func describeWrites(r result) string {
	var parts []string
	for _, part := range []struct {
		n    int64
		what string
	}{{r.Inserted, "inserted"}, {r.Updated, "updated"}, {r.Deleted, "deleted"}, {r.BadValues, "values did not fit"}} {
		if part.n > 0 {
			parts = append(parts, words.Number(part.n)+" "+part.what)
		}
	}
	if parts == nil {
		return "nothing changed"
	}
	return strings.Join(parts, ", ")
}

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// A summary's causes and its lesser notes together leave room for the rest on a screen of 24 lines.
const (
	causeLines = 12
	minorLines = 4
	seeAll     = "--all lists every table"
)

// summarising gives a command --all, and a summary for more than a few tables.
func (a *app) summarising(c *cobra.Command) *cobra.Command {
	c.Flags().BoolVar(&a.all, "all", false, fmt.Sprintf("with more than %d tables, list also those that need no attention", digest.Few))
	c.PreRun = func(*cobra.Command, []string) { a.summarises = true }
	return c
}

// many reports whether the text for so many tables starts with a summary.
func (a *app) many(tables int) bool { return a.summarises && !a.json && tables > digest.Few }

// summariseLoads returns a sync's summary, and what went wrong.
func summariseLoads(results []result) (summary string, trouble []string) {
	var total result
	var outcomes []string
	var stopped, warnings []digest.Note
	for _, r := range results {
		outcomes = append(outcomes, string(r.Outcome))
		total.RowsRead += r.RowsRead
		total.Inserted += r.Inserted
		total.Updated += r.Updated
		total.Deleted += r.Deleted
		total.BadValues += r.BadValues
		if r.Outcome != job.Succeeded {
			stopped = append(stopped, digest.Note{Table: r.Table, Text: r.failure()})
		}
		if r.BadValues > 0 {
			warnings = append(warnings, digest.Note{Table: r.Table, Text: fmt.Sprintf("warning: %s: %s values did not fit", r.Table, words.Number(r.BadValues))})
		}
		for _, warning := range r.Warnings {
			warnings = append(warnings, digest.Note{Table: r.Table, Text: "warning: " + r.Table + ": " + warning})
		}
	}
	return digest.Tally(outcomes) + "; " + describeLoad(total), append(digest.Lines(stopped, causeLines), digest.Lines(warnings, minorLines)...)
}

// summariseStatus returns the summary, and the lines about what needs attention.
func summariseStatus(shown []tableStatus, problems []string) (summary string, trouble []string) {
	var tables, states, pickedUp []string
	var urgent, others []digest.Note
	var oldest tableStatus
	for _, s := range shown {
		tables, states = append(tables, s.Table), append(states, cmp.Or(string(s.State), "unknown"))
		if time.Since(s.PickedUpAt) < 7*24*time.Hour {
			pickedUp = append(pickedUp, s.Table)
		}
		if s.LoadedThrough != nil && (oldest.LoadedThrough == nil || s.LoadedThrough.Before(*oldest.LoadedThrough)) {
			oldest = s
		}
		switch note := (digest.Note{Table: s.Table, Text: attentionText(s)}); {
		case s.Hold != nil || len(workflowProblems(s.Status)) > 0 || slices.Contains(s.Attention, job.AttentionFailing):
			urgent = append(urgent, note)
		case len(s.Attention) > 0 || s.Stale:
			others = append(others, note)
		}
	}
	summary = fmt.Sprintf("%s; needing attention: %s", digest.Tally(states), words.Number(int64(len(urgent)+len(others))))
	if through := *cmp.Or(oldest.LoadedThrough, &time.Time{}); !through.IsZero() {
		summary += fmt.Sprintf("\nof the loaded tables, %s is furthest behind: loaded through %s", oldest.Table, ago(through))
	}
	if pickedUp != nil {
		summary += "\npicked up by a pattern in the last week: " + digest.Names(pickedUp)
	}
	notes := digest.About(tables, problems)
	for i := range notes {
		notes[i].Text = "problem: " + notes[i].Text
	}
	return summary, append(digest.Lines(append(urgent, others...), causeLines), digest.Lines(notes, minorLines)...)
}

func attentionText(s tableStatus) string {
	text := statusHeading(s)
	if s.Stale && !slices.Contains(s.Attention, job.AttentionStale) {
		text += "\n  it is stale: no sync has succeeded"
	}
	if s.Hold == nil && s.Error == "" && s.LastRun != nil && s.LastRun.Error != "" {
		text += "\n  " + s.LastRun.Error
	}
	if cause, _, _ := strings.Cut(s.HookError, "\n"); cause != "" {
		text += "\n  " + cause
	}
	return text
}

// summary is what check prints first for many tables, and the lines about what needs attention.
func (l *checklist) summary(tables int) (summary string, trouble []string) {
	states := slices.Repeat([]string{"not checked"}, tables)
	var ids []string
	var stopped, warnings []digest.Note
	var rows int64
	for _, c := range l.Checks {
		if !c.OK {
			trouble = append(trouble, marked("FAIL", c.Name+": "+c.Detail))
		}
	}
	for i, t := range l.Tables {
		ids = append(ids, t.Table)
		switch {
		case t.Error != "":
			states[i], stopped = "failed", append(stopped, digest.Note{Table: t.Table, Text: marked("FAIL", t.Table+": "+t.Error)})
		case t.Hold != nil:
			states[i], stopped = "held", append(stopped, digest.Note{Table: t.Table, Text: marked("HELD", t.Hold.Describe(t.Table))})
		default:
			states[i], rows = "ok", rows+t.NextRows
		}
		for _, warning := range t.Warnings {
			warnings = append(warnings, digest.Note{Table: t.Table, Text: marked("warn", t.Table+": "+warning)})
		}
	}
	general := digest.About(ids, l.Warnings)
	for i := range general {
		general[i].Text = marked("warn", general[i].Text)
	}
	trouble = append(trouble, digest.Lines(stopped, causeLines)...)
	trouble = append(trouble, digest.Lines(append(general, warnings...), max(minorLines, causeLines+minorLines-len(trouble)))...)
	if slices.ContainsFunc(l.Tables, func(t checkedTable) bool { return t.SQL != "" || len(t.Script) > 0 }) {
		trouble = append(trouble, "there is SQL for the DBA to run, which --all prints")
	}
	summary = digest.Tally(states)
	if slices.Contains(states, "ok") {
		summary += "; the next sync reads about " + words.Rows(rows)
	}
	return summary, trouble
}

// printSummary follows a summary with the trouble or, under --all, with the whole text.
func (a *app) printSummary(summary string, trouble, whole []string) {
	if !a.all {
		whole = append(trouble, seeAll)
	}
	a.print(summary + "\n\n" + strings.Join(whole, "\n"))
}

// sayNotes says each note, or each cause if there are many tables.
func (a *app) sayNotes(notes []digest.Note, tables int) {
	if tables > digest.Few && len(notes) > 0 {
		a.say(strings.Join(digest.Lines(notes, causeLines), "\n"))
		return
	}
	for _, note := range notes {
		a.say(note.Text)
	}
}

// summariseGroup is what a command that loads nothing says of a large group, where most tables share one text.
func summariseGroup(results []result, describe func(result) string) (done, trouble []string) {
	var succeeded, stopped []digest.Note
	for _, r := range results {
		if r.Outcome == job.Succeeded {
			succeeded = append(succeeded, digest.Note{Table: r.Table, Text: r.Table + ": " + describe(r)})
		} else {
			stopped = append(stopped, digest.Note{Table: r.Table, Text: r.failure()})
		}
		for _, warning := range r.Warnings {
			stopped = append(stopped, digest.Note{Table: r.Table, Text: "warning: " + r.Table + ": " + warning})
		}
	}
	return digest.Lines(succeeded, causeLines), digest.Lines(stopped, causeLines)
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// tableStatus is one table in the output of status.
type tableStatus struct {
	job.Status
	LagSeconds *float64 `json:"lag_seconds"`
	Stale      bool     `json:"stale"`
	// Error says why the table is left out of the pipeline.
	Error string `json:"error,omitempty"`
}

func statusCommand(a *app) *cobra.Command {
	var check bool
	c := a.reporting(&cobra.Command{Use: "status [TABLE...]", Short: "Show how far each table is loaded and verified"},
		func(ctx context.Context, names []string) error {
			tables, err := a.tables(ctx, names)
			if err != nil {
				return err
			}
			statuses, err := a.statuses(ctx, tables)
			if err != nil {
				return err
			}
			shown := make([]tableStatus, len(tables))
			for i, table := range tables {
				shown[i] = assess(table, statuses[i])
			}
			for _, s := range a.unlistedStatuses {
				shown = append(shown, assess(config.Table{}, s))
			}
			problems := []string{}
			if check {
				if problems, err = a.problems(ctx, tables, shown); err != nil {
					return err
				}
			}
			if len(names) == 0 && a.group == "" {
				lost, err := a.lostStatuses(ctx)
				if err != nil {
					return err
				}
				for _, s := range lost {
					if shown = append(shown, s); check {
						problems = append(problems, s.Error)
					}
				}
			}
			for _, l := range a.leftOut {
				shown = append(shown, tableStatus{Status: leftOutStatus(l), Error: l.Err.Error()})
			}
			return a.printStatus(shown, problems)
		})
	c.Flags().BoolVar(&check, "check", false,
		"exit 3 if a table is held, stale or stuck, a closed period has changed, a workflow has ended, a schedule is missing, or no worker runs")
	return a.summarising(c)
}

func leftOutStatus(l config.LeftOut) job.Status {
	return job.Status{Table: l.Table.ID(), State: job.New, Attention: []job.Attention{job.AttentionFailing}}
}

func assess(table config.Table, status job.Status) tableStatus {
	s := tableStatus{Status: status, Stale: table.MaxStaleness > 0 && time.Since(status.FreshAt) > table.MaxStaleness}
	// A memo is only as new as the last worker that ran, and a table may have none.
	s.Flag(job.AttentionStale, s.Stale && !s.FreshAt.IsZero())
	s.Flag(job.AttentionHeld, s.Hold != nil)
	if status.Watermark != nil {
		s.LagSeconds = new(time.Since(*status.Watermark).Round(time.Millisecond).Seconds())
	}
	return s
}

func (a *app) printStatus(shown []tableStatus, problems []string) error {
	code := exitDone
	if len(problems) > 0 {
		code = exitHeld
	}
	if a.json {
		return cmp.Or(printJSON(a, struct {
			Tables   []tableStatus `json:"tables"`
			Problems []string      `json:"problems"`
		}{shown, problems}), code.orNil())
	}
	blocks := make([]string, len(shown))
	for i, s := range shown {
		blocks[i] = describeStatus(s)
	}
	for _, problem := range problems {
		blocks = append(blocks, "problem: "+problem)
	}
	if whole := strings.Join(blocks, "\n\n"); a.many(len(shown)) {
		summary, trouble := summariseStatus(shown, problems)
		a.printSummary(summary, trouble, []string{whole})
	} else {
		a.print(whole)
	}
	return code.orNil()
}

func statusHeading(s tableStatus) string {
	text := cmp.Or(s.Error, s.Headline())
	if s.Hold != nil && len(s.Attention) == 1 {
		text = s.Hold.Describe(s.Table)
	} else if s.Hold != nil {
		text += "\n" + s.Hold.Describe(s.Table)
	}
	return text
}

func describeStatus(s tableStatus) string {
	text := statusHeading(s)
	line := func(applies bool, name, value string) {
		if applies {
			text += fmt.Sprintf("\n  %-26s %s", name, strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", 27)))
		}
	}
	line(s.Group != "" && s.CutAt == nil, "group", s.Group+"; not as of any cut")
	if s.CutAt != nil {
		line(true, "group", s.Group+"; as of the cut at "+ago(*s.CutAt))
	}
	line(!s.PickedUpAt.IsZero(), "picked up by a pattern", ago(s.PickedUpAt))
	line(len(s.Failing) > 0, "failing", strings.Join(s.Failing, ", "))
	line(s.HookError != "", "failing hook", s.HookError)
	line(len(s.Mismatched) > 0, "closes that did not match", strings.Join(s.Mismatched, ", "))
	line(len(s.Changed) > 0, "closed periods changed", s.DescribeChanged())
	if v, through := s.Verified, *cmp.Or(s.LoadedThrough, &time.Time{}); s.Watermark != nil {
		line(true, "changes loaded through", ago(through))
		line(!through.Equal(*s.Watermark), "watermark", words.Instant(*s.Watermark)+"; changes before it may be missing until a comparison has run")
		line(s.SourceBehind >= 1, "standby behind by", words.Duration(time.Duration(s.SourceBehind*float64(time.Second))))
		line(s.PinnedBy != "", "watermark pinned by", s.PinnedBy)
		line(true, "deletes verified", ago(v.Deletes))
		line(true, "bypassing writes verified", ago(v.Writes))
		line(true, "warehouse edits verified", ago(v.Values))
		line(v.Level != "", "last reconciliation", fmt.Sprintf("%s, drift of %s", v.Level, words.Rows(v.Drift)))
		line(v.Unverified != "", "not verified", v.Unverified)
	}
	if s.WatermarkID != nil {
		line(true, "loaded through id", fmt.Sprint(*s.WatermarkID))
	}
	line(s.Chosen != "", "chosen by cursor: auto", s.Chosen)
	line(s.Rows > 0, "replica", words.Rows(s.Rows))
	line(!s.Since.IsZero(), "leaves out rows before", words.Instant(s.Since))
	line(!s.PausedUntil.IsZero(), "paused until", words.Instant(s.PausedUntil))
	line(s.Stale, "stale; last success", ago(s.FreshAt))
	line(s.RetainedWAL > 0, "WAL kept by its slot", fmt.Sprintf("%.1f MiB", float64(s.RetainedWAL)/(1<<20)))
	if run := s.LastRun; run != nil {
		line(true, "last run", fmt.Sprintf("%s %s at %s; %s read, %s written",
			run.Name, run.Ending, words.Instant(run.EndedAt), words.Rows(run.Counts.RowsRead), words.Number(run.Counts.Written())))
		line(run.Error != "" && s.Error == "", "", run.Error)
	}
	if s.Running != nil {
		line(true, "under way", s.Running.DescribeAt(time.Now()))
	}
	line(s.Queued > 0, "waiting jobs", fmt.Sprint(s.Queued))
	line(len(s.Unsigned) > 0, "awaiting a signature", strings.Join(s.Unsigned, ", "))
	line(s.Refused != "", "refused", s.Refused)
	line(!s.RefusedAt.IsZero(), "refused at", ago(s.RefusedAt))
	return text
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s (%s ago)", words.Instant(t), words.Duration(time.Since(t)))
}

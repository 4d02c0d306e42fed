package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// signalGuide is made once, since a card is made at every change.
var signalGuide = SignalGuide()

// card is the status in Markdown, for the Temporal UI.
func card(s job.Status, members groupSummary, now time.Time) string {
	text := "### " + markdownName(s.Table) + strings.TrimPrefix(s.Headline(), s.Table) + "\n\n"
	cancelled := slices.Contains(s.Attention, job.AttentionCancelled)
	if cancelled {
		text += fmt.Sprintf("**To carry on:** %s\n\n", markdown(RestartAdvice(s.Table)))
	}
	if s.Refused != "" {
		text += fmt.Sprintf("**%s:** %s\n\n", strings.TrimSuffix("Refused at "+when(s.RefusedAt), " at "), markdown(s.Refused))
	}
	if s.Hold != nil {
		text += fmt.Sprintf("**Held:** %s\n\n", markdown(s.Hold.Cause))
		for _, way := range s.Hold.Ways {
			text += fmt.Sprintf("- %s: %s%s\n", markdown(way.To), codeSpan(way.Command), asSignal(way.Command))
		}
		text += "\n"
	}
	text += members.card(s, now)
	line := func(name, value string) {
		if value != "" {
			text += fmt.Sprintf("**%s:** %s  \n", name, markdown(value))
		}
	}
	line("Failing", strings.Join(s.Failing, ", "))
	line("Failing hook", s.HookError)
	line("Closes that did not match", strings.Join(s.Mismatched, ", "))
	line("Closed periods that have changed", s.DescribeChanged())
	if s.LoadedThrough != nil {
		line("Changes loaded through", when(*s.LoadedThrough))
	}
	if s.WatermarkID != nil {
		line("Loaded through id", fmt.Sprint(*s.WatermarkID))
	}
	line("Chosen by cursor: auto", s.Chosen)
	line("Watermark pinned by", s.PinnedBy)
	line("Paused until", when(s.PausedUntil))
	line("Deletes verified through", when(s.Verified.Deletes))
	line("Bypassing writes verified through", when(s.Verified.Writes))
	line("Not verified", s.Verified.Unverified)
	line("Awaiting a signature", strings.Join(s.Unsigned, ", "))
	if p := s.Running; p != nil {
		line("Running", p.DescribeAt(now))
	}
	if run := s.LastRun; run != nil {
		line("Last run", strings.TrimSpace(fmt.Sprintf("%s %s at %s; %d rows read, %d written. %s",
			run.Name, run.Ending, when(run.EndedAt), run.Counts.RowsRead, run.Counts.Written(), run.Error)))
	}
	// The guide is here because a workflow loses its static details when it continues as new.
	if !cancelled {
		text += "\n### Signals\n\n" + signalGuide
	}
	return text
}

// asSignal says how to do from the UI what a command does, if a signal can.
func asSignal(command string) string {
	switch {
	case strings.HasPrefix(command, "tidemark approve"), strings.HasPrefix(command, "tidemark cancel"):
		return ", or send the signal `" + strings.Fields(command)[1] + "`"
	case strings.HasPrefix(command, "tidemark reseed") && strings.Contains(command, " --from-target"):
		flags := strings.Fields(command[strings.LastIndex(command, " --from-target"):])
		fields := strings.NewReplacer("--", `"`, "-", "_", " ", `": true, `).Replace(strings.Join(flags, " "))
		return ", or send the signal `reseed` with `{" + fields + "\": true}`"
	default:
		return ""
	}
}

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

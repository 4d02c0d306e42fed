package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
)

// groupSummary is what a group's own status and card say of its members.
type groupSummary struct {
	rows int64
	// through is that of the member that is furthest behind, or nil if one has none.
	through *time.Time
	// members have their own statuses, and trouble describes those that need attention.
	members []job.Status
	trouble []string
}

const cardLines = 20

// status leaves out what the member has from its group, which job.Status.In adds.
func (m *Member) status(busy bool) job.Status {
	s := m.Status
	s.Flag(job.AttentionHeld, s.Hold != nil)
	s.Flag(job.AttentionFailing, len(s.Failing) > 0)
	s.HookError = m.Hooks.Error
	s.Flag(job.AttentionHook, s.HookError != "")
	s.Flag(job.AttentionStale, m.Alerted == "stale")
	s.Flag(job.AttentionPeriodChanged, len(s.Changed) > 0)
	s.Flag(job.AttentionPaused, m.Paused)
	s.Flag(job.AttentionBackfillStopped, s.State == job.Backfilling && m.JobStopped && !busy)
	if s.Hold != nil {
		s.State = job.OnHold
	} else if m.Paused {
		s.State = job.Paused
	}
	return s
}

// publishMembers has a memo field of its own, so that it is written only when a member has changed.
func (t *table) publishMembers(ctx workflow.Context) {
	if !t.isGroup() || t.membersShown {
		return
	}
	t.membersShown, t.summary, t.published = true, groupSummary{}, ""
	statuses, busy := packed.List[job.Status]{}, t.busyMembers(writesRows)
	var notes []digest.Note
	for i, m := range t.Members {
		s := m.status(busy[m.id()])
		if table, _ := t.settingsOf(m); table.FromLog {
			s.RetainedWAL = t.RetainedWAL
		}
		statuses, t.summary.rows = append(statuses, s), t.summary.rows+s.Rows
		if through := t.summary.through; i == 0 || through != nil && (s.LoadedThrough == nil || s.LoadedThrough.Before(*through)) {
			t.summary.through = s.LoadedThrough
		}
		switch {
		case s.Hold != nil:
			notes = append(notes, digest.Note{Table: s.Table, Text: s.Hold.Describe(s.Table)})
		case m.Failure != nil:
			notes = append(notes, digest.Note{Table: s.Table, Text: s.Headline() + "\n  " + m.Failure.Message})
		case len(s.Attention) > 0:
			notes = append(notes, digest.Note{Table: s.Table, Text: s.Headline()})
		}
	}
	//workflowcheck:ignore
	t.summary.members, t.summary.trouble = statuses, digest.Lines(notes, cardLines)
	_ = workflow.UpsertMemo(ctx, map[string]any{MembersMemo: statuses}) // The SDK's signature; the value always encodes.
}

// addMembers makes a group's status claim no more than its members' do.
func (t *table) addMembers(s *job.Status) {
	s.Group, s.Rows, s.LoadedThrough = t.Settings.Group.Name, t.summary.rows, t.summary.through
	s.Flag(job.AttentionMembers, len(t.summary.trouble) > 0)
	for _, r := range t.memberJobs {
		p := r.progress
		p.Table = r.Job.Settings.Table.ID()
		s.MemberJobs = append(s.MemberJobs, p)
	}
	s.Queued += len(t.MemberQueue)
}

// card is the part of a group's card that is about its members, in Markdown.
func (g groupSummary) card(s job.Status, now time.Time) (text string) {
	var states []string
	var needy int
	for _, m := range g.members {
		m = m.In(s)
		if states = append(states, string(m.State)); len(m.Attention) > 0 {
			needy++
		}
	}
	if states != nil {
		//workflowcheck:ignore
		text = "**" + markdown(fmt.Sprintf("%s; needing attention: %d", digest.Tally(states), needy)) + "**\n\n"
	}
	// The UI runs a nested list together, and would typeset a command after two spaces word by word.
	for _, line := range g.trouble {
		switch before, command, found := strings.Cut(strings.TrimSpace(line), ":  "); {
		case !strings.HasPrefix(line, " "):
			text = strings.TrimRight(text, "\n") + "\n\n" + markdown(line) + "\n\n"
		case found:
			text += "- " + markdown(before) + ": " + codeSpan(command) + "\n"
		default:
			text += "- " + markdown(before) + "\n"
		}
	}
	for _, p := range s.MemberJobs {
		text += "- " + markdownName(p.Table) + ": " + markdown(p.DescribeAt(now)) + "\n"
	}
	return strings.TrimRight(text, "\n") + strings.Repeat("\n", min(2, len(text)))
}

package job

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// State is a table's state.
type State string

// The states.
const (
	New         State = "new"
	Backfilling State = "backfilling"
	Live        State = "live"
	Paused      State = "paused"
	OnHold      State = "held"
)

// Status is a table's standing, as its workflow publishes it in the memo.
type Status struct {
	Table string `json:"table"`
	State State  `json:"state"`
	// Group is the one that the table is in. CutAt is the last cut that had it, or nil if it holds rows from outside one.
	Group string     `json:"group,omitempty"`
	CutAt *time.Time `json:"cut_at,omitempty"`
	// PickedUpAt is when a pattern first matched the table, if that was after the pipeline had begun.
	PickedUpAt time.Time `json:"picked_up_at,omitzero"`
	// Attention lists why the table needs a person's attention, the most urgent first.
	Attention []Attention `json:"attention,omitempty"`
	// Failing names the jobs whose last run failed.
	Failing []string `json:"failing,omitempty"`
	// HookError says why a hook of the table, or else of its group, failed the last time.
	HookError string `json:"hook_error,omitempty"`
	// Mismatched names the periods whose last close did not match.
	Mismatched []string `json:"mismatched_closes,omitempty"`
	// Changed are the closed periods whose changes await a decision.
	Changed []ChangedPeriod `json:"changed_periods,omitempty"`
	// Watermark is nil until the first backfill has finished.
	Watermark *time.Time `json:"watermark"`
	// WatermarkID is the id after which the next sync starts, if the cursor is a sequence.
	WatermarkID *int64 `json:"watermark_id,omitempty"`
	// Chosen is what `cursor: auto` stands for.
	Chosen string `json:"chosen,omitempty"`
	// LoadedThrough is earlier than the watermark, or nil, while changes before that may be missing.
	LoadedThrough *time.Time `json:"loaded_through"`
	// SourceBehind is how many seconds a standby was behind its primary at the last sync.
	SourceBehind float64   `json:"source_behind_seconds,omitempty"`
	PinnedBy     string    `json:"pinned_by,omitempty"`
	Rows         int64     `json:"rows"`
	Since        time.Time `json:"since,omitzero"`
	Written      Written   `json:"written,omitzero"`
	// Verified says up to when drift has been ruled out, and how much the last look found.
	Verified    Verification `json:"verified"`
	Hold        *Hold        `json:"hold,omitempty"`
	PausedUntil time.Time    `json:"paused_until,omitzero"`
	// FreshAt is when a sync last succeeded, or else when the workflow began.
	FreshAt time.Time `json:"fresh_at,omitzero"`
	LastRun *LastRun  `json:"last_run,omitempty"`
	Running *Progress `json:"running,omitempty"`
	// MemberJobs are those that a group runs beside its cuts.
	MemberJobs []Progress `json:"member_jobs,omitempty"`
	Queued     int        `json:"queued,omitempty"`
	// Refused explains the last signal that was refused, until one is accepted.
	Refused   string    `json:"refused,omitempty"`
	RefusedAt time.Time `json:"refused_at,omitzero"`
	// Unsigned names the periods whose close matched and awaits a signature.
	Unsigned    []string `json:"awaiting_signature,omitempty"`
	RetainedWAL int64    `json:"retained_wal_bytes,omitempty"`
}

// LastRun sums up the job that ended last.
type LastRun struct {
	Name    string    `json:"name"`
	Ending  Ending    `json:"outcome"`
	EndedAt time.Time `json:"ended_at"`
	Counts  Counts    `json:"counts"`
	Error   string    `json:"error,omitempty"`
}

// In completes a member's status with what it has from its group.
func (s Status) In(group Status) Status {
	stopped := s.State == Paused || slices.Contains(s.Failing, string(Sync))
	for _, reason := range group.Attention {
		// The member that the group waits for is not held for its own sake.
		if reason != AttentionMembers && (reason != AttentionHeld || !stopped || group.Hold.Reason != MemberStopped) {
			s.Flag(reason, true)
		}
	}
	switch {
	case s.Hold == nil && slices.Contains(s.Attention, AttentionHeld):
		s.State, s.Hold = OnHold, group.Hold
	case s.State != OnHold && s.State != Paused && group.State == Paused:
		s.State, s.PausedUntil = Paused, group.PausedUntil
	}
	if len(group.Failing) > 0 {
		s.Failing, s.LastRun = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Failing, group.Failing)))), group.LastRun
	}
	s.Unsigned, s.Mismatched, s.HookError = group.Unsigned, group.Mismatched, cmp.Or(s.HookError, group.HookError)
	s.Group, s.Running, s.Refused, s.RefusedAt = group.Group, group.Running, group.Refused, group.RefusedAt
	if at := slices.IndexFunc(group.MemberJobs, func(p Progress) bool { return p.Table == s.Table }); at >= 0 {
		s.Running = &group.MemberJobs[at]
	}
	return s
}

// DescribeChanged lists the closed periods that have changed.
func (s Status) DescribeChanged() string {
	var parts []string
	for _, p := range s.Changed {
		if p.Lapsed {
			parts = append(parts, p.Period+" (not all loads were watched)")
		} else {
			parts = append(parts, p.Period+" ("+words.Plural(p.Rows, "change")+")")
		}
	}
	return strings.Join(parts, ", ")
}

// TakeStanding fills in what a table's latest receipt and its watermark say.
func (s *Status) TakeStanding(standing *Standing, mark Mark, table config.Table) {
	if standing == nil {
		return
	}
	s.State, s.Rows, s.Since, s.Verified, s.Written = Backfilling, standing.Rows, standing.Since, standing.Verified, standing.Written
	if s.Changed = standing.Changed; standing.Choice != nil {
		s.Chosen = Method(standing.Choice.Apply(table))
	}
	if !standing.Complete {
		return
	}
	if s.State = Live; mark.At.IsZero() {
		return
	}
	s.Watermark, s.PinnedBy, s.SourceBehind = &mark.At, mark.LongPinnedBy(), mark.Behind.Seconds()
	if through := mark.LoadedThrough(standing.ClaimLimit); !through.IsZero() {
		s.LoadedThrough = &through
	}
	// The log and xmin resume from their own position, so their watermark is nothing but the claim.
	if table := standing.Choice.Apply(table); table.FromLog || table.FromXmin {
		s.Watermark = s.LoadedThrough
	}
	if mark.Sequence != nil && mark.Sequence.ID != NoID {
		s.WatermarkID = new(mark.Sequence.ID)
	}
}

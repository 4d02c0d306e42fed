package job

import (
	"slices"
	"strings"
)

// Attention is a reason why a table needs a person's attention.
type Attention string

// The reasons, the most urgent first. Users filter by these values, so they never change.
const (
	AttentionCancelled       Attention = "cancelled"
	AttentionTerminated      Attention = "terminated"
	AttentionStuck           Attention = "stuck"
	AttentionHeld            Attention = "held"
	AttentionFailing         Attention = "failing"
	AttentionHook            Attention = "hook_failing"
	AttentionMembers         Attention = "members"
	AttentionStale           Attention = "stale"
	AttentionLate            Attention = "late"
	AttentionAtRisk          Attention = "deadline_at_risk"
	AttentionMismatch        Attention = "close_mismatch"
	AttentionPeriodChanged   Attention = "closed_period_changed"
	AttentionRetainedWAL     Attention = "retained_wal"
	AttentionPinned          Attention = "pinned_watermark"
	AttentionPaused          Attention = "paused"
	AttentionBackfillStopped Attention = "backfill_stopped"
	AttentionReseeded        Attention = "reseeded"
	AttentionReset           Attention = "reset"
)

var attentionWords = []struct {
	reason Attention
	words  string
}{
	{AttentionCancelled, "is not replicated, because its workflow was cancelled"},
	{AttentionTerminated, "is not replicated, because its workflow was terminated"},
	{AttentionStuck, "is stuck, because a workflow task keeps failing"},
	{AttentionHeld, "is held"},
	{AttentionFailing, "is failing"},
	{AttentionHook, "has a hook that is failing"},
	{AttentionMembers, "has tables that need attention"},
	{AttentionStale, "is stale"},
	{AttentionLate, "is late"},
	{AttentionAtRisk, "may miss its deadline"},
	{AttentionMismatch, "has a close that did not match"},
	{AttentionPeriodChanged, "has a closed period that has changed"},
	{AttentionRetainedWAL, "keeps too much WAL on the source"},
	{AttentionPinned, "has a pinned watermark"},
	{AttentionPaused, "is paused"},
	{AttentionBackfillStopped, "has an unfinished backfill that is not running"},
	{AttentionReseeded, "was reseeded, and waits for its next sync"},
	{AttentionReset, "was reset, and waits for its next sync"},
}

// Flag adds a reason to s.Attention, or removes it, and keeps the most urgent first.
func (s *Status) Flag(reason Attention, applies bool) {
	var reasons []Attention
	for _, known := range attentionWords {
		if known.reason == reason && applies || known.reason != reason && slices.Contains(s.Attention, known.reason) {
			reasons = append(reasons, known.reason)
		}
	}
	s.Attention = reasons
}

// Headline is the first line about a table: every reason for attention, or else its state.
func (s Status) Headline() string {
	var parts []string
	for _, known := range attentionWords {
		if slices.Contains(s.Attention, known.reason) {
			parts = append(parts, known.words)
		}
	}
	if parts == nil {
		return s.Table + " is " + string(s.State)
	}
	return s.Table + " " + strings.Join(parts, "; it ")
}

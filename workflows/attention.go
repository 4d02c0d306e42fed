package workflows

import (
	"slices"

	"github.com/tidemark-dev/tidemark/job"
)

// addAttention says why the table needs a person's attention.
func (t *table) addAttention(s *job.Status) {
	raised := func(kind job.AlertKind) bool {
		return slices.ContainsFunc(t.Raised, func(r Raised) bool { return r.Kind == kind })
	}
	working := t.running != nil && readsRows(t.running.Ticket) || !t.Paused && slices.ContainsFunc(t.Queue, readsRows)
	s.Failing, s.Mismatched, s.HookError = t.failing(), slices.Clone(t.Mismatched), t.Hooks.Error

	s.Flag(job.AttentionCancelled, t.cancelled)
	s.Flag(job.AttentionHeld, t.Hold != nil)
	s.Flag(job.AttentionFailing, len(s.Failing) > 0)
	s.Flag(job.AttentionHook, s.HookError != "")
	s.Flag(job.AttentionStale, raised(job.AlertStale))
	s.Flag(job.AttentionLate, raised(job.AlertMissed))
	s.Flag(job.AttentionAtRisk, raised(job.AlertAtRisk) && !raised(job.AlertMissed))
	s.Flag(job.AttentionMismatch, len(s.Mismatched) > 0)
	s.Flag(job.AttentionPeriodChanged, len(s.Changed) > 0)
	s.Flag(job.AttentionRetainedWAL, raised(job.AlertRetainedWAL))
	s.Flag(job.AttentionPinned, raised(job.AlertPinned))
	s.Flag(job.AttentionPaused, t.Paused)
	s.Flag(job.AttentionBackfillStopped, t.Standing != nil && !t.Standing.Complete && !working)
	s.Flag(job.AttentionReseeded, t.Reseeded && !working)
	s.Flag(job.AttentionReset, t.WasReset && !working)
}

// failing names the jobs whose last run failed. Nobody may ever repeat a reload, an adoption or a rerun, so
// those count only until another job has ended.
func (t *table) failing() (names []string) {
	for _, r := range t.Raised {
		failure := r.Kind == job.AlertFailure || r.Kind == job.AlertRollback || r.Kind == job.AlertGate
		oneOff := r.About == string(job.Reload) || r.About == string(job.Adopt) || r.About == "rerun"
		if failure && (!oneOff || t.LastRun != nil && t.LastRun.Name == r.About) && !slices.Contains(names, r.About) {
			names = append(names, r.About)
		}
	}
	return names
}

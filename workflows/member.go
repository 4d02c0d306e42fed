package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// Member is one table of a group, in the state of the group's workflow.
type Member struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Status has all that jobs have reported.
	Status job.Status `json:"status"`
	Paused bool       `json:"paused,omitempty"`
	// Failure is the latest of the jobs in Status.Failing.
	Failure *Failure `json:"failure,omitempty"`
	// Stopped is the request that a guard holds. An approval runs it again.
	Stopped  *job.Request `json:"stopped,omitempty"`
	Approval job.Approval `json:"approval,omitzero"`
	KeepRows int64        `json:"keep_rows,omitempty"`
	KeptBy   job.Actor    `json:"kept_by,omitzero"`
	Force    bool         `json:"force,omitempty"`

	// ListedFor is the request that led to Listed.
	Listed     *job.Comparison `json:"listed,omitempty"`
	ListedFor  job.Request     `json:"listed_for,omitzero"`
	HandedOver *job.Position   `json:"handed_over,omitempty"`
	// Rejoins says that a job of its own has ended since the last cut began, and JobStopped that it did not succeed.
	Rejoins    bool `json:"rejoins,omitempty"`
	JobStopped bool `json:"job_stopped,omitempty"`
	// Comparison is how far that job's had come.
	Comparison *job.Comparison `json:"comparison,omitempty"`

	// Alerted is the trouble that an alert has told of. BadValues says that one has told of values that did not fit.
	Alerted   string `json:"alerted,omitempty"`
	BadValues bool   `json:"bad_values,omitempty"`
	// Incident is that of the alert of its trouble. Members with the same cause share one.
	Incident string `json:"incident,omitempty"`
	// Unannounced says that a pattern has gained it, and that no alert has told of that.
	Unannounced bool `json:"unannounced,omitempty"`
	// Watched is State's.
	Watched []job.ChangedPeriod `json:"watched,omitempty"`
	Hooks   HookState           `json:"hooks,omitzero"`
}

func (m *Member) id() string { return m.Schema + "." + m.Name }

func (m *Member) orders() job.Member {
	return job.Member{
		Table: m.id(), Paused: m.Paused, Stopped: m.Stopped != nil, Troubled: m.Status.Hold != nil || slices.Contains(m.Status.Failing, string(job.Sync)),
		Approval: m.Approval, KeepRows: m.KeepRows, KeptBy: m.KeptBy, Force: m.Force, Listed: m.Listed, HandedOver: m.HandedOver,
	}
}

// takeStatus keeps what only the workflow knows.
func (m *Member) takeStatus(s job.Status) {
	was := m.Status
	s.Hold, s.Failing, s.LastRun, s.FreshAt, s.PausedUntil = was.Hold, was.Failing, was.LastRun, was.FreshAt, was.PausedUntil
	s.PickedUpAt = was.PickedUpAt
	m.Status = s
}

// endJob records how a job that reads rows ended for the member.
func (m *Member) endJob(request job.Request, r job.MemberReport, now time.Time) {
	s, name := &m.Status, request.Name()
	// Nobody may ever repeat a reload, an adoption or a rerun, so those count only until another job has ended.
	s.Failing = slices.DeleteFunc(s.Failing, func(failed string) bool {
		return failed == name || failed == string(job.Reload) || failed == string(job.Adopt) || failed == "rerun" || failed == string(job.Sync) && r.Ending != job.Failed
	})
	s.LastRun = &job.LastRun{Name: name, Ending: r.Ending, EndedAt: now, Counts: r.Counts, Error: r.Error}
	if s.Hold, m.Stopped = r.Hold, nil; r.Hold != nil && r.Hold.NeedsApproval() {
		m.Stopped = &request
	}
	if r.Ending == job.Failed {
		s.Failing, m.Failure = append(s.Failing, name), &Failure{Message: r.Error, Class: r.Class}
	}
	if len(s.Failing) == 0 {
		m.Failure = nil
	}
}

// takeHandovers keeps what tables' own workflows have handed over, until a cut has used it.
func (t *table) takeHandovers(ctx workflow.Context, handed []job.Member) {
	for _, h := range handed {
		//workflowcheck:ignore
		if table, ok := t.membership.ByID(h.Table); ok {
			m := t.member(ctx, table.Schema, table.Name)
			if m.HandedOver = h.HandedOver; h.Paused {
				m.Paused, m.Status.PausedUntil = true, h.PausedUntil
			}
		}
	}
}

// takeReports takes in what one of the group's jobs found out about the members. told is what it was told of them.
func (t *table) takeReports(ctx workflow.Context, ticket *Ticket, told []job.Member, result Result) {
	used, reported := map[string]job.Member{}, map[string]bool{}
	for _, orders := range told {
		used[orders.Table] = orders
	}
	t.noteNewMembers(ctx, result.Members)
	t.followRename(ctx, ticket.Job.Request, result.Members)
	for i, r := range result.Members {
		m := t.member(ctx, r.Schema, r.Name)
		if reported[m.id()] = true; r.Status != nil {
			m.takeStatus(*r.Status)
		}
		if ticket.kind().ReadsRows() {
			t.takeCut(ctx, ticket, m, used[m.id()], r)
		} else {
			m.takeControl(ticket.Job.Request, r)
		}
		result.Members[i].Status = nil
	}
	if len(result.Members) > 0 {
		t.keepMembers(func(m *Member) bool {
			_, configured := t.settingsOf(m)
			return configured && (reported[m.id()] || m.Paused)
		})
	}
	t.announceNewMembers(ctx)
	t.reviewMembers(ctx, ticket.Job.Request, result.Members)
	t.collect(ticket, result.Members)
}

func (t *table) takeCut(ctx workflow.Context, ticket *Ticket, m *Member, used job.Member, r job.MemberReport) {
	request, now := job.Request{Kind: job.Sync}, workflow.Now(ctx).UTC()
	if r.Chosen && (ticket.kind() != job.Sync || ticket.Job.Request.IsRerun() || ticket.Job.Request.Force) {
		request = ticket.Job.Request
	} else if used.Listed != nil && r.Ending == job.Succeeded {
		request = job.Request{Kind: job.Reconcile, Level: used.Listed.Level}
	}
	if r.Needs != nil {
		t.enqueueMemberJob(ticket, m, r)
		// The job that it needs first does not do what was asked.
		if asked := ticket.Job.Request; r.Chosen && (asked.Kind == job.Reconcile || asked.Force) {
			r.Needs = &asked
			t.enqueueMemberJob(ticket, m, r)
			// Only a cut loads a member's changes, so only a cut can force them.
			m.Force = m.Force || asked.Force && !asked.IsRerun()
		}
	}
	if r.Ending == "" || r.Ending == job.Unfinished {
		return
	}
	m.endJob(request, r, now)
	if r.Ending != job.Succeeded {
		t.dropMemberJobs(m, isListing)
		return
	}
	m.Status.FreshAt, m.HandedOver, m.JobStopped = now.Add(-time.Duration(m.Status.SourceBehind*float64(time.Second))), nil, false
	// What came after this cut began is for the next.
	if used.Listed != nil && m.Listed != nil && used.Listed.List == m.Listed.List {
		m.Listed = nil
	}
	if m.Force = m.Force && !used.Force; sameJSON(used.Approval, m.Approval) && used.KeepRows == m.KeepRows {
		m.Approval, m.KeepRows, m.KeptBy = job.Approval{}, 0, job.Actor{}
	}
}

// takeControl takes in a request that read no rows. Its failure is no trouble of the member's.
func (m *Member) takeControl(request job.Request, r job.MemberReport) {
	s := &m.Status
	switch {
	case r.Hold != nil && m.Stopped == nil:
		s.Hold = r.Hold
	case r.Ending != job.Succeeded:
	case request.Kind == job.Reseed && (m.Stopped == nil || s.Hold.Reason == job.TooManyRows):
		s.Hold, m.Stopped = nil, nil
	}
}

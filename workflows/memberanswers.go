package workflows

import (
	"cmp"
	"slices"

	"github.com/tidemark-dev/tidemark/job"
)

// collect adds reports to what the waiters of a job will be told, and those of the jobs that are deferred.
func (t *table) collect(ticket *Ticket, reports []job.MemberReport) {
	if ticket != nil && len(ticket.Waiters) > 0 {
		ticket.Reports = slices.DeleteFunc(slices.Clone(reports), func(r job.MemberReport) bool { return !r.Chosen })
	}
	if len(t.Deferred) == 0 || ticket != nil && !readsRows(ticket) {
		return
	}
	byTable := map[string]job.MemberReport{}
	for _, r := range reports {
		byTable[r.Table()] = r
	}
	for _, deferred := range t.Deferred {
		for i := range deferred.Reports {
			if r, ok := byTable[deferred.Reports[i].Table()]; ok {
				addReport(&deferred.Reports[i], r)
			}
		}
	}
}

// addReport keeps the first thing that went wrong, since a later cut does not make up for a reload that failed.
func addReport(sum *job.MemberReport, r job.MemberReport) {
	sum.Counts.Add(r.Counts)
	sum.Warnings = mergeWarnings(sum.Warnings, r.Warnings)
	if r.Ending != "" && (sum.Ending == "" || sum.Ending == job.Unfinished || sum.Ending == job.Succeeded) {
		sum.Ending, sum.Hold, sum.Error, sum.Class = r.Ending, r.Hold, r.Error, r.Class
	}
}

// maxDeferred bounds the state. A further request is told at once which of its tables are unfinished.
const maxDeferred = 20

// answerGroup answers those who wait for one of the group's jobs, unless its members have jobs of their own to finish.
// The cut that follows those answers them.
func (t *table) answerGroup(ticket *Ticket, outcome Outcome) {
	if !readsRows(ticket) {
		t.answer(t.withMembers(ticket, outcome), ticket.Waiters...)
		return
	}
	if len(ticket.Waiters) > 0 {
		deferred := *ticket
		t.Deferred = append(t.Deferred, &deferred)
	}
	ran := outcome.Ending == job.Succeeded || outcome.Ending == job.Held && t.Hold.Reason == job.MemberStopped
	writing, working := t.busyMembers(writesRows), t.busyMembers(anyJob)
	var kept int
	t.Deferred = slices.DeleteFunc(t.Deferred, func(k *Ticket) bool {
		busy := writing
		if k.kind() == job.Reconcile {
			busy = working
		}
		t.markUnfinished(k)
		// A tick that waited for a backfill would make its schedule skip the ticks after it.
		mayWait := ran && (!k.Job.Scheduled || k.kind() != job.Sync) && kept < maxDeferred
		waits := mayWait && slices.ContainsFunc(k.Reports, func(r job.MemberReport) bool {
			m := t.byID[r.Table()]
			return m != nil && (m.Rejoins || busy[m.id()] && (!m.Paused || r.Ending == job.Unfinished))
		})
		if waits {
			kept++
		} else {
			t.answer(t.withMembers(k, outcome), k.Waiters...)
		}
		return !waits
	})
}

// markUnfinished takes back what other jobs have reported of a member whose share of a job is still to come.
func (t *table) markUnfinished(k *Ticket) {
	pending := t.busyMembers(func(own *Ticket) bool { return sameWork(own.Job.Request, k.Job.Request) })
	for i, r := range k.Reports {
		m := t.byID[r.Table()]
		if m != nil && r.Ending == job.Succeeded && (pending[m.id()] || k.kind() == job.Reconcile && m.Listed != nil || k.Job.Request.Force && m.Force) {
			k.Reports[i].Ending = job.Unfinished
		}
	}
}

// withMembers completes an outcome. It succeeds only if the job has succeeded for every table that it was about.
func (t *table) withMembers(ticket *Ticket, outcome Outcome) Outcome {
	group := outcome
	if len(ticket.Reports) > 0 {
		outcome.Counts = job.Counts{}
	}
	for _, r := range ticket.Reports {
		m := cmp.Or(t.byID[r.Table()], &Member{})
		if r.Needs, r.Position = nil, (job.Position{}); len(ticket.Job.Chosen) == 1 && m.Name != "" {
			r.Status = new(m.status(t.busyMembers(writesRows)[m.id()]))
		}
		switch {
		case r.Ending != "" && r.Ending != job.Unfinished && (r.Ending != job.Succeeded || group.Ending == job.Succeeded || !readsRows(ticket)):
		case !readsRows(ticket):
			r.Ending, r.Error, r.Class = group.Ending, group.Error, group.Class
		case m.Paused:
			r.Ending, r.Error = job.Declined, r.Table()+" is paused"+until(m.Status.PausedUntil)+"\n  end the pause:  "+job.Command("resume", r.Table())
		case m.Stopped != nil:
			r.Ending, r.Hold = job.Held, m.Status.Hold
		case group.Ending != job.Succeeded:
			r.Ending, r.Error, r.Class = group.Ending, group.Error, group.Class
		default:
			r.Ending, r.Error = job.Unfinished, r.Table()+" sat out, because a job of its own has not finished\n  see `"+job.Command("status", r.Table())+"`"
		}
		if r.Hold != nil {
			r.Error = r.Hold.Describe(r.Table())
		}
		if outcome.Ending == job.Succeeded && r.Ending != job.Succeeded && (r.Ending != job.Unfinished || !ticket.Job.Scheduled) {
			outcome.Ending, outcome.Error, outcome.Class = r.Ending, r.Error, r.Class
		}
		if outcome.Counts.Add(r.Counts); !ticket.Job.Scheduled {
			outcome.Members = append(outcome.Members, r)
		}
	}
	if chosen := ticket.Job.Chosen; len(chosen) > 0 && len(ticket.Reports) == 0 && outcome.Ending == job.Succeeded && readsRows(ticket) {
		outcome.Ending, outcome.Class = job.Failed, job.ClassUsage
		outcome.Error = t.id() + " has no table " + chosen[0].Table + "\n  see its tables with `" + job.Command("status", t.id()) + "`"
	}
	return outcome
}

func (t *table) dropDeferred(outcome Outcome) {
	for _, k := range t.Deferred {
		t.answer(outcome, k.Waiters...)
	}
	t.Deferred = nil
}

// For returns one member's part of a group's outcome, or the whole of any other. Its Status is the member's only if
// the request chose no other.
func (o Outcome) For(table string) Outcome {
	if at := slices.IndexFunc(o.Members, func(r job.MemberReport) bool { return r.Table() == table }); at >= 0 {
		r := o.Members[at]
		o.Ending, o.Error, o.Class, o.Counts, o.Estimate, o.Accepted = r.Ending, r.Error, r.Class, r.Counts, r.Estimate, r.Accepted
		if o.Warnings = slices.Concat(o.Warnings, r.Warnings); r.Status != nil {
			o.Status = r.Status.In(o.Status)
		}
	} else if len(o.Members) > 0 {
		o.Ending, o.Counts, o.Class = job.Declined, job.Counts{}, ""
		o.Error = "the job did nothing about " + table + "\n  see `" + job.Command("status", table) + "`"
	}
	o.Members = nil
	return o
}

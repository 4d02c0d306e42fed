package plan

import (
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// Holds lists every disagreement between the workflow's state, the receipts and the source, in the order in
// which they must be resolved. The state is the authority, and the receipts confirm it.
func Holds(f TableFacts) (holds []job.Hold) {
	checks := []func(TableFacts) *job.Hold{ownerHold, stateHold, replicaHold, sourceHold, schemaHold, scopeHold, slotHold, countHold}
	if f.Seq == 0 {
		checks = []func(TableFacts) *job.Hold{holdWithoutReceipts}
	}
	for _, check := range checks {
		if hold := check(f); hold != nil {
			holds = append(holds, *hold)
		}
	}
	return holds
}

// Blocker returns the first hold that the job is not itself a way out of.
func Blocker(f TableFacts) *job.Hold {
	j := f.Job
	for _, h := range Holds(f) {
		// A reload or an adoption resolves only what it finds when it starts.
		if j.Begun && j.Request.Kind != job.Reconcile || !resolves(f, h.Reason) {
			return &h
		}
	}
	return nil
}

func resolves(f TableFacts, reason job.HoldReason) bool {
	switch request := f.Job.Request; request.Kind {
	case job.Reload:
		return reason != job.OtherOwner && reason != job.ForeignTable
	case job.Adopt:
		// No reseed passes a foreign table, so the adoption must answer the holds that come after it.
		later := reason == job.SourceChanged || reason == job.ScopeChanged || reason == job.SlotLost
		return reason == job.ForeignTable || reason == job.StateAhead || later && f.Replica.Foreign != nil
	case job.Reconcile:
		return reason == job.RowCount && request.Where == ""
	default:
		return false
	}
}

// HoldWithoutState is the hold of a table that has no workflow. It needs no fact of the source.
func HoldWithoutState(f TableFacts) *job.Hold {
	if f.Seq == 0 {
		return holdWithoutReceipts(f)
	}
	h := ownerHold(f)
	if h == nil {
		return stateHold(f)
	}
	h.Ways = append(h.Ways, job.Way{To: "or, if the source is not the database that it was loaded from, " + f.Ledger.Source.Database, Command: ownReplica.Command})
	return h
}

func hold(reason job.HoldReason, cause string, ways ...job.Way) *job.Hold {
	return &job.Hold{Reason: reason, Cause: cause + " No rows were read.", Ways: ways}
}

func way(j job.Job, to, command string, flags ...string) job.Way {
	return job.Way{To: to, Command: job.Command(command, j.Settings.Table.ID(), flags...)}
}

func reloadWay(j job.Job) job.Way { return way(j, "read the whole table again", "reload") }

func loadedUpTo(l ledger.Ledger) string {
	if !l.Complete {
		return "has an unfinished backfill"
	}
	return "was last loaded up to " + l.Mark.At.Format(time.RFC3339)
}

func ownerHold(f TableFacts) *job.Hold {
	if position := f.Job.Position; f.Ledger.Lineage == position.Lineage || f.Ledger.Owner == position.Owner || f.Joined() {
		return nil
	}
	return orAnotherSource(f, hold(job.OtherOwner, fmt.Sprintf("the target %s by another Temporal, %s.", loadedUpTo(f.Ledger), f.Ledger.Owner),
		way(f.Job, "stop that one, then resume here", "reseed", "--from-target", "--take-over")))
}

var ownReplica = job.Way{To: "give this table a replica of its own", Command: "set `as` or `target.schema` to another name in the config"}

// orAnotherSource corrects the advice of a table that is new here, and whose replica was loaded from another database.
// Resuming would overwrite that one's rows. Under the same names, the database may only have moved.
func orAnotherSource(f TableFacts, h *job.Hold) *job.Hold {
	was, now := f.Ledger.Source, f.Source
	otherDatabase := now.Database != "" && !was.SameDatabase(now.Source)
	if f.Job.Position.Seq > 0 || !otherDatabase {
		return h
	}
	h.Cause = fmt.Sprintf("its replica holds %s of another database (%s, system %s), and %s", f.Ledger.Table, was.Database, was.System, h.Cause)
	ways := []job.Way{ownReplica}
	if was.Database == now.Database && f.Ledger.Table == f.table().ID() {
		ways = append(ways, job.Way{To: "or, only if that database has moved here, " + h.Ways[0].To, Command: h.Ways[0].Command})
	}
	h.Ways = ways
	return h
}

func stateHold(f TableFacts) *job.Hold {
	position, resume := f.Job.Position, way(f.Job, "resume from there", "reseed", "--from-target")
	switch {
	case position.Seq == 0 && f.Ledger.Lineage != position.Lineage && !f.Joined():
		return orAnotherSource(f, hold(job.NoState, fmt.Sprintf("Temporal has no watermark for it, but the target %s.", loadedUpTo(f.Ledger)), resume))
	case position.Seq > f.Seq:
		return hold(job.StateAhead, fmt.Sprintf("Temporal has seen receipt %d, but the target ends at receipt %d and %s, as after a restore. Carrying on would skip changes.",
			position.Seq, f.Seq, loadedUpTo(f.Ledger)), resume)
	}
	return nil
}

func sourceHold(f TableFacts) *job.Hold {
	was, now := f.Ledger.Source, f.Source
	var cause string
	switch {
	case f.Ledger.Table != f.table().ID():
		cause = fmt.Sprintf("its replica was loaded from another table, %s.", f.Ledger.Table)
	case !was.SameDatabase(now.Source):
		cause = fmt.Sprintf("its replica was loaded from another database (%s, system %s) than source.url now names (%s, system %s).", was.Database, was.System, now.Database, now.System)
	case !now.Standby && f.Rewound():
		cause = "the source is behind where it was at the last load, as after a restore, so the replica may hold rows that the source has lost."
	default:
		return nil
	}
	flags := []string{"--from-target", "--accept-source"}
	if ownerHold(f) != nil {
		flags = append(flags, "--take-over") // One reseed must answer both.
	}
	ways := []job.Way{way(f.Job, "accept it; the next sync compares every row", "reseed", flags...)}
	if id := f.table().ID(); f.Ledger.Table != id && f.Ledger.Relation != 0 && f.Ledger.Relation == f.Relation.OID && was.SameDatabase(now.Source) {
		cause = fmt.Sprintf("the source has renamed %s to %s.", f.Ledger.Table, id)
		ways = append([]job.Way{renameWay(f.Ledger.Table, id)}, ways...)
	}
	return hold(job.SourceChanged, cause, ways...)
}

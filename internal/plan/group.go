package plan

import (
	"cmp"
	"fmt"

	"github.com/tidemark-dev/tidemark/job"
)

// Joined reports whether a member's receipts are its group's. The group's own state and receipts then vouch for them.
func (f TableFacts) Joined() bool { return f.table().IsMember() && f.Ledger.Group == f.table().Group }

// HasOwnLog reports whether the table is read through a slot of its own. A member keeps one only until a cut has
// read the last of it.
func (f TableFacts) HasOwnLog() bool {
	return f.table().FromLog && (!f.table().IsMember() || f.Log.Own)
}

// JoinHold says why a table that another workflow has loaded cannot join its group, from where that one left it.
func JoinHold(f TableFacts) *job.Hold { return cmp.Or(ownerHold(f), stateHold(f), replicaHold(f)) }

// GroupHolds lists the disagreements between a group's state, its own receipts and the source.
func GroupHolds(f TableFacts) (holds []job.Hold) {
	if f.Seq == 0 && f.Job.Position.Seq > 0 {
		return []job.Hold{*hold(job.StateAhead, "it has been loaded before, but the target has no receipts for it. Is it the right target?",
			way(f.Job, "carry on; each table that the target lacks is read whole", "reseed", "--from-target"))}
	}
	for _, check := range []func(TableFacts) *job.Hold{ownerHold, stateHold, sourceHold} {
		if h := check(f); f.Seq > 0 && h != nil {
			holds = append(holds, *h)
		}
	}
	return holds
}

// GroupSlotHold holds a group's log members if its slot no longer has all their changes.
func GroupSlotHold(f TableFacts) *job.Hold {
	var cause string
	switch log := f.Log; {
	case f.Ledger.LSN == 0:
		return nil
	case !log.Usable:
		cause = fmt.Sprintf("its group's replication slot, %s, is lost or invalidated", log.Name)
	case log.Publication.OID != f.Ledger.Facts.Publication.OID:
		cause = "its group's publication was dropped or replaced"
	case log.Confirmed > f.Ledger.LSN:
		cause = fmt.Sprintf("its group's replication slot, %s, has been advanced past the target's last receipt", log.Name)
	default:
		return nil
	}
	return hold(job.SlotLost, cause+", so changes may have been missed.", way(f.Job, "start a new slot; the next sync compares every row of its tables", "reseed", "--from-target"))
}

// SlotMayLackChanges reports whether a slot that looks sound may have other changes than those that were read from it,
// as after a failover, or a restore from the source's disk.
func SlotMayLackChanges(f TableFacts) bool {
	return f.Ledger.LSN != 0 && (f.Source.Timeline != f.Ledger.Source.Timeline ||
		!f.Ledger.Facts.ServerStarted.Equal(f.Source.Started) && f.Log.Confirmed < f.Ledger.LSN)
}

// RenamedHold holds both names of a table that the source has renamed.
func RenamedHold(was, now string) job.Hold {
	return *hold(job.Renamed, fmt.Sprintf("the source has renamed %s to %s.", was, now), renameWay(was, now),
		job.Way{To: "or load it afresh, and keep the old replica", Command: job.Command("reload", now)},
		job.Way{To: "and then retire the old name", Command: job.Command("remove", was)})
}

func renameWay(was, now string) job.Way {
	return job.Way{To: "change the name in the config if it is there, then follow it with no read", Command: job.Command("rename "+job.Word(was), now)}
}

package plan

import (
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// ownSlot is the slot that the receipts name, or "".
func (f TableFacts) ownSlot() string {
	if f.Log.Own {
		return f.Log.Name
	}
	return ""
}

// FollowsLog reports whether the config and the ledger agree that the table has a slot, and it has been made.
func (f TableFacts) FollowsLog() bool {
	return f.HasOwnLog() && f.Ledger.Scope.FromLog && f.Ledger.LSN != 0
}

// PublicationAltered reports whether the publication is not as the last job left it.
func (f TableFacts) PublicationAltered() bool {
	was := f.Ledger.Facts
	return f.FollowsLog() && was != nil && was.Publication != f.Log.Publication
}

// MustStartSlot reports whether the receipts name a slot that is still to be made. No row has been read since.
func (f TableFacts) MustStartSlot() bool { return f.table().FromLog && f.Ledger.LSN == 0 && f.Log.Own }

func slotHold(f TableFacts) *job.Hold {
	var cause string
	switch log, facts := f.Log, f.Ledger.Facts; {
	case !f.HasOwnLog() || !f.Ledger.Scope.FromLog || f.MustStartSlot():
		return nil
	case !log.Usable || !log.Own:
		cause = fmt.Sprintf("its replication slot, %s, is lost or invalidated", log.Name)
	case log.Gap != "":
		cause = fmt.Sprintf("its publication, %s, %s", log.Name, log.Gap)
	case facts != nil && facts.Publication.OID != log.Publication.OID:
		cause = fmt.Sprintf("its publication, %s, was dropped and made again", log.Name)
	case log.Confirmed > f.Ledger.LSN:
		cause = fmt.Sprintf("its replication slot, %s, has been advanced past the target's last receipt", log.Name)
	default:
		return nil
	}
	return hold(job.SlotLost, cause+", so changes may have been missed.", way(f.Job, "start a new slot; the next sync compares every row", "reseed", "--from-target"))
}

// Slot returns the transition that names the slot which the config asks for. With anew, that is a new one.
// If it names none, the caller drops the table's own first.
func Slot(f TableFacts, anew bool) ledger.NameSlot {
	switch {
	case !f.HasOwnLog(), anew && f.table().IsMember():
		return ledger.NameSlot{}
	case anew || !f.Log.Own:
		return ledger.NameSlot{Name: f.Log.Name}
	}
	return ledger.NameSlot{Name: f.Log.Name, LSN: f.Ledger.LSN}
}

// SlotForFullPass is Slot for a pass over the whole table, which keeps a slot only if that has missed nothing,
// and its keys can still be looked up.
func SlotForFullPass(f TableFacts) ledger.NameSlot {
	return Slot(f, slotHold(f) != nil || sourceHold(f) != nil || f.PublicationAltered() || f.KeyNarrowed())
}

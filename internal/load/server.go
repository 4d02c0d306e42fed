package load

import (
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

// CheckServer keeps older rows from overwriting newer ones when source.url reaches another server than the plan did.
func (a *Attempt) CheckServer(now postgres.Identity) error {
	lease := a.Lease
	behind := plan.Behind(now.LSN, lease.SourceLSN) || (now.LSN == 0 || lease.SourceLSN == 0) && now.Xid < lease.SourceXid
	other := lease.SourceDatabase != 0 && !LedgerSource(now).SameDatabase(ledger.Source{System: lease.SourceSystem, OID: lease.SourceDatabase})
	switch {
	case behind && now.Standby && !other:
		a.Pipeline.Source.Reconnect()
		return ErrStandbyBehind
	case behind, other, !now.Standby && now.Timeline != 0 && lease.SourceTimeline != 0 && now.Timeline != lease.SourceTimeline:
		return fault.New(fault.Reshaped, "source.url keeps reaching another server than the job was planned on", "name one server in it, or add target_session_attrs=primary")
	}
	return nil
}

// ErrStandbyBehind ends a step that would load older rows over newer ones.
var ErrStandbyBehind = fault.New(fault.Transient, "the source is a standby that has not yet replayed all that the replica holds, or that this job has seen",
	"let it catch up, or point source.url at the primary; none of its rows were loaded")

package verify

import (
	"fmt"
	"path/filepath"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// checkChain looks for every close that this one names.
func (v *verifier) checkChain(c *Close) {
	e := c.sealed.Close
	for _, finding := range e.Findings {
		v.note(c.File, "the close itself records that %s", finding)
	}
	if len(v.hashes[c.name()]) > 1 {
		v.note(c.File, "another close here is also revision %d of %s, as happens after a move to another target", c.Revision, c.Period)
	}
	if e.Origin == nil {
		v.note(c.File, "this evidence, of format %d, names no earlier close, so a removed revision would not show", c.Format)
		return
	}
	named := []*evidence.Reference{e.Origin.Supersedes, e.Origin.Previous}
	for _, t := range e.Tables() {
		if t.RollForward != nil {
			named = append(named, t.RollForward.From)
		}
		if t.SinceSigned != nil {
			named = append(named, &t.SinceSigned.Signed)
		}
	}
	followed := map[string]bool{}
	for _, r := range named {
		if r != nil && !followed[r.Hash] {
			followed[r.Hash] = true
			v.follow(c, *r)
		}
	}
	// A later revision records that an earlier one was signed, so that a signature cannot be removed unseen.
	for _, t := range e.Tables() {
		if t.SinceSigned == nil {
			continue
		}
		if signed := v.byHash[t.SinceSigned.Signed.Hash]; signed != nil && len(signed.sealed.Signatures) == 0 {
			v.fault(signed.File, "it has no signature, and revision %d says that it was signed", c.Revision)
			break
		}
	}
}

func (v *verifier) follow(c *Close, r evidence.Reference) {
	name := fmt.Sprintf("revision %d of the %s close of %s", r.Revision, r.Period, r.Table)
	found := v.byHash[r.Hash]
	switch {
	case found != nil && (found.Period != r.Period || found.Revision != r.Revision || found.Table != r.Table):
		v.fault(c.File, "it names %s, but that hash belongs to %s", name, found.File)
	case found != nil:
	case v.wholePeriods[r.Period]:
		v.fault(c.File, "it names %s (%s), which is missing or has been replaced; `tidemark close %s --show` writes out every revision", name, short(r.Hash), r.Period)
	case c.chained:
		v.fault(c.File, "it names %s (%s), which is missing; `tidemark close %s --show` writes it out. If these files are meant to begin later, name the periods' folders instead of %s",
			name, short(r.Hash), r.Period, filepath.Dir(filepath.Dir(c.File)))
	default:
		v.note(c.File, "it follows %s, which is not among these files, so nothing taken from that close, such as opening totals, was checked. "+
			"Verify both together, or see that your copy of it has the hash %s", name, r.Hash)
	}
}

// partOf finds a table in a close that another names. It is false if that close is not among the files.
func (v *verifier) partOf(r *evidence.Reference, table evidence.Close) (evidence.Close, bool) {
	if found := v.byHash[r.Hash]; found != nil {
		return found.sealed.Close.PartOf(table)
	}
	return evidence.Close{}, false
}

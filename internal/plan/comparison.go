package plan

import (
	"cmp"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// RowFilter is the filter of a reconciliation that compares only some rows, and so proves nothing of the table.
func RowFilter(j job.Job) string {
	if j.Request.Kind == job.Reconcile {
		return j.Request.Where
	}
	return ""
}

// Depth decides how deep a comparison looks, and what it can prove. The gap, if any, says why xmins cannot vouch
// for the time since the last sweep.
func Depth(f TableFacts, c job.Comparison, gap string) (_ job.Comparison, warnings []string) {
	r, l := f.Relation, f.Ledger
	switch {
	case c.Level != job.Quick:
	case len(r.Layout.Key) == 0:
		c.Level = job.Hashes
	case !r.HasXmin:
		c.Unverified = "writes that bypassed the cursor: a foreign table, or a view without base_table, has no xmin, so run --level hashes"
	case gap != "":
		c.Level = job.Hashes
		warnings = append(warnings, "comparing hashes, because xmins cannot vouch for the time since the last sweep: "+gap)
	case r.IsView:
		c.From, c.Unverified = l.Baseline, "changes in tables that the view joins to its base_table: run --level hashes"
	default:
		c.From, c.SweepsAll = l.Baseline, true
	}
	if r.Filtered {
		c.Unverified = "deletes, and rows that row security hides"
	}
	c.Rehash = l.StaleHashes && ledger.Deeper(c.Level, job.Hashes) == c.Level
	if c.Unverified != "" {
		warnings = append(warnings, "not verified: "+c.Unverified)
	}
	return c, warnings
}

// LeastLevel deepens a level to that of the comparison which is pending, and says why if that reads every row.
func LeastLevel(f TableFacts, level job.Level) (_ job.Level, warnings []string) {
	if RowFilter(f.Job) != "" {
		return level, nil
	}
	pending, cause := f.Ledger.PendingReconcile, f.Ledger.PendingCause
	if f.Unseen != "" {
		pending, cause = job.Hashes, f.Unseen // A dry run has not recorded it.
	}
	if pending == job.Hashes || pending == job.Values {
		warnings = []string{"comparing every row's hash, because changes may have gone unseen: " +
			cmp.Or(cause, "a reseed accepted another source, slot or setting, or the log did not list them")}
	}
	return ledger.Deeper(level, pending), warnings
}

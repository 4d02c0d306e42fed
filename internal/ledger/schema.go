package ledger

import (
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// ChangeColumns records that the target's tables have the source's columns.
type ChangeColumns struct {
	Columns  []schema.Column
	Relation uint32
	History  bool
	// Added names the columns that need a value for old rows.
	Added []string
	// Stale says that a column may hold old values, and Dropped that one is no longer written.
	Stale, Dropped bool
}

func (t ChangeColumns) apply(r *Receipt) {
	l := &r.Ledger
	if l.Unfilled = t.renamed(l.Columns, l.Unfilled); l.Pass != nil {
		l.Pass.Columns = t.renamed(l.Columns, l.Pass.Columns)
	}
	if l.Books.Last != nil {
		l.Books.Last.Columns = t.renamed(l.Columns, l.Books.Last.Columns)
	}
	l.Columns, l.Relation, l.Scope.History = t.Columns, t.Relation, t.History
	l.Unfilled, l.Rewrite, l.StaleHashes = append(l.Unfilled, t.Added...), l.Rewrite || t.Stale, l.StaleHashes || t.Dropped
	if t.Dropped && l.Pass != nil {
		l.Pass.RenewsHashes = false // Its finished chunks have hashed the column.
	}
}

// renamed follows columns that the source has renamed, and that `as` keeps in their place in the replica.
func (t ChangeColumns) renamed(before []schema.Column, names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		was := slices.IndexFunc(before, func(c schema.Column) bool { return c.Source == name })
		now := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return was >= 0 && c.Name == before[was].Name })
		if now >= 0 {
			names[i] = t.Columns[now].Source
		}
	}
	return names
}

// ChangeRefreshScope takes the settings of a table that each sync reads whole, and so needs no pass.
type ChangeRefreshScope struct {
	Scope      Scope
	KeyChanged bool
}

func (t ChangeRefreshScope) apply(r *Receipt) {
	l := &r.Ledger
	l.Scope, l.Unfilled, l.Rewrite = t.Scope, nil, l.Rewrite || t.KeyChanged
}

// SetFacts records the facts that a pass over the whole table starts from.
type SetFacts struct{ Facts *job.Facts }

func (t SetFacts) apply(r *Receipt) { r.Ledger.Facts = new(*t.Facts) }

// ChangeFacts records facts that differ from the last job's, with the comparison that this calls for.
type ChangeFacts struct {
	Facts          *job.Facts
	CursorTimezone string
	Kept           *time.Time
	Slot           string
	// Unseen says why rows may have changed in a way that a sync does not find, if they may have.
	Unseen string
	// Refreshed says that each sync reads the whole table.
	Refreshed bool
}

func (t ChangeFacts) apply(r *Receipt) {
	l := &r.Ledger
	first := l.Facts == nil
	l.Facts, l.Scope.CursorTimezone, l.Scope.Kept, l.Slot = new(*t.Facts), t.CursorTimezone, t.Kept, t.Slot
	switch {
	case t.Unseen == "":
	case t.Refreshed:
		// The next sync reads every row anyway, but `quick` would miss the change.
		l.Baseline = job.Baseline{}
	case first:
		// The change may be older than the watermark.
		l.ClaimLimit = new(l.Verified.Writes)
		fallthrough
	default:
		r.requireReconcile(job.Hashes, t.Unseen)
	}
}

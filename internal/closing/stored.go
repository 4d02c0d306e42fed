package closing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// stored is what the target has of one period's closes.
type stored struct {
	// revisions are those that are as they were stored, the oldest first. problems says what became of the others.
	revisions []evidence.Sealed
	problems  []string
	// highest is the last revision that anything in the target knows of.
	highest int
}

// readStored checks the rows of _tm_closes against their own hashes, against each other, and against the receipts,
// which name the hash of every close. So an edit shows even if its row was hashed again.
func readStored(ctx context.Context, replica *warehouse.Replica, books ledger.Books, period string) (s stored, _ error) {
	rows, err := replica.Closes(ctx, period)
	if err != nil {
		return s, err
	}
	named, err := replica.ClosesInReceipts(ctx)
	if err != nil {
		return s, err
	}
	hashes := map[int]string{}
	for _, c := range append(named, books.Stored...) {
		if c.Period == period {
			hashes[c.Revision], s.highest = c.Hash, max(s.highest, c.Revision)
		}
	}
	seen := map[int]bool{}
	for _, row := range slices.Backward(rows) {
		sealed, err := evidence.Open(row.Document, row.Hash, row.Signatures)
		c, hash := sealed.Close, hashes[row.Revision]
		switch seen[row.Revision] = true; {
		case errors.Is(err, evidence.ErrNewer):
			return s, fault.Wrap(fault.Setup, err, "upgrade Tidemark; nothing was changed")
		case err != nil:
			s.problems = append(s.problems, err.Error())
		case c.Period.Name != period || c.Revision != row.Revision:
			s.problems = append(s.problems, fmt.Sprintf("the row of revision %d of %s holds revision %d of %s", row.Revision, period, c.Revision, c.Period.Name))
		case hash != "" && hash != sealed.Hash:
			s.problems = append(s.problems, fmt.Sprintf("revision %d of %s has been altered: it was stored with the hash %.12s, and has %.12s", row.Revision, period, hash, sealed.Hash))
		default:
			if s.revisions = slices.Insert(s.revisions, 0, sealed); c.Origin != nil && c.Origin.Supersedes != nil {
				hashes[c.Origin.Supersedes.Revision] = c.Origin.Supersedes.Hash
			}
		}
		s.highest = max(s.highest, min(row.Revision, maxRevision))
	}
	for revision := 1; revision <= s.highest; revision++ {
		if !seen[revision] {
			s.problems = append(s.problems, fmt.Sprintf("revision %d of %s has been removed", revision, period))
		}
	}
	return s, nil
}

// maxRevision bounds the work that an edited row can cause.
const maxRevision = 10_000

// Closes returns the revisions of the close of a table or a group, the oldest first. It fails if one has been altered
// or removed, unless the latest says so itself.
func Closes(ctx context.Context, store *warehouse.Store, table config.Table, period string) ([]evidence.Sealed, error) {
	replica := store.Replica(table.As, schema.Layout{})
	head, err := replica.LatestLedger(ctx)
	if err != nil {
		return nil, err
	}
	s, err := readStored(ctx, replica, head.Books, period)
	if err != nil {
		return nil, fmt.Errorf("%s, %s: %w", table.ID(), period, err)
	}
	if last := len(s.revisions) - 1; last >= 0 && s.revisions[last].Close.Revision == s.highest {
		s.problems = slices.DeleteFunc(s.problems, func(problem string) bool { return slices.Contains(s.revisions[last].Close.Findings, problem) })
	}
	if len(s.problems) > 0 {
		return nil, fault.New(fault.Data, fmt.Sprintf("%s, %s: %s", table.ID(), period, strings.Join(s.problems[:min(len(s.problems), 3)], "; ")),
			"restore _tm_closes from before it was edited; or run `"+job.Command("close "+period, table.ID())+"`, whose evidence then records this")
	}
	return s.revisions, nil
}

func referenceTo(s evidence.Sealed) *evidence.Reference {
	return &evidence.Reference{Table: s.Close.Table, Period: s.Close.Period.Name, Revision: s.Close.Revision, Hash: s.Hash, AsOf: s.Close.AsOf}
}

// lastCloses opens the closes that ledgers name, each once. A group's members share one.
type lastCloses struct {
	store  *warehouse.Store
	opened map[string]*evidence.Sealed
}

// open returns nil if the evidence is no longer as it was stored.
func (l *lastCloses) open(ctx context.Context, last ledger.LastClose) (*evidence.Sealed, error) {
	if sealed, known := l.opened[last.Hash]; known {
		return sealed, nil
	}
	rows, err := l.store.Replica(last.Replica, schema.Layout{}).Closes(ctx, last.Period)
	l.opened[last.Hash] = nil
	for _, row := range rows {
		if sealed, err := evidence.Open(row.Document, last.Hash, nil); err == nil {
			l.opened[last.Hash] = &sealed
		}
	}
	return l.opened[last.Hash], err
}

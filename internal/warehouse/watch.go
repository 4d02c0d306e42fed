package warehouse

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// watched is a closed period, with its days.
type watched struct {
	name     string
	revision int
	evidence.Days
}

// Watches reports whether changes to closed periods can be told.
func (b *Books) Watches() bool { return b != nil && b.Period.Name != "" }

// Columns are the source's names of those that a close groups by, and then of those that it adds up.
func (b *Books) Columns() []string { return sourceNames(slices.Concat(b.By, b.Sum)) }

// watchedBy lists the periods that a batch is watched for. A backfill has no old rows to compare with.
func watchedBy(books ledger.Books, b *Batch) (periods []watched) {
	if !b.Books.Watches() || b.Mode == Append || b.Backfills {
		return nil
	}
	for _, p := range books.Periods {
		periods = append(periods, watched{p.Name, p.Revision, evidence.DaysOf(p.Name)})
	}
	return periods
}

// StoredChange is the document in _tm_changes. It names its columns, because the settings may change.
type StoredChange struct {
	evidence.Change
	By  []string `json:"by"`
	Sum []string `json:"sum"`
}

func sourceNames(columns []schema.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Source)
	}
	return names
}

// noteChange keeps a move for each closed period whose count or sums it changes.
func (l *load) noteChange(m move, repaired bool) error {
	books := l.batch.Books
	for _, period := range l.watched {
		was, is := period.Has(m.old), period.Has(m.now)
		if !was && !is || was && is && l.asClosed(*m.old).SameTotals(l.asClosed(*m.now)) {
			continue
		}
		change := evidence.Change{Key: m.key.Describe(l.layout.KeyColumns()), Old: m.old, New: m.now, At: l.started.UTC(), Repaired: repaired}
		document, err := json.Marshal(StoredChange{change, sourceNames(books.By), sourceNames(books.Sum)})
		if err != nil {
			return fmt.Errorf("encode a change to a closed period: %w", err)
		}
		l.journal.changed[period.name]++
		l.journal.changes = append(l.journal.changes,
			tuple(itoa(ledger.Format), l.id, itoa(l.receipt.Seq), period.name, strconv.Itoa(period.revision), string(m.key), string(document)))
	}
	return nil
}

// asClosed leaves out the columns that the last close did not have, so that filling a new one moves nothing.
func (l *load) asClosed(e evidence.Entry) evidence.Entry {
	if last, books := l.receipt.Ledger.Books.Last, l.batch.Books; last != nil {
		e.Labels, e.Sums = pick(e.Labels, sourceNames(books.By), last.Columns), pick(e.Sums, sourceNames(books.Sum), last.Columns)
	}
	return e
}

// Changes calls each, by key and then by age, for the rows that loads have moved in a closed period after some receipt.
// Their labels and sums are those of the named columns; one that was not recorded is nil.
func (r *Replica) Changes(ctx context.Context, period ledger.ClosedPeriod, after int64, by, sum []string, each func(evidence.Change)) error {
	clauses := fmt.Sprintf("%s = ? AND %s = ? AND %s = %d AND %s > %d ORDER BY %[7]s, %[5]s",
		r.col("replica"), r.col("period"), r.col("revision"), period.Revision, r.col("seq"), max(after, period.Seq), r.col("row_key"))
	return r.selectKnown(ctx, changesTable, r.col("document"), clauses, []string{r.id, period.Name}, func(row [][]byte) error {
		var c StoredChange
		if err := json.Unmarshal(row[0], &c); err != nil {
			return fault.Wrap(fault.Data, fmt.Errorf("a row of _tm_changes is damaged: %w", err), "restore that table from before it was edited")
		}
		for _, e := range []*evidence.Entry{c.Old, c.New} {
			if e != nil {
				e.Labels, e.Sums = pick(e.Labels, c.By, by), pick(e.Sums, c.Sum, sum)
			}
		}
		each(c.Change)
		return nil
	})
}

func pick(values []*string, names, wanted []string) []*string {
	picked := make([]*string, len(wanted))
	for i, name := range wanted {
		if at := slices.Index(names, name); at >= 0 && at < len(values) {
			picked[i] = values[at]
		}
	}
	return picked
}

// MatchedCloses lists the latest revision of each period that matched, with the time of its snapshot, the earliest first.
func (r *Replica) MatchedCloses(ctx context.Context) (closes []Evidence, err error) {
	statement := fmt.Sprintf("SELECT %[1]s, MAX(%[2]s), %[3]s FROM %[4]s WHERE %[5]s = ? AND %[6]s GROUP BY %[1]s ORDER BY 3",
		r.col("period"), r.col("revision"), r.dialect.Text("MAX("+r.col("as_of")+")", instantType), r.name(closesTable.name), r.col("replica"), r.col("is_match"))
	err = r.queryOwn(ctx, closesTable, statement, []string{r.id}, func(row [][]byte) error {
		revision, err := parseInt(row[1])
		asOf, timeErr := time.Parse(time.DateTime, string(row[2]))
		closes = append(closes, Evidence{Period: string(row[0]), Revision: int(revision), AsOf: asOf})
		return cmp.Or(err, timeErr)
	})
	return closes, err
}

package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Evidence is one revision of a close. Rows of _tm_closes and _tm_signoffs are only ever added.
type Evidence struct {
	Period   string
	Revision int
	AsOf     time.Time
	Matched  bool
	// Hash is the SHA-256 of Document.
	Hash     string
	Document []byte
	// Signatures are the documents of those who signed this revision.
	Signatures [][]byte
}

func (r *Replica) insertEvidence(ctx context.Context, session Session, e Evidence) error {
	return r.insert(ctx, session, closesTable,
		e.Period, strconv.Itoa(e.Revision), instant(e.AsOf), strconv.FormatBool(e.Matched), e.Hash, string(e.Document))
}

// Closes returns the revisions of a period's close, the oldest first, with Hash, Document and Signatures.
func (r *Replica) Closes(ctx context.Context, period string) (closes []Evidence, err error) {
	same := func(name string) string { return fmt.Sprintf("s.%s = c.%s", r.col(name), r.col(name)) }
	statement := fmt.Sprintf("SELECT c.%s, c.%s, c.%s, s.%s FROM %s AS c LEFT JOIN %s AS s ON %s AND %s WHERE c.%s = ? AND c.%s = ? ORDER BY c.%s, s.%s",
		r.col("revision"), r.col("evidence_hash"), r.col("evidence"), r.col("document"),
		r.name(closesTable.name), r.name(signoffsTable.name), same("replica"), same("evidence_hash"),
		r.col("replica"), r.col("period"), r.col("revision"), r.col("signed_at"))
	err = r.queryOwn(ctx, closesTable, statement, []string{r.id, period}, func(row [][]byte) error {
		revision, err := parseInt(row[0])
		if len(closes) == 0 || closes[len(closes)-1].Revision != int(revision) {
			closes = append(closes, Evidence{Period: period, Revision: int(revision), Hash: string(row[1]), Document: slices.Clone(row[2])})
		}
		if last := &closes[len(closes)-1]; row[3] != nil {
			last.Signatures = append(last.Signatures, slices.Clone(row[3]))
		}
		return err
	})
	return closes, err
}

// LatestLedger needs no replica and no fence. It is empty if there is no receipt.
func (r *Replica) LatestLedger(ctx context.Context) (l ledger.Ledger, err error) {
	err = r.eachReceipt(ctx, r.isHead(0), []string{r.id, r.id}, func(receipt ledger.Receipt) { l = receipt.Ledger })
	return l, err
}

// ClosesInReceipts lists the closes that the replica's receipts say were stored, the oldest first.
func (r *Replica) ClosesInReceipts(ctx context.Context) (closes []job.Closed, err error) {
	where := fmt.Sprintf("%s = ? AND %s = '%s'", r.col("replica"), r.col("kind"), CloseKind)
	err = r.eachReceipt(ctx, where, []string{r.id}, func(receipt ledger.Receipt) {
		// A member's receipt names its group's close.
		if last := receipt.Ledger.Books.Last; receipt.Closed != nil && (last == nil || last.Replica == r.id || receipt.Ledger.Group == "") {
			closes = append(closes, *receipt.Closed)
		}
	})
	return closes, err
}

// CloseKind is that of a receipt which ends a close.
const CloseKind = "close"

func (r *Replica) eachReceipt(ctx context.Context, where string, args []string, each func(ledger.Receipt)) error {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s", r.col("document"), r.name(receiptsTable.name), where, r.col("seq"))
	return r.queryOwn(ctx, receiptsTable, statement, args, func(row [][]byte) error {
		receipt, err := decodeReceipt(row[0])
		if receipt != nil {
			each(*receipt)
		}
		return err
	})
}

// Sign stores a signature on a close, with its audit entry.
func (r *Replica) Sign(ctx context.Context, e Evidence, signature []byte, entry Entry) error {
	return r.Use(ctx, func(session Session) error {
		return transact(ctx, session, func() error {
			err := r.insert(ctx, session, signoffsTable,
				e.Period, strconv.Itoa(e.Revision), e.Hash, instant(entry.At), entry.Actor.Name, string(signature))
			if err != nil {
				return err
			}
			return r.insertEntry(ctx, session, entry)
		})
	})
}

// Keep copies the replica as it stands, and returns the copy's name.
func (r *Replica) Keep(ctx context.Context, period string, revision int) (Name, error) {
	kept := r.keptName(period, revision)
	return kept, r.Use(ctx, func(session Session) error { return session.Clone(ctx, kept, r.table) })
}

func (r *Replica) keptName(period string, revision int) Name {
	return r.name(fmt.Sprintf("_tm_close_%s_%s_r%d", r.id, strings.ReplaceAll(strings.ToLower(period), "-", "_"), revision))
}

// Totals calls each with the cells that schema.Totals describes, as the target adds them up.
func (r *Replica) Totals(ctx context.Context, s Selection, t schema.Totals, each func(cells [][]byte) error) error {
	statement, args := r.totalsSQL(s, t)
	return r.query(ctx, statement, args, each)
}

// CloseStatements are the queries of Values and Totals, with their parameters written out.
func (r *Replica) CloseStatements(s Selection, t schema.Totals) []string {
	totals, args := r.totalsSQL(s, t)
	// The parameters are times of our own making, and a name in quotes may hold a question mark.
	totals = placeholder.ReplaceAllStringFunc(totals, func(found string) string {
		if found == "?" {
			found, args = "'"+args[0]+"'", args[1:]
		}
		return found
	})
	// People run these in tools that would round a float, so all is text.
	return []string{fmt.Sprintf("SELECT %s FROM %s AS r WHERE %s AND %s", r.render(r.layout.Columns, r.dialect.Text), r.table, r.live(), r.sinceSQL(s, "r")), totals}
}

var placeholder = regexp.MustCompile(`"[^"]*"|\?`)

func (r *Replica) totalsSQL(s Selection, t schema.Totals) (statement string, args []string) {
	inPeriod := "0"
	if t.From != "" {
		from, fromArgs := r.bind(t.From, t.Period.Type)
		to, toArgs := r.bind(t.To, t.Period.Type)
		name := "r." + r.col(t.Period.Name)
		inPeriod, args = fmt.Sprintf("CASE WHEN %s >= %s AND %s < %s THEN 1 ELSE 0 END", name, from, name, to), append(fromArgs, toArgs...)
	}
	inner, groups := []string{inPeriod + " AS p"}, []string{"x.p"}
	for i, column := range t.By {
		inner = append(inner, fmt.Sprintf("%s AS g%d", r.exact("r."+r.col(column.Name), column.Type), i))
		groups = append(groups, fmt.Sprintf("x.g%d", i))
	}
	outer := append(slices.Clone(groups), "COUNT(*)")
	for i, column := range t.Sum {
		inner = append(inner, fmt.Sprintf("r.%s AS s%d", r.col(column.Name), i))
		outer = append(outer, r.dialect.Text(fmt.Sprintf("SUM(x.s%d)", i), schema.SumType(column)))
	}
	where, whereArgs := r.where(s)
	statement = fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s AS r WHERE %s) AS x GROUP BY %s",
		strings.Join(outer, ", "), strings.Join(inner, ", "), r.table, where, strings.Join(groups, ", "))
	return statement, append(args, whereArgs...)
}

// BadValues counts the selected rows that hold a value which did not fit, and calls each for some of them.
func (r *Replica) BadValues(ctx context.Context, s Selection, samples int, each func(key schema.Key, originals string)) (n int64, err error) {
	where, args := r.where(s)
	originals := "r." + r.col(schema.OriginalsColumn)
	from := fmt.Sprintf("FROM %s AS r WHERE %s AND %s IS NOT NULL", r.table, where, originals)
	err = r.Use(ctx, func(session Session) (err error) {
		if n, err = queryInt(ctx, session, "SELECT COUNT(*) "+from, args...); err != nil || n == 0 {
			return err
		}
		selected := r.dialect.Text(originals, jsonType)
		if columns := r.layout.KeyColumns(); len(columns) > 0 {
			selected = r.texts(columns) + ", " + selected
		}
		return session.Query(ctx, fmt.Sprintf("SELECT %s %s ORDER BY 1 LIMIT %d", selected, from, samples), args, func(row [][]byte) error {
			each(r.keyOf(row), string(row[len(row)-1]))
			return nil
		})
	})
	return n, err
}

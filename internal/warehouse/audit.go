package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// Entry is a line in _tm_audit.
type Entry struct {
	At     time.Time
	Job    string
	Action string
	Actor  job.Actor
	Detail string
}

func (r *Replica) insertEntry(ctx context.Context, session Session, e Entry) error {
	actor := e.Actor.Client
	if e.Actor.Name != "" {
		actor = strings.TrimSuffix(e.Actor.Name+" via "+actor, " via ")
	}
	return r.insert(ctx, session, auditTable, instant(e.At), e.Job, e.Action, actor, e.Actor.Reason, e.Detail, "")
}

// Note writes an entry outside a load.
func (r *Replica) Note(ctx context.Context, e Entry) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	return r.Use(ctx, func(session Session) error { return r.insertEntry(ctx, session, e) })
}

// Details returns the details of the latest entries for an action, the newest first.
func (r *Replica) Details(ctx context.Context, action string, limit int) (details []string, err error) {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s = ? AND %s = ? ORDER BY %s DESC LIMIT %d",
		r.col("detail"), r.name(auditTable.name), r.col("replica"), r.col("action"), r.col("recorded_at"), limit)
	err = r.queryOwn(ctx, auditTable, statement, []string{r.id, action}, func(row [][]byte) error {
		details = append(details, string(row[0]))
		return nil
	})
	return details, err
}

// Entries calls each, the oldest first, for the entries of some actions since a time. The actions are our own words.
func (r *Replica) Entries(ctx context.Context, from time.Time, actions []string, each func(evidence.Event)) error {
	at := r.col("recorded_at")
	statement := fmt.Sprintf("SELECT %s, %s, %s, %s, %s FROM %s WHERE %s = ? AND %[2]s IN ('%[8]s') AND %s >= %s ORDER BY %[9]s",
		r.dialect.Text(at, instantType), r.col("action"), r.col("actor"), r.col("reason"), r.col("detail"), r.name(auditTable.name), r.col("replica"),
		strings.Join(actions, "', '"), at, r.instantSQL(cmp.Or(from, time.Unix(0, 0))))
	return r.queryOwn(ctx, auditTable, statement, []string{r.id}, func(row [][]byte) error {
		at, err := time.Parse(time.DateTime, string(row[0]))
		each(evidence.Event{At: at, Action: string(row[1]), Actor: string(row[2]), Reason: string(row[3]), Detail: string(row[4])})
		return err
	})
}

// Receipts returns every receipt of the latest jobs, the oldest first.
func (r *Replica) Receipts(ctx context.Context, jobs int) ([]ledger.Receipt, error) {
	return r.receiptsOfJobs(ctx, jobs, r.col("replica")+" = ?", r.id)
}

// receiptsOfJobs returns the receipts that a condition selects, of the latest jobs that have any.
func (r *Replica) receiptsOfJobs(ctx context.Context, jobs int, where string, args ...string) (receipts []ledger.Receipt, err error) {
	// The jobs are joined, because Snowflake documents LIMIT for no subquery but a scalar one.
	table, id := r.name(receiptsTable.name), r.col("job_id")
	statement := fmt.Sprintf("SELECT %s FROM %s, (SELECT %s AS id FROM %s WHERE %s GROUP BY %s ORDER BY MAX(%s) DESC LIMIT %d) AS j WHERE %s AND %s = j.id ORDER BY %s",
		r.col("document"), table, id, table, where, id, r.col("seq"), jobs, where, id, r.col("seq"))
	err = r.queryOwn(ctx, receiptsTable, statement, slices.Concat(args, args), func(row [][]byte) error {
		receipt, err := decodeReceipt(row[0])
		if receipt != nil {
			receipts = append(receipts, *receipt)
		}
		return err
	})
	return receipts, err
}

// queryOwn queries a shared table, which has no rows if it does not exist yet.
func (r *Replica) queryOwn(ctx context.Context, table ownTable, statement string, args []string, each func([][]byte) error) error {
	return r.Use(ctx, func(session Session) error {
		fields, err := session.Fields(ctx, r.name(table.name))
		if err != nil || len(fields) == 0 {
			return err
		}
		return session.Query(ctx, statement, args, each)
	})
}

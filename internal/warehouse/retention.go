package warehouse

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// lastingKinds keep their job's receipts for ever. A close's receipt vouches for its evidence. The others are the
// passes that a ledger can have under way: a later job skips their finished chunks, and `check` estimates from them.
var lastingKinds = []string{CloseKind, string(job.Backfill), string(job.Reread), string(job.Adoption), string(job.ExtendSince), string(job.Fill)}

// startsADay reports whether a commit is its replica's first of a day. Each replica's day starts at another time,
// so that few of them delete at once.
func (l *load) startsADay() bool {
	const day = 24 * time.Hour
	offset := time.Duration(crc32.ChecksumIEEE([]byte(l.id))) * time.Second % day
	dayOf := func(at time.Time) time.Time { return at.Add(offset).Truncate(day) }
	return !l.previous.IsZero() && dayOf(l.previous).Before(dayOf(l.receipt.CommittedAt))
}

// expireIfDue applies the retention once a day. A group does so for its members too.
func (l *load) expireIfDue(ctx context.Context, group string) {
	// Until a ledger has facts, EarliestSince may have to read every receipt.
	if l.ReceiptRetention == 0 || !l.startsADay() || l.receipt.Ledger.Facts == nil {
		return
	}
	l.deleteFrom(ctx, receiptsTable, func(ctx context.Context) error {
		return l.ExpireReceipts(ctx, group, l.batch.Job, time.Now().Add(-l.ReceiptRetention))
	})
}

// ExpireReceipts deletes the receipts of jobs that ended before a time, and audits that under a job's id. If a group
// is named, it also deletes those of the members that have been in one of its cuts.
//
// A job is kept whole, because `runs` would misreport a part of one. Each replica's latest job is kept, for its ledger
// and for its retries. A retry of any earlier job is fenced, whether or not it finds its receipt.
func (r *Replica) ExpireReceipts(ctx context.Context, group, jobID string, before time.Time) error {
	receipts, replica, id := r.name(receiptsTable.name), r.col("replica"), r.col("job_id")
	whose, args := replica+" = ?", []string{r.id}
	if group != "" {
		whose += fmt.Sprintf(" OR %[1]s IN (SELECT m.%[1]s FROM %[2]s AS m WHERE m.%[3]s = ? AND m.%[4]s > 0 AND m.%[5]s IS NOT NULL)",
			replica, r.name(membersTable.name), r.col("group_name"), r.col("seq"), r.col("cut_at"))
		args = append(args, group)
	}
	jobs := fmt.Sprintf("SELECT %[1]s, %[2]s, COUNT(*) AS n, MAX(%[3]s) AS ended, MAX(CASE WHEN %[4]s IN ('%[5]s') THEN 1 ELSE 0 END) AS lasting, "+
		"ROW_NUMBER() OVER (PARTITION BY %[1]s ORDER BY MAX(%[6]s) DESC) AS age FROM %[7]s WHERE %[8]s GROUP BY %[1]s, %[2]s",
		replica, id, r.col("committed_at"), r.col("kind"), strings.Join(lastingKinds, "', '"), r.col("seq"), receipts, whose)
	expired := "j.age > 1 AND j.lasting = 0 AND j.ended < " + r.instantSQL(before)
	audit := fmt.Sprintf("INSERT INTO %s (%s) SELECT %d, j.%s, %s, ?, 'expire', NULL, NULL, %s || ?, NULL FROM (%s) AS j WHERE %s GROUP BY j.%[4]s",
		r.name(auditTable.name), QuoteAll("", r.names(auditTable.fields)), ledger.Format, replica, r.instantSQL(time.Now()),
		r.dialect.Text("SUM(j.n)", intType), jobs, expired)
	detail := " receipts of jobs that ended before " + before.UTC().Format(time.RFC3339)
	// Loads only insert into this table, so its lock keeps none of them waiting.
	return r.Use(ctx, func(session Session) error {
		return transact(ctx, session, func() error {
			if entries, err := session.Exec(ctx, audit, append([]string{jobID, detail}, args...)...); err != nil || entries == 0 {
				return err
			}
			_, err := session.Exec(ctx, fmt.Sprintf("DELETE FROM %[1]s AS r USING (%[2]s) AS j WHERE r.%[3]s = j.%[3]s AND r.%[4]s = j.%[4]s AND %[5]s",
				receipts, jobs, replica, id, expired), args...)
			return err
		})
	})
}

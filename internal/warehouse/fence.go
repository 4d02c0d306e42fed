package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
)

// errOvertaken means that the fence moved between reading it and updating it.
var errOvertaken = errors.New("another commit came first")

func fenced(table Name) error {
	return fault.New(fault.Fenced, fmt.Sprintf("a newer job has claimed %s, so this one committed nothing more", table),
		"if that keeps happening, make sure that only one Temporal replicates this table")
}

// splitFence is the error for a fence of several rows, each of which could let another job through.
func (r *Replica) splitFence(rows int64) error {
	return fault.New(fault.Setup, fmt.Sprintf("%s must hold one row but holds %d, so it cannot keep a stale job out", r.fence, rows),
		"drop that table, which the next job makes again; the replica is unchanged")
}

// TakeEpoch takes a new epoch, after which no earlier job can commit. It fails if anything has committed
// since the survey, so that what the caller decided from the survey still stands.
func (r *Replica) TakeEpoch(ctx context.Context, survey Survey) (epoch int64, err error) {
	release, err := r.takeTurn(ctx, r.id)
	if err != nil {
		return 0, err
	}
	defer release()
	if !survey.Ready {
		if err := r.raiseFence(ctx, &survey); err != nil {
			return 0, err
		}
	}
	epoch = survey.epoch + 1
	err = r.Use(ctx, func(session Session) error {
		return r.moveFence(ctx, session, fmt.Sprintf("%s = %d, %s = %d", r.col("epoch"), epoch, r.col("seq"), survey.Seq()), survey.epoch, survey.fenceSeq)
	})
	switch {
	case errors.Is(err, errOvertaken):
		return 0, fenced(r.table)
	case err != nil:
		return 0, err
	}
	return epoch, nil
}

// raiseFence creates what a claim needs, and reads the fence into the survey.
func (r *Replica) raiseFence(ctx context.Context, survey *Survey) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	release, err := r.takeTurn(ctx, ddlTurn)
	if err != nil {
		return err
	}
	defer release()
	if err := r.create(ctx, r.fence, []field{{"epoch", intType}, {"seq", intType}}); err != nil {
		return err
	}
	return r.Use(ctx, func(session Session) error {
		if err := execAll(ctx, session, append(r.dialect.Prepare(), r.seedFence())...); err != nil {
			return err
		}
		err := r.readFence(ctx, session, "f."+r.col("seq"), nil, func(epoch int64, rest [][]byte) (err error) {
			survey.epoch = epoch
			survey.fenceSeq, err = parseInt(rest[0])
			return err
		})
		if err != nil {
			return err
		}
		// The fence was read after the receipts, so look again for a commit in between.
		var now Survey
		if err := r.readHead(ctx, session, &now); err != nil {
			return err
		}
		if now.Seq() != survey.Seq() {
			return fenced(r.table)
		}
		return nil
	})
}

// seedFence gives an empty fence its row, at an epoch that no job holds, in case it replaces one that
// was dropped. Two workers could both INSERT; a MERGE that may update takes Snowflake's table lock.
func (r *Replica) seedFence() string {
	return fmt.Sprintf("MERGE INTO %[1]s AS f USING (SELECT %[4]d AS e) AS s ON 1 = 1 "+
		"WHEN MATCHED THEN UPDATE SET %[3]s = f.%[3]s WHEN NOT MATCHED THEN INSERT (%[2]s, %[3]s) VALUES (s.e, 0)",
		r.fence, r.col("epoch"), r.col("seq"), time.Now().UnixMilli())
}

// readFence selects the epoch and further expressions from the fence, alias f. It does not call use
// if the fence has no row.
func (r *Replica) readFence(ctx context.Context, session Session, further string, args []string, use func(epoch int64, rest [][]byte) error) error {
	var rows int64
	err := session.Query(ctx, fmt.Sprintf("SELECT f.%s, %s FROM %s AS f", r.col("epoch"), further, r.fence), args, func(row [][]byte) error {
		rows++
		epoch, err := parseInt(row[0])
		if err != nil {
			return err
		}
		return use(epoch, row[1:])
	})
	if err == nil && rows > 1 {
		return r.splitFence(rows)
	}
	return err
}

// passFence is a transaction's first statement. It is an UPDATE, because a SELECT would let a stale
// transaction commit; and it comes first, so that its lock serialises the table's loads.
func (r *Replica) passFence(ctx context.Context, session Session, epoch, head int64) error {
	return r.moveFence(ctx, session, fmt.Sprintf("%s = %d", r.col("seq"), head+1), epoch, head)
}

// moveFence updates the fence if it still stands where the caller saw it.
func (r *Replica) moveFence(ctx context.Context, session Session, set string, epoch, seq int64) error {
	n, err := session.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s WHERE %s = %d AND %s = %d", r.fence, set, r.col("epoch"), epoch, r.col("seq"), seq))
	switch {
	case err != nil || n == 1:
		return err
	case n == 0:
		return errOvertaken
	default:
		return r.splitFence(n)
	}
}

// latest reads the head receipt, and the batch's own if it has committed.
func (r *Replica) latest(ctx context.Context, session Session, b *Batch) (head ledger.Receipt, committed *ledger.Receipt, err error) {
	receipts := r.name(receiptsTable.name)
	documents := fmt.Sprintf("(SELECT MAX(%s) FROM %s WHERE %s), (SELECT MAX(%s) FROM %s WHERE %s AND %s = ?)",
		r.col("document"), receipts, r.isHead(b.Lease.Seq), r.col("document"), receipts, r.receiptsFrom(b.Lease.Seq), r.col("batch_id"))
	var epoch int64
	err = r.readFence(ctx, session, documents, []string{r.id, r.id, r.id, b.ID}, func(standing int64, rest [][]byte) error {
		epoch = standing
		found, err := decodeReceipt(rest[0])
		if err != nil {
			return err
		}
		if found != nil {
			head = *found
		}
		committed, err = decodeReceipt(rest[1])
		return err
	})
	switch {
	case err != nil || committed != nil:
		return head, committed, err
	case epoch > b.Lease.Epoch:
		return head, nil, fenced(r.table)
	case epoch < b.Lease.Epoch || head.Seq < b.Lease.Seq:
		return head, nil, errOvertaken
	}
	return head, nil, nil
}

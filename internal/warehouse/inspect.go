package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Survey is what the target holds of one table.
type Survey struct {
	// Fields is empty if the replica does not exist.
	Fields []schema.Field
	Rows   int64
	// Head is the latest receipt, or nil.
	Head *ledger.Receipt
	// Ready says that bronze and the shared tables exist, and that the fence stands at the latest receipt.
	Ready bool
	// Foreign is for the caller to fill from FindForeign, when that is worth its statements.
	Foreign *Foreign

	epoch, fenceSeq int64
}

// Ledger is the latest receipt's, or empty.
func (s Survey) Ledger() ledger.Ledger {
	if s.Head == nil {
		return ledger.Ledger{}
	}
	return s.Head.Ledger
}

// Seq is the latest receipt's sequence number, or zero.
func (s Survey) Seq() int64 {
	if s.Head == nil {
		return 0
	}
	return s.Head.Seq
}

// Epoch is the one at which the fence stands.
func (s Survey) Epoch() int64 { return s.epoch }

// bronze is the bronze schema that the latest receipt names, if there is one and it does.
func (s Survey) bronze() string {
	if s.Head == nil {
		return ""
	}
	return s.Head.Ledger.Bronze
}

// Fields lists the replica's columns, or none if it does not exist.
func (r *Replica) Fields(ctx context.Context) (fields []schema.Field, err error) {
	err = r.Use(ctx, func(session Session) (err error) {
		fields, err = session.Fields(ctx, r.table)
		return err
	})
	return fields, err
}

// Survey looks at the table and changes nothing.
func (r *Replica) Survey(ctx context.Context) (Survey, error) { return r.surveyFrom(ctx, 0) }

// surveyFrom may miss the latest receipt if its sequence number is below least.
func (r *Replica) surveyFrom(ctx context.Context, least int64) (survey Survey, err error) {
	if survey.Fields, err = r.Fields(ctx); err != nil {
		return survey, err
	}
	// One query answers for a table in good order. If the target refuses it, find out which part is
	// missing; but a passing failure says nothing of that, and must not get bronze made again.
	if len(survey.Fields) > 0 {
		err := r.Use(ctx, func(session Session) error { return r.surveyWhole(ctx, session, &survey, least) })
		if survey.Ready || err != nil && fault.ClassOf(err) == fault.Transient {
			return survey, err
		}
	}
	err = r.Use(ctx, func(session Session) error { return r.surveyParts(ctx, session, &survey) })
	return survey, err
}

// SurveyExpecting is Survey for a caller who knows that a receipt was committed. If that is missing, it looks
// again at all receipts, and on a new session, because an older one may not see another's commit.
func (r *Replica) SurveyExpecting(ctx context.Context, seq int64) (Survey, error) {
	survey, err := r.surveyFrom(ctx, seq)
	if err != nil || survey.Seq() >= seq {
		return survey, err
	}
	if r.dialect.Traits().Remote {
		r.target.Renew()
	}
	return r.Survey(ctx)
}

func (r *Replica) surveyWhole(ctx context.Context, session Session, survey *Survey, least int64) error {
	// Naming a column of ours makes the target refuse the query if somebody's table has taken bronze's place.
	bronze := fmt.Sprintf("(SELECT COUNT(b.%s) FROM %s AS b WHERE 1 = 0)", r.col(schema.KeyHashColumn), r.bronzeTable)
	further := fmt.Sprintf("f.%s, (SELECT COUNT(*) FROM %s), (SELECT MAX(%s) FROM %s WHERE %s), %s",
		r.col("seq"), r.table, r.col("document"), r.name(receiptsTable.name), r.isHead(least), bronze)
	if !r.prepared {
		further += ", " + probe(r.shared())
	}
	found := false
	err := r.readFence(ctx, session, further, []string{r.id, r.id}, func(epoch int64, rest [][]byte) (err error) {
		found, survey.epoch = true, epoch
		for i, into := range []*int64{&survey.fenceSeq, &survey.Rows} {
			if *into, err = parseInt(rest[i]); err != nil {
				return err
			}
		}
		survey.Head, err = decodeReceipt(rest[2])
		return err
	})
	// A fence that stands elsewhere is another pipeline's, or one left in an earlier bronze schema.
	survey.Ready = found && err == nil && survey.fenceSeq == survey.Seq() &&
		(survey.bronze() == "" || strings.EqualFold(survey.bronze(), r.bronze))
	return err
}

func (r *Replica) surveyParts(ctx context.Context, session Session, survey *Survey) (err error) {
	if len(survey.Fields) > 0 {
		if survey.Rows, err = r.count(ctx, session); err != nil {
			return err
		}
	}
	if !r.prepared {
		if receipts, err := session.Fields(ctx, r.name(receiptsTable.name)); err != nil || len(receipts) == 0 {
			return err
		}
	}
	return r.readHead(ctx, session, survey)
}

func (r *Replica) readHead(ctx context.Context, session Session, survey *Survey) error {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s", r.col("document"), r.name(receiptsTable.name), r.isHead(0))
	return session.Query(ctx, statement, []string{r.id, r.id}, func(row [][]byte) (err error) {
		survey.Head, err = decodeReceipt(row[0])
		return err
	})
}

func (r *Replica) count(ctx context.Context, session Session) (int64, error) {
	return queryInt(ctx, session, "SELECT COUNT(*) FROM "+r.table.String())
}

// isHead selects the replica's latest receipt, unless that is below least. It takes the replica's id twice.
func (r *Replica) isHead(least int64) string {
	return fmt.Sprintf("%[1]s AND %[2]s = (SELECT MAX(%[2]s) FROM %[3]s WHERE %[1]s)", r.receiptsFrom(least), r.col("seq"), r.name(receiptsTable.name))
}

// receiptsFrom selects the replica's receipts from a sequence number, and takes its id. The number is a literal,
// because Snowflake skips no micro-partition for the result of a subquery.
func (r *Replica) receiptsFrom(least int64) string {
	return fmt.Sprintf("%s = ? AND %s >= %d", r.col("replica"), r.col("seq"), least)
}

func decodeReceipt(document []byte) (*ledger.Receipt, error) {
	if document == nil {
		return nil, nil
	}
	var receipt ledger.Receipt
	if err := json.Unmarshal(document, &receipt); err != nil {
		return nil, fault.Wrap(fault.Data, fmt.Errorf("a receipt in _tm_receipts is damaged: %w", err),
			"restore that table from before it was edited")
	}
	if err := checkFormat(int64(receipt.Format)); err != nil {
		return nil, err
	}
	return &receipt, nil
}

// Committed returns a batch's receipt, or nil if the batch has not committed. Least is its lease's Seq.
func (r *Replica) Committed(ctx context.Context, batch string, least int64) (receipt *ledger.Receipt, err error) {
	err = r.Use(ctx, func(session Session) (err error) {
		receipt, err = r.receiptOf(ctx, session, batch, least)
		return err
	})
	return receipt, err
}

func (r *Replica) receiptOf(ctx context.Context, session Session, batch string, least int64) (receipt *ledger.Receipt, err error) {
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s = ?",
		r.col("document"), r.name(receiptsTable.name), r.receiptsFrom(least), r.col("batch_id"))
	err = session.Query(ctx, statement, []string{r.id, batch}, func(row [][]byte) (err error) {
		receipt, err = decodeReceipt(row[0])
		return err
	})
	return receipt, err
}

// FinishedChunks returns the chunks of a pass that have committed.
func (r *Replica) FinishedChunks(ctx context.Context, pass string) (map[int]bool, error) {
	finished := map[int]bool{}
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s = ? AND %s = ?",
		r.col("chunk"), r.name(receiptsTable.name), r.col("replica"), r.col("pass_id"))
	err := r.query(ctx, statement, []string{r.id, pass}, func(row [][]byte) error {
		chunk, err := parseInt(row[0])
		finished[int(chunk)] = true
		return err
	})
	return finished, err
}

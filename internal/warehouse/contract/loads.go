package contract

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// hour returns instants in a fixed order.
func hour(n int) time.Time { return time.Date(2026, 3, 29, n, 0, 0, 0, time.UTC) }

func loading(t *trial) {
	s := t.scratch(notes())
	chunk := warehouse.Batch{Origin: ledger.Origin{Kind: "backfill", Pass: "first", Chunk: 7}, Mark: job.Mark{At: hour(1)}}
	first := s.batch(chunk, row{"1", "a"}, row{"2", "b"}, row{"3", "c"}, row{"4", "d"})
	s.load("the first load", first, job.Counts{Inserted: 4})
	s.load("a load of an equal, a changed and a new row",
		s.batch(warehouse.Batch{}, row{"1", "a"}, row{"2", "changed"}, row{"5", "e"}), job.Counts{Inserted: 1, Updated: 1})

	retry := s.batch(warehouse.Batch{Mark: job.Mark{At: hour(2)}}, row{"2", "stale"})
	retry.ID = first.ID
	again := s.load("a batch that is run twice", retry, job.Counts{Inserted: 4})
	expect(t, "the watermark of a batch that is run twice", hour(1), again.Mark.At.UTC())

	t.exec(fmt.Sprintf("UPDATE %s SET %s = 'edited' WHERE %s = 3", s.Name(), t.col("note"), t.col("id")))
	s.load("a forced load", s.batch(warehouse.Batch{Force: true, Recount: true}, row{"3", "c"}), job.Counts{Updated: 1})

	s.holds("three loads", row{"1", "a"}, row{"2", "changed"}, row{"3", "c"}, row{"4", "d"}, row{"5", "e"})
	s.standsAt(3, 5)
	s.bronzeHolds("three loads", row{"c"})
	s.nothingIsStaged()
	receiptsOf(s, first)
}

// receiptsOf looks up the first of three batches in each way that there is.
func receiptsOf(s *scratch, first warehouse.Batch) {
	t := s.t
	committed, err := s.Committed(t.ctx, first.ID, first.Lease.Seq)
	t.must("look up a batch", err)
	expect(t, "whether the first batch has a receipt", true, committed != nil)

	finished, err := s.FinishedChunks(t.ctx, first.Pass)
	t.must("look up a pass", err)
	expect(t, "the finished chunks", "map[7:true]", fmt.Sprint(finished))

	batchesOf := func(receipts []ledger.Receipt, err error) (batches []row) {
		t.must("list receipts", err)
		for _, receipt := range receipts {
			batches = append(batches, row{receipt.Batch})
		}
		return batches
	}
	t.expectRows("the receipts of the last two jobs", batchesOf(s.Receipts(t.ctx, 2)), row{"batch-2"}, row{"batch-4"})
	t.expectRows("the parts of a batch", batchesOf(s.CommittedParts(t.ctx, "batch", first.Lease.Seq)), row{first.ID}, row{"batch-2"}, row{"batch-4"})
	t.expectRows("the parts of a batch that has none", batchesOf(s.CommittedParts(t.ctx, first.ID, first.Lease.Seq)))
	t.expectRows("the receipts of the last backfill", batchesOf(s.LatestOfKinds(t.ctx, first.Kind, "reread")), row{first.ID})

	t.must("expire receipts", s.ExpireReceipts(t.ctx, "", "job-5", time.Now().Add(time.Hour)))
	t.expectRows("the receipts that never expire", batchesOf(s.Receipts(t.ctx, 9)), row{first.ID}, row{"batch-4"})
	entries, err := s.Details(t.ctx, "expire", 9)
	t.must("read the audit", err)
	expect(t, "the start of its entry", "[1 receipts", fmt.Sprintf("%.11s", fmt.Sprint(entries)))
}

func (s *scratch) bronzeHolds(after string, want ...row) {
	s.t.expectRows("bronze after "+after, s.t.query(fmt.Sprintf("SELECT %s FROM %s", s.t.col("note"), s.Bronze())), want...)
}

// nothingIsStaged asks the stage itself, because a load only logs a failure to remove its files.
func (s *scratch) nothingIsStaged() {
	if s.Dialect().Traits().Name != "snowflake" {
		return
	}
	if s.Dialect().Traits().ExternalStage {
		files, err := s.ExternalFiles(s.t.ctx)
		s.t.must("list the stage", err)
		expect(s.t, "the files left on the stage", "[]", fmt.Sprint(files))
		return
	}
	stage := warehouse.Name{Schema: s.Bronze().Schema, Table: "_TM_STAGE"}
	s.t.expectRows("the files left on the stage", s.t.query(fmt.Sprintf("LIST '@%s/%s/'", stage, s.name)))
}

func rollingBack(t *trial) {
	s := t.scratch(notes())
	s.load("the first load", s.batch(warehouse.Batch{}, row{"1", "kept"}), job.Counts{Inserted: 1})

	damaged := s.batch(warehouse.Batch{}, row{"1", "lost"}, row{"2", "b"}, row{"3", "c"}, row{"4", "d"})
	for _, path := range damaged.Rows.Paths[len(damaged.Rows.Paths)/2:] {
		t.must("damage a file", os.WriteFile(path, []byte("this is not a Parquet file"), 0o600))
	}
	_, err := s.Load(t.ctx, damaged)
	if err == nil {
		t.mismatch("a load of a damaged file", "a rollback", "that it committed")
	} else if _, undone := errors.AsType[*warehouse.RolledBack](err); !undone {
		t.must("a load of a damaged file: expected a rollback", err)
	}
	s.bronzeHolds("a failed COPY", row{"kept"})

	// Here every statement succeeds, so only the ROLLBACK undoes the TRUNCATE and the COPY.
	twice := s.batch(warehouse.Batch{}, row{"1", "lost"}, row{"7", "one"}, row{"7", "other"})
	twice.Rows.Unique = false
	_, err = s.Load(t.ctx, twice)
	t.expectRefusal("a batch that holds a key twice", err, fault.Data, "id=7")
	s.bronzeHolds("a refused batch", row{"kept"})

	s.holds("two failed loads", row{"1", "kept"})
	s.standsAt(1, 1)
	s.nothingIsStaged()
}

func fencing(t *trial) {
	const says = "a newer job has claimed"
	s := t.scratch(notes())
	beforeCommit := s.survey()
	s.fill(row{"1", "kept"})
	_, err := s.TakeEpoch(t.ctx, beforeCommit)
	t.expectRefusal("a claim that overlooks a commit", err, fault.Fenced, says)

	stale, beforeClaim := s.batch(warehouse.Batch{}, row{"1", "stale"}), s.survey()
	s.claim(beforeClaim)
	_, err = s.TakeEpoch(t.ctx, beforeClaim)
	t.expectRefusal("a claim that overlooks another", err, fault.Fenced, says)
	_, err = s.Load(t.ctx, stale)
	t.expectRefusal("a load under an old epoch", err, fault.Fenced, says)

	s.load("a commit under the new epoch", s.batch(warehouse.Batch{}), job.Counts{})
	s.holds("a stale load", row{"1", "kept"})
	s.standsAt(2, 1)
	if s.Dialect().Traits().Name == "snowflake" {
		aborting(s)
		s.holds("an aborted transaction", row{"1", "kept"})
		s.bronzeHolds("an aborted transaction", row{"kept"})
	}
}

// aborting ends a transaction from outside, as Snowflake does with an idle one. Whether the session's
// next statements then fail is not documented. They must not be committed.
func aborting(s *scratch) {
	t := s.t
	update := fmt.Sprintf("UPDATE %s SET %s = 'aborted'", s.Name(), t.col("note"))
	err := t.store.Use(t.ctx, func(session warehouse.Session) error {
		run := func(statements ...string) error {
			for _, statement := range statements {
				if _, err := session.Exec(t.ctx, statement); err != nil {
					return err
				}
			}
			return nil
		}
		var id rows
		if !t.must("begin a transaction", run("BEGIN", update)) ||
			!t.must("ask for the transaction's id", session.Query(t.ctx, "SELECT CURRENT_TRANSACTION()", nil, id.add)) {
			return t.err
		}
		t.exec(fmt.Sprintf("SELECT SYSTEM$ABORT_TRANSACTION(%s)", id[0][0]))
		return run("TRUNCATE TABLE "+s.Bronze().String(), update, "COMMIT")
	})
	if err == nil {
		t.mismatch("the COMMIT of an aborted transaction", "an error", "that it succeeded")
	}
}

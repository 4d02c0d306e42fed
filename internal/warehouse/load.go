package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Mode says how a batch's rows meet those in the replica.
type Mode int

// The modes.
const (
	// Upsert writes the rows that are new or whose hash differs.
	Upsert Mode = iota
	// Append is Upsert for rows that cannot be in the replica yet.
	Append
	// Compare is Upsert by value, for a replica that has no hashes yet.
	Compare
	// Replace is Upsert, and also deletes every row that is not in the batch.
	Replace
)

// Batch is everything that one transaction commits.
type Batch struct {
	// ID holds only letters, digits and hyphens. A batch commits at most once.
	ID    string
	Lease job.Lease
	ledger.Origin

	Rows Rows
	Mode Mode
	// Backfills says that the rows fill a replica that was empty, even if the Mode is not Append.
	Backfills bool
	// Force rewrites rows whose hash is equal.
	Force bool
	// Duplicated are keys that the replica holds more than once. Their rows are removed before the merge.
	Duplicated []schema.Key

	// Delete are keys that are known to be absent from the source.
	Delete []schema.Key
	// MoreDeletes, if set, calls each with further such keys, which are too many for memory.
	MoreDeletes func(each func(keys []schema.Key, repaired bool) error) error
	Soft        bool
	// RemoveFlagged deletes the rows that soft deletes have left in the replica.
	RemoveFlagged bool
	// TakeOver is set when loads begin to keep another tool's columns true.
	TakeOver TakeOver
	// Guard vets a Replace before it deletes some of the replica's live rows. Its error ends the load.
	Guard func(gone, live int64) error
	// History records the batch's versions in the history table, as seen at this time; zero for none.
	History time.Time

	// Books is nil if the table has no movements to record. Repaired are sorted keys whose rows no sync brought.
	Books    *Books
	Repaired []schema.Key

	// Lists changes the replica's stored key lists.
	Lists []ListChange
	Audit []Entry
	// Evidence is a close to store.
	Evidence *Evidence

	Mark job.Mark
	// Recount takes the replica's row count afresh instead of carrying it forward.
	Recount bool
	// Created says that the job found neither a replica nor a receipt, so there are no earlier rows to ask about.
	Created bool
	// CountFlagged counts the soft-deleted rows, for a transition that needs the number of live ones.
	CountFlagged bool
	// DeletesAreDrift says that no sync would have brought the deletes.
	DeletesAreDrift bool
	// Closed refers to the Evidence.
	Closed *job.Closed
	// Transitions lead from the latest receipt's ledger to this one's.
	Transitions []ledger.Transition
}

// Rows is a batch's Parquet files.
type Rows struct {
	Paths []string
	// Folder is where they are staged. It is named per attempt.
	Folder string
	Count  int64
	// Read is the rows and time that finding them took, which the receipt records.
	Read     job.Counts
	ReadTime time.Duration
	// First and Last bound the key's first column, if Bounded.
	First, Last int64
	Bounded     bool
	// Unique says that the source enforces the key, so bronze need not be checked for duplicates.
	Unique bool
}

// maxOvertakes bounds how often a load starts again because another worker's chunk committed first.
const maxOvertakes = 50

// Load stages a batch and commits it with its receipt, all or nothing. If the batch has committed
// before, it loads nothing and returns that receipt.
func (r *Replica) Load(ctx context.Context, b Batch) (ledger.Receipt, error) {
	load := &load{Replica: r, batch: &b}
	if err := r.prepareBooks(ctx, &b); err != nil {
		return ledger.Receipt{}, err
	}
	if len(b.Rows.Paths) > 0 {
		defer r.unstage(ctx, b.Rows.Folder)
		if err := load.stage(ctx); err != nil {
			return ledger.Receipt{}, err
		}
	}
	release, err := r.takeTurn(ctx, r.id)
	if err != nil {
		return ledger.Receipt{}, err
	}
	defer release()
	for range maxOvertakes {
		// Being overtaken discards the session, and a new one sees the commit that came first.
		err = r.Use(ctx, func(session Session) error { return load.attempt(ctx, session) })
		if err == nil {
			r.tidy(ctx, "", load)
			r.sweep(ctx, load)
		}
		if !errors.Is(err, errOvertaken) && !errors.Is(err, ErrRecovered) {
			return load.receipt, err
		}
	}
	return ledger.Receipt{}, fenced(r.table)
}

// unstage is best effort: files are named per attempt, so a leftover is never loaded.
func (r *Replica) unstage(ctx context.Context, folder string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := r.Unstage(ctx, folder); err != nil {
		slog.Warn("staged files were not removed", "folder", folder, "error", err)
	}
}

// Unstage removes the staged files under a folder.
func (r *Replica) Unstage(ctx context.Context, folder string) error {
	if !r.dialect.Traits().Remote {
		return nil // There are none, and a session could mean waiting for the file.
	}
	return r.Use(ctx, func(session Session) error { return session.Unstage(ctx, r.fenceFolder()+folder) })
}

// load is one batch on its way in.
type load struct {
	*Replica
	batch     *Batch
	staged    Staged
	stageTime time.Duration
	// takesEpoch says that the commit itself moves the fence to the lease's epoch.
	takesEpoch bool

	session Session
	// batchRows is where statements find the batch: in bronze, or in a view that stands for it.
	batchRows Name
	// started is by this worker's clock. now is the commit's _tm_loaded_at, which may be later.
	started, now time.Time
	// grown is the change in the replica's row count.
	grown   int64
	receipt ledger.Receipt

	journal journal
	watched []watched
	// duplicated is Batch.Duplicated, sorted.
	duplicated []schema.Key
	// cleared says that a list has rows to purge after the commit.
	cleared bool
	// previous is when the receipt before this one was committed.
	previous time.Time
}

func (l *load) stage(ctx context.Context) error {
	started := time.Now()
	defer func() { l.stageTime = time.Since(started) }()
	return observe.Span(ctx, "stage", func(ctx context.Context) error {
		return l.Use(ctx, func(session Session) (err error) {
			l.staged, err = session.Stage(ctx, l.folder(), l.batch.Rows.Paths)
			return err
		})
	})
}

func (l *load) attempt(ctx context.Context, session Session) error {
	head, committed, err := l.latest(ctx, session, l.batch)
	if err != nil {
		return err
	}
	if committed != nil {
		l.receipt = *committed
		return nil
	}
	if err := l.begin(ctx, session, head); err != nil {
		return err
	}
	if err := planCompaction(ctx, session, l); err != nil {
		return err
	}
	err = transact(ctx, session, func() error {
		if err := l.passFence(ctx, session, l.batch.Lease.Epoch, head.Seq); err != nil {
			return err
		}
		return l.apply(ctx)
	})
	if err != nil || !l.dialect.Traits().Remote {
		return err
	}
	return l.confirm(ctx)
}

// begin starts the receipt that will follow another. It comes before the transaction.
func (l *load) begin(ctx context.Context, session Session, head ledger.Receipt) (err error) {
	l.session, l.started, l.grown, l.previous = session, time.Now(), 0, head.CommittedAt
	l.receipt = ledger.Receipt{
		Format: ledger.Format, Seq: head.Seq + 1, Batch: l.batch.ID, Origin: l.batch.Origin, Mark: l.batch.Mark,
		Counts: l.batch.Rows.Read, Read: l.batch.Rows.ReadTime, Stage: l.stageTime, Ledger: head.Ledger,
	}
	l.journal, l.watched = journal{lines: map[Movement]evidence.Tally{}, changed: map[string]int64{}}, watchedBy(head.Ledger.Books, l.batch)
	l.duplicated = slices.Compact(slices.Sorted(slices.Values(l.batch.Duplicated)))
	if l.now = l.started.UTC().Truncate(time.Microsecond); !l.batch.Created {
		l.now, err = l.nextLoadedAt(ctx, session, head.Ledger, l.started)
	}
	return err
}

// apply writes the batch and its receipt, in a transaction that has passed the fence.
func (l *load) apply(ctx context.Context) error {
	for _, step := range []func(context.Context) error{l.removeFlagged, l.write, l.remove, l.takeOver, l.changeLists, l.writeMovements, l.writeAudit, l.writeReceipt} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// confirm reads the receipt back, because Snowflake aborts an idle transaction that blocks another,
// and may then answer its COMMIT with success. The stored receipt may be that of a later attempt.
func (l *load) confirm(ctx context.Context) error {
	stored, err := l.receiptOf(ctx, l.session, l.batch.ID, l.receipt.Seq)
	if err != nil {
		return err
	}
	if stored == nil {
		return fault.New(fault.Transient, fmt.Sprintf("the target accepted the COMMIT of a load into %s, but had aborted its transaction", l.table),
			"nothing of it was kept; the next attempt loads it again")
	}
	l.receipt = *stored
	return nil
}

// RolledBack marks the error of a transaction that was undone.
type RolledBack struct{ Err error }

func (e *RolledBack) Error() string { return "the load was rolled back: " + e.Err.Error() }
func (e *RolledBack) Unwrap() error { return e.Err }

// transact commits work or rolls it back. A failed COMMIT has an unknown outcome, which the retry
// learns from the receipt.
func transact(ctx context.Context, session Session, work func() error) error {
	if _, err := session.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := work(); err != nil {
		// The rollback must be sent even when ctx has ended. If it fails, discarding the session undoes the work.
		undo, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, _ = session.Exec(undo, "ROLLBACK")
		return &RolledBack{err}
	}
	return observe.Span(ctx, "COMMIT", func(ctx context.Context) error { return execAll(ctx, session, "COMMIT") })
}

func (l *load) writeAudit(ctx context.Context) error {
	for _, entry := range l.batch.Audit {
		if err := l.insertEntry(ctx, l.session, entry); err != nil {
			return err
		}
	}
	if l.batch.Evidence != nil {
		return l.insertEvidence(ctx, l.session, *l.batch.Evidence)
	}
	return nil
}

func (l *load) writeReceipt(ctx context.Context) (err error) {
	r, b := &l.receipt, l.batch
	stored := ledger.StoreRows{Rows: r.Ledger.Rows + l.grown, LoadedAt: l.now, Bronze: l.bronze, Soft: b.Soft, RemovedFlagged: b.RemoveFlagged}
	if b.Recount {
		if stored.Rows, err = l.count(ctx, l.session); err != nil {
			return err
		}
	}
	if b.CountFlagged {
		if stored.Flagged, err = queryInt(ctx, l.session, fmt.Sprintf("SELECT COUNT(*) FROM %s AS r WHERE NOT (%s)", l.table, l.live())); err != nil {
			return err
		}
	}
	if r.Closed = b.Closed; b.DeletesAreDrift {
		r.Counts.Drift = r.Counts.Deleted
	}
	r.Apply(r.Ledger, slices.Concat([]ledger.Transition{stored}, l.moved(), b.Transitions)...)
	r.CommittedAt, r.Load = time.Now().UTC(), time.Since(l.started)
	document, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encode the receipt: %w", err)
	}
	after, verified := r.Ledger, r.Ledger.Verified
	n, err := l.insertWhere(ctx, l.session, receiptsTable, l.whereBronzeIsFull(),
		after.Table, itoa(r.Seq), r.Batch, r.Job, r.Kind, r.Pass, strconv.Itoa(r.Chunk),
		itoa(r.Counts.RowsRead), itoa(r.Counts.Inserted), itoa(r.Counts.Updated), itoa(r.Counts.Deleted),
		instant(r.CommittedAt), instant(r.Mark.At), after.Owner,
		strconv.FormatBool(after.Complete), itoa(after.Rows), instant(after.Scope.Admitted),
		instant(after.LoadedThrough()), instant(verified.Deletes), instant(verified.Writes), instant(verified.Values),
		itoa(verified.Drift), verified.Unverified, string(document))
	if err == nil && n == 0 {
		return fault.New(fault.Transient, fmt.Sprintf("%s was replaced during a load", l.bronzeTable), "nothing of it was kept; the next attempt loads it again")
	}
	return err
}

// whereBronzeIsFull guards the receipt. No fence stops DDL, so an attempt that was given up for dead may have
// replaced bronze since the COPY. On a local target, Shape waits for the load's turn.
func (l *load) whereBronzeIsFull() string {
	if l.batch.Rows.Count == 0 || !l.dialect.Traits().Remote {
		return ""
	}
	return fmt.Sprintf(" WHERE (SELECT COUNT(*) FROM %s) = %d", l.bronzeTable, l.batch.Rows.Count)
}

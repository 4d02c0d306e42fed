package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/job"
)

// Log is a table's publication and replication slot, which share one name. They are the only things
// that Tidemark creates in a source.
type Log struct {
	source *Source
	Name   string
	// Replaces counts the slots that are dropped once this one has their changes. They stand in for the spare ones.
	Replaces int
}

var notInSlotNames = regexp.MustCompile(`[^a-z0-9]+`)

// LogName is the name that a new log gets.
func LogName(pipeline, schemaName, table, database string) string {
	// Slots are named across the whole server, in at most 63 plain characters.
	sum := sha256.Sum256([]byte(database + "/" + pipeline + "/" + schemaName + "." + table))
	plain := notInSlotNames.ReplaceAllString(strings.ToLower(pipeline+"_"+table), "_")
	return fmt.Sprintf("tidemark_%.44s_%x", plain, sum[:4])
}

// IsLogName reports whether LogName could have made a name. Such a name needs no quotes.
var IsLogName = regexp.MustCompile(`^tidemark_[a-z0-9_]+_[0-9a-f]{8}$`).MatchString

// Log returns a log, whether or not it exists.
func (s *Source) Log(name string) *Log { return &Log{source: s, Name: name} }

// Slot is the state of a replication slot.
type Slot struct {
	Exists bool
	// Usable is false if the slot is gone, or has lost its WAL.
	Usable    bool
	Confirmed uint64
	// Retained is the bytes of WAL that it keeps, and Behind those that it has not confirmed. Room is how many
	// more the server will keep for it.
	Retained, Behind, Room int64
}

// Slot reads the slot's state.
func (l *Log) Slot(ctx context.Context) (slot Slot, err error) {
	err = l.source.use(ctx, func(conn *pgx.Conn) (err error) {
		slot, err = l.slot(ctx, conn)
		return err
	})
	return slot, err
}

func (l *Log) slot(ctx context.Context, conn *pgx.Conn) (slot Slot, err error) {
	err = conn.QueryRow(ctx, `SELECT true, restart_lsn IS NOT NULL AND wal_status <> 'lost',
		coalesce(confirmed_flush_lsn - '0/0', 0)::bigint, coalesce(pg_current_wal_lsn() - restart_lsn, 0)::bigint,
		coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::bigint, coalesce(safe_wal_size, $2)
		FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`, l.Name, int64(math.MaxInt64),
	).Scan(&slot.Exists, &slot.Usable, &slot.Confirmed, &slot.Retained, &slot.Behind, &slot.Room)
	if errors.Is(err, pgx.ErrNoRows) {
		return slot, nil
	}
	return slot, err
}

// Retained returns the bytes of WAL that each of some slots keeps, and leaves out those that do not exist.
func (s *Source) Retained(ctx context.Context, names []string) (bytes []int64, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	err = s.use(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT coalesce(pg_current_wal_lsn() - restart_lsn, 0)::bigint
			FROM pg_replication_slots WHERE slot_name = ANY ($1) AND database = current_database()`, names)
		bytes, err = pgx.CollectRows(rows, pgx.RowTo[int64])
		return err
	})
	return bytes, err
}

// Logs names the slots and publications in the database that some pipeline has made.
func (s *Source) Logs(ctx context.Context) (names []string, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
			UNION SELECT pubname::text FROM pg_publication ORDER BY 1`)
		names, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return !IsLogName(name) }), err
}

// Mend runs the statements that Inspect found the publication to need.
func (l *Log) Mend(ctx context.Context, state LogState) (_ LogState, err error) {
	if state.pending != nil {
		state.Publication, err = l.alter(ctx, state.pending...)
		state.pending, state.Harm = nil, ""
	}
	return state, err
}

// alter runs statements that only an owner may. They queue for a lock that migrations need too, so not for long;
// but for long enough that autovacuum gives it up.
func (l *Log) alter(ctx context.Context, statements ...string) (now job.Publication, err error) {
	script := strings.Join(statements, "; ")
	err = l.source.transact(ctx, readWrite, func(tx *transaction) error {
		_, err := tx.Exec(ctx, "SET LOCAL lock_timeout = 1500; "+script)
		if hasCode(err, insufficientPrivilege) {
			return fault.Wrap(fault.Setup, fmt.Errorf("the source says: %w", err), "have the DBA run this, then try again:  "+script+";")
		}
		if hasCode(err, lockNotAvailable) {
			return fault.Wrap(fault.Transient, fmt.Errorf("change the publication %s: %w", l.Name, err), "let the migration or VACUUM of the table finish")
		}
		if err != nil {
			return err
		}
		p, err := l.publication(ctx, tx.Conn)
		now = p.Publication
		return err
	})
	return now, err
}

const dropSlotSQL = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()"

// Drop removes the slot and the publication, if they exist.
func (l *Log) Drop(ctx context.Context) error {
	err := l.source.use(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, dropSlotSQL, l.Name)
		return err
	})
	if err != nil {
		return err
	}
	return l.dropPublication(ctx)
}

func (l *Log) dropPublication(ctx context.Context) error {
	_, err := l.alter(ctx, "DROP PUBLICATION IF EXISTS "+l.Name)
	return err
}

// DropSQL is what Drop does, for a DBA to run.
func (l *Log) DropSQL() string {
	return fmt.Sprintf("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%[1]s'; DROP PUBLICATION IF EXISTS %[1]s;", l.Name)
}

// AwaitWriters waits for the transactions that have written to the table and are still open. What they
// wrote while the table was out of the publication is never decoded, so a comparison must come after them.
func (l *Log) AwaitWriters(ctx context.Context, r *Relation) error {
	const writers = `WITH RECURSIVE family(oid) AS (
		SELECT $1::text::regclass::oid UNION SELECT i.inhrelid FROM pg_inherits i JOIN family f ON i.inhparent = f.oid)
		SELECT ARRAY(SELECT DISTINCT virtualtransaction FROM pg_locks JOIN family ON relation = family.oid
		WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND mode = 'RowExclusiveLock' AND granted
		AND ($2::text[] IS NULL OR virtualtransaction = ANY ($2) OR pid IS NULL))`
	const cause = "the publication was altered, and transactions that had written to the table by then are still open"
	defer observe.Waiting(ctx, "")
	var open []string
	for deadline := time.Now().Add(l.source.settings.TransactionWait); time.Now().Before(deadline) || open == nil; {
		err := l.source.use(ctx, func(conn *pgx.Conn) error { return conn.QueryRow(ctx, writers, r.base(), open).Scan(&open) })
		if err != nil || len(open) == 0 {
			return err
		}
		observe.Waiting(ctx, cause)
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return fault.New(fault.Setup, cause+". No rows were read", "let them end; source.transaction_wait sets the wait")
}

// walSegment is the usual size of the files in which WAL is kept and discarded.
const walSegment = 16 << 20

// Advance lets the source discard the log up to a position that has been committed in the target.
func (l *Log) Advance(ctx context.Context, lsn uint64) error {
	return l.source.use(ctx, func(conn *pgx.Conn) error {
		moved, err := conn.Exec(ctx, `SELECT pg_replication_slot_advance(slot_name, $2::text::pg_lsn) FROM pg_replication_slots
			WHERE slot_name = $1 AND confirmed_flush_lsn < $2::text::pg_lsn`, l.Name, pglogrepl.LSN(lsn).String())
		if err != nil || moved.RowsAffected() == 0 {
			return err
		}
		// An advance moves the slot's start only to the first restart point that it passes, and a second one to the last.
		// Without that, the source would keep this WAL until the next sync, and decode it again then.
		_, err = conn.Exec(ctx, `SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) FROM pg_replication_slots
			WHERE slot_name = $1 AND confirmed_flush_lsn - restart_lsn > $2::bigint`, l.Name, walSegment)
		return err
	})
}

package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
)

// spareSlots stay free for others: pg_basebackup takes one, and a new standby another.
const spareSlots = 2

// CheckRoom fails unless some more slots would leave the spare ones free.
func (s *Source) CheckRoom(ctx context.Context, more int) error {
	return s.checkRoom(ctx, more, spareSlots)
}

// CheckRoom is the source's, for this log's slot.
func (l *Log) CheckRoom(ctx context.Context, more int) error {
	return l.source.checkRoom(ctx, more, max(spareSlots-l.Replaces, 0))
}

func (s *Source) checkRoom(ctx context.Context, more, spare int) error {
	return s.use(ctx, func(conn *pgx.Conn) error {
		var most, taken int
		if err := conn.QueryRow(ctx, "SELECT current_setting('max_replication_slots')::int, count(*) FROM pg_replication_slots").Scan(&most, &taken); err != nil {
			return err
		}
		if taken+more+spare <= most {
			return nil
		}
		return fault.New(fault.Setup,
			fmt.Sprintf("the source has too few replication slots: max_replication_slots is %d, %d are taken, `changes: log` needs %d more, and %d stay free for backups and standbys", most, taken, more, spare),
			fmt.Sprintf("raise max_replication_slots to at least %d and restart PostgreSQL, or use a cursor for some tables", taken+more+spare))
	})
}

// Start makes a new slot, and returns the position from which it has every change. If it fails, it leaves no slot or
// publication that it made. It replaces only the old slot, which the caller saw before it passed the fence: any other
// may be a newer job's, with changes that no receipt has yet.
func (l *Log) Start(ctx context.Context, r *Relation, old Slot) (lsn uint64, err error) {
	l.source.makingSlot.Lock()
	defer l.source.makingSlot.Unlock()
	state, err := l.Inspect(ctx, r, true)
	if err != nil {
		return 0, err
	}
	if !state.Exists {
		if err := l.CheckRoom(ctx, 1); err != nil {
			return 0, err
		}
	}
	// A slot cannot decode changes from before its publication, so that comes first.
	if _, err := l.Mend(ctx, state); err != nil {
		return 0, err
	}
	return l.createSlot(ctx, old, false, state.Gap != "")
}

// createSlot replaces the old slot, if there was one. A failover slot survives the promotion of a standby that keeps slots in step.
func (l *Log) createSlot(ctx context.Context, old Slot, failover, madePublication bool) (lsn uint64, err error) {
	const duplicateObject = "42710"
	var taken bool
	err = l.source.use(ctx, func(conn *pgx.Conn) error {
		err := l.dropIfStill(ctx, conn, old)
		if err != nil {
			return err
		}
		observe.Waiting(ctx, "the replication slot is made once open transactions have ended")
		defer observe.Waiting(ctx, "")
		options := ""
		if failover && majorVersion(conn) >= 17 {
			options = ", failover => true"
		}
		err = conn.QueryRow(ctx, "SELECT (lsn - '0/0')::bigint FROM pg_create_logical_replication_slot($1, 'pgoutput'"+options+")", l.Name).Scan(&lsn)
		if hasCode(err, lockNotAvailable) {
			return fault.New(fault.Transient, "no replication slot was made, because a transaction on the source stayed open", "let it end, or raise source.lock_timeout")
		}
		taken = hasCode(err, duplicateObject)
		return err
	})
	if taken {
		err = l.source.use(ctx, func(conn *pgx.Conn) error { return l.whyTaken(ctx, conn) })
	}
	if err == nil && !old.Exists {
		// Another worker may have counted at the same time.
		err = l.CheckRoom(ctx, 0)
	}
	if err != nil {
		undo, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = l.undoStart(undo, Slot{Exists: lsn != 0, Confirmed: lsn}, madePublication) // The receipts name what is left, so the next job or `remove` finds it.
	}
	return lsn, err
}

// dropIfStill drops the slot unless another has taken its place.
func (l *Log) dropIfStill(ctx context.Context, conn *pgx.Conn, seen Slot) error {
	_, err := conn.Exec(ctx, dropSlotSQL+" AND $2 AND coalesce(confirmed_flush_lsn - '0/0', 0)::bigint = $3", l.Name, seen.Exists, seen.Confirmed)
	return err
}

func (l *Log) whyTaken(ctx context.Context, conn *pgx.Conn) error {
	var database string
	var own bool
	err := conn.QueryRow(ctx, `SELECT coalesce(max(database), ''), coalesce(bool_and(database = current_database()), true)
		FROM pg_replication_slots WHERE slot_name = $1`, l.Name).Scan(&database, &own)
	switch {
	case err != nil:
		return err
	case own:
		return fault.New(fault.Fenced, "another job has made the replication slot meanwhile, so this one left it alone",
			"if that keeps happening, make sure that only one Temporal replicates this table")
	}
	return fault.New(fault.Setup, fmt.Sprintf("the source's database %s has a replication slot named %s, so no other can be made. It was left alone", ident(database), l.Name),
		"if nothing reads it, have the DBA run this in that database:  "+l.DropSQL())
}

// undoStart leaves a newer job's slot, and the publication that it needs.
func (l *Log) undoStart(ctx context.Context, made Slot, publication bool) error {
	if err := l.source.use(ctx, func(conn *pgx.Conn) error { return l.dropIfStill(ctx, conn, made) }); err != nil || !publication {
		return err
	}
	if left, err := l.Slot(ctx); err != nil || left.Exists {
		return err
	}
	return l.dropPublication(ctx)
}

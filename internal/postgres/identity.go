package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// Identity says which database this is, and how far its history has come. System, Timeline and LSN are
// zero if the server refuses to tell them.
type Identity struct {
	System   string
	Database string
	OID      uint32
	Timeline int64
	// LSN is the end of the WAL that is safely on disk.
	LSN uint64
	// Xid is the oldest transaction that is still open, or else the next.
	Xid     uint64
	Standby bool
	// Started is when the server started.
	Started time.Time
	Version string
	Role    string
	// Clock is the source's time. A standby has seen nothing after its last replayed commit, so that is its clock.
	Clock time.Time
	// Behind is how far a standby's clock is behind, unless it has replayed all that its primary has written.
	Behind time.Duration
	// Undetectable says what goes unnoticed because of the functions that the server refuses.
	Undetectable []string
}

// SameServer reports whether two identities were read from one run of one server.
func (id Identity) SameServer(other Identity) bool {
	return id.Started.Equal(other.Started) && id.Standby == other.Standby
}

// optional is a reading that Tidemark can do without. Aurora refuses several, and a DBA may revoke any.
type optional struct {
	sql, functions, undetectable string
}

var (
	systemReading = optional{"(SELECT system_identifier FROM pg_control_system())", "pg_control_system", "another server with the same database in source.url"}

	// Each list has the system, the timeline and the LSN first.
	primaryReadings = []optional{
		systemReading,
		{"('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int", "pg_current_wal_lsn or pg_walfile_name", "a restore to a new timeline"},
		{"(pg_current_wal_flush_lsn() - '0/0')::bigint", "pg_current_wal_flush_lsn", "a restore that has as many transactions as the last load saw"},
	}
	standbyReadings = []optional{
		systemReading,
		{"(SELECT timeline_id FROM pg_control_checkpoint())", "pg_control_checkpoint", "a restore to a new timeline"},
		{"(pg_last_wal_replay_lsn() - '0/0')::bigint", "pg_last_wal_replay_lsn", "a standby that has less than the last load saw"},
		{"coalesce(" + micros("pg_last_xact_replay_timestamp()") + "::text, 'none')", "pg_last_xact_replay_timestamp", "a standby that lags by more than the overlap"},
		{micros("(SELECT checkpoint_time FROM pg_control_checkpoint())"), "pg_control_checkpoint", "how far a standby is before its first replayed commit"},
		{"EXISTS (SELECT FROM pg_stat_wal_receiver) AND coalesce(pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn(), false)",
			"pg_last_wal_receive_lsn or pg_stat_wal_receiver", "a standby that has stopped replaying"},
	}
)

// Identify reads the source's identity.
func (s *Source) Identify(ctx context.Context) (id Identity, err error) {
	if s.cut != nil {
		return s.cut.Source, nil
	}
	err = s.transact(ctx, readOnly, func(tx *transaction) (err error) {
		id, err = tx.identify(ctx)
		return err
	})
	return id, err
}

func (tx *transaction) identify(ctx context.Context) (id Identity, err error) {
	id.Standby, id.Started = tx.standby, tx.started
	// The transaction's start is not later than its snapshot.
	err = tx.QueryRow(ctx, `SELECT datname::text, oid, txid_snapshot_xmin(txid_current_snapshot()), current_setting('server_version'), session_user::text, now()
		FROM pg_database WHERE datname = current_database()`).Scan(&id.Database, &id.OID, &id.Xid, &id.Version, &id.Role, &id.Clock)
	if err != nil {
		return id, err
	}
	id.Clock = id.Clock.UTC()
	readings := primaryReadings
	if id.Standby {
		readings = standbyReadings
	}
	cells, err := tx.readOptional(ctx, readings)
	if err != nil {
		return id, err
	}
	id.System, id.Timeline, id.LSN = cells[0], number(cells[1]), uint64(number(cells[2]))
	for i, reading := range readings {
		if cells[i] == "" {
			id.Undetectable = append(id.Undetectable, reading.undetectable+" ("+reading.functions+")")
		}
	}
	if id.Standby {
		id.followReplay(cells[3], cells[4], cells[5])
	}
	return id, nil
}

// followReplay sets a standby's clock. Until it has replayed a commit, its last checkpoint is the latest
// instant that it can vouch for.
func (id *Identity) followReplay(lastCommit, checkpoint, caughtUp string) {
	if lastCommit == "none" {
		lastCommit = checkpoint
	}
	now := id.Clock
	id.Clock = cmp.Or(instant(lastCommit), now)
	if caughtUp == "f" {
		id.Behind = max(now.Sub(id.Clock), 0)
	}
}

// readOptional returns each reading's text, or "" if it is refused. The connection remembers refusals,
// since each is an error in the server's log.
func (tx *transaction) readOptional(ctx context.Context, readings []optional) ([]string, error) {
	const memory = "refused readings"
	refused, _ := tx.PgConn().CustomData()[memory].([]string)
	list := make([]string, len(readings))
	for i, reading := range readings {
		if list[i] = reading.sql; slices.Contains(refused, reading.sql) {
			list[i] = "NULL"
		}
	}
	cells, err := tx.try(ctx, strings.Join(list, ", "))
	if cells != nil || err != nil {
		return cells, err
	}
	for _, sql := range list {
		cell, err := tx.try(ctx, sql)
		if err != nil {
			return nil, err
		}
		if cell == nil {
			cell, refused = []string{""}, append(refused, sql)
		}
		cells = append(cells, cell...)
	}
	tx.PgConn().CustomData()[memory] = refused
	return cells, nil
}

// try selects a list of expressions. It returns nil, and the transaction goes on, if the server refuses one.
func (tx *transaction) try(ctx context.Context, list string) ([]string, error) {
	const notInState, notSupported, noFunction = "55000", "0A000", "42883"
	cells, err := lastRow(ctx, tx.Conn, "SAVEPOINT try; SELECT "+list+"; RELEASE try")
	if hasCode(err, insufficientPrivilege, notInState, notSupported, noFunction) {
		_, err = tx.Exec(ctx, "ROLLBACK TO try; RELEASE try")
		return nil, err
	}
	return cells, err
}

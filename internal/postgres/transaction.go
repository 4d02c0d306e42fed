package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
)

// The ways to begin a transaction. Each is spelt out, because a role may have other defaults.
const (
	readOnly    = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"
	oneSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	readWrite   = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE"
)

const (
	// maxStarts bounds how often a transaction starts again before the step counts as failed.
	maxStarts = 10
	// beginTimeout ends the wait for a pooler that has no session to give.
	beginTimeout = 20 * time.Second
)

// errStartAgain marks a transaction that ended for a reason that the next one need not meet.
var errStartAgain = errors.New("the read had to start again")

// transaction is an open transaction. Every statement runs in one, so that no setting outlives it:
// behind a pooler, the session goes to the application next.
type transaction struct {
	*pgx.Conn
	pooled *pgxpool.Conn
	// pid is the server's own, which behind a pooler is not the one that the driver was told.
	pid     int32
	standby bool
	// started is when the server started, which tells servers and their restarts apart.
	started time.Time
	// interrupted ends, with the cause, when the lock watcher ends the transaction.
	interrupted context.Context
}

type longKey struct{}

// Long marks a context's reads as long ones, which leave a connection free for short ones.
func Long(ctx context.Context) context.Context { return context.WithValue(ctx, longKey{}, true) }

// use runs work in a read-only transaction.
func (s *Source) use(ctx context.Context, work func(*pgx.Conn) error) error {
	return s.transact(ctx, readOnly, func(tx *transaction) error { return work(tx.Conn) })
}

// transact runs work in a transaction that gives way to any session that waits for its locks. It then
// runs work again.
func (s *Source) transact(ctx context.Context, begin string, work func(*transaction) error) error {
	if s.cut != nil {
		return s.cut.within(ctx, work)
	}
	if ctx.Value(longKey{}) != nil {
		if err := s.longWork.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.longWork.Release(1)
	}
	if err := s.work.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.work.Release(1)
	for starts := 1; ; starts++ {
		err := s.attempt(ctx, begin, work)
		if !errors.Is(err, errStartAgain) {
			return classify(err)
		}
		if starts == maxStarts {
			return fault.Wrap(fault.Transient, fmt.Errorf("%d times in a row, %w", starts, err), "run the command again once the source's migrations have ended")
		}
		if err := sleep(ctx, time.Duration(starts-1)*50*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s *Source) attempt(ctx context.Context, begin string, work func(*transaction) error) error {
	watch, err := s.watcher.join(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = watch.leave() }()
	tx, err := s.begin(ctx, begin, watch.server)
	if err != nil {
		return err
	}
	// The pool drops a connection that is returned in a transaction.
	defer tx.pooled.Release()
	watch.guard(tx)
	if err = work(tx); err == nil {
		_, err = tx.Exec(ctx, "COMMIT")
	} else {
		_, _ = tx.Exec(ctx, "ROLLBACK")
	}
	if cause := watch.leave(); cause != nil {
		_ = tx.Close(ctx) // Its socket is closed already, which the driver may not have noticed.
		if err != nil {
			return cause
		}
	}
	return err
}

// begin opens a transaction: on the server that started at the given time, unless that is zero.
func (s *Source) begin(ctx context.Context, begin string, server time.Time) (tx *transaction, err error) {
	for range 2*maxStarts + s.pool.Config().MaxConns {
		pooled, acquireErr := s.acquire(ctx)
		if acquireErr != nil {
			return nil, acquireErr
		}
		tx = &transaction{Conn: pooled.Conn(), pooled: pooled}
		err = tx.begin(ctx, begin+s.localSettings(ctx, tx.Conn))
		if err == nil && (server.IsZero() || server.Equal(tx.started)) {
			return tx, nil
		}
		// The server may have closed the connection while it was idle.
		stale := tx.IsClosed() && ctx.Err() == nil && !isClassified(classify(err))
		pooled.Release()
		if err != nil && !stale {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	s.Reconnect()
	return nil, fault.New(fault.Transient, "connections to the source keep reaching different servers",
		"if that goes on, name one server in source.url, or add target_session_attrs=primary")
}

// acquire waits for one of our own connections if the role, or the server, allows no more.
func (s *Source) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	for refusals, pause := 0, 20*time.Millisecond; ; pause = min(2*pause, time.Second) {
		conn, err := s.pool.Acquire(ctx)
		if err == nil {
			return conn, nil
		}
		// One of ours is the watcher's. One that has just closed counts on the server a moment longer.
		if s.pool.Stat().TotalConns() < 2 {
			refusals++
		}
		if !hasCode(err, tooManyConnections) || refusals > 5 {
			return nil, s.connectError(err)
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (tx *transaction) begin(ctx context.Context, statements string) error {
	limited, cancel := context.WithTimeout(ctx, beginTimeout)
	defer cancel()
	row, err := lastRow(limited, tx.Conn, statements+"; SELECT pg_backend_pid(), pg_is_in_recovery(), "+micros("pg_postmaster_start_time()"))
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return fault.New(fault.Transient, fmt.Sprintf("the source did not begin a transaction within %s", beginTimeout),
			"if source.url names a pooler, give its pool as many connections for this role as source.max_connections, and at least two")
	}
	if err != nil {
		return err
	}
	tx.pid, tx.standby, tx.started = int32(number(row[0])), row[1] == "t", instant(row[2])
	return nil
}

// localSettings are the statements that keep a role's or a database's defaults from changing a read.
func (s *Source) localSettings(ctx context.Context, conn *pgx.Conn) string {
	settings := mapping.SessionSettings(conn.PgConn().ParameterStatus("server_encoding"))
	settings["lock_timeout"] = strconv.FormatInt(patience(ctx, s.settings.LockTimeout).Milliseconds(), 10)
	// A chunk takes as long as it takes. Giving way protects the application instead.
	settings["statement_timeout"], settings["idle_in_transaction_session_timeout"], settings["tcp_user_timeout"] = "0", "0", "0"
	if majorVersion(conn) >= 17 {
		settings["transaction_timeout"] = "0"
	}
	// With row security off, a query that a policy would filter fails instead of hiding rows.
	settings["row_security"] = "off"
	settings["jit"] = "off"
	// If our machine vanishes, the source lets go of the snapshot and its lock in minutes, not hours.
	settings["tcp_keepalives_idle"], settings["tcp_keepalives_interval"] = "60", "10"
	var statements strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&statements, "; SET LOCAL %s = %s", name, literal(settings[name]))
	}
	return statements.String()
}

func majorVersion(conn *pgx.Conn) (major int) {
	_, _ = fmt.Sscanf(conn.PgConn().ParameterStatus("server_version"), "%d", &major) // Every server reports it.
	return major
}

// lastRow runs several statements in one round trip, and returns the last row that any yields. NULL is "".
func lastRow(ctx context.Context, conn *pgx.Conn, statements string) (row []string, err error) {
	results, err := conn.PgConn().Exec(ctx, statements).ReadAll()
	for _, result := range results {
		for _, cells := range result.Rows {
			row = row[:0]
			for _, cell := range cells {
				row = append(row, string(cell))
			}
		}
	}
	return row, err
}

// micros is SQL for a time as the number that instant reads.
func micros(expression string) string {
	return "(extract(epoch FROM " + expression + ") * 1000000)::bigint"
}

// number and instant read a cell of lastRow, where NULL is the zero value.
func number(cell string) int64 {
	n, _ := strconv.ParseInt(cell, 10, 64)
	return n
}

func instant(cell string) time.Time {
	if cell == "" {
		return time.Time{}
	}
	return time.UnixMicro(number(cell)).UTC()
}

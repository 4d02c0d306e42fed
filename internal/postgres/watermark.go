package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/job"
	"github.com/tidemark-dev/tidemark/internal/observe"
)

// grace is how long a reading waits for transactions that hide their start. Most end within it, and
// one that has ended needs no bound.
const grace = 500 * time.Millisecond

// transaction is an open transaction. Start is nil if it hides when it began.
type transaction struct {
	ID    string
	Start *time.Time
	Who   string
}

// openSessions lists sessions in a transaction, whether or not they have an xid yet. Every transaction
// holds the lock on its own virtual id, and pg_locks shows that to every role.
const openSessions = `
	SELECT a.pid || '/' || coalesce(l.virtualxid, ''), a.xact_start,
	       format('session %s (role %s, application %L)', a.pid, a.usename, a.application_name)
	FROM pg_stat_activity a
	LEFT JOIN pg_locks l ON l.pid = a.pid AND l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.granted
	WHERE a.datname = current_database() AND a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()
	  AND (a.xact_start IS NOT NULL OR l.pid IS NOT NULL)
	  AND NOT (a.application_name = '` + applicationName + `' AND a.usename = session_user AND a.backend_xid IS NULL)
	  AND a.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)`

const preparedTransactions = `
	SELECT transaction::text, NULL::timestamptz, format('prepared transaction %L (role %s)', gid, owner)
	FROM pg_prepared_xacts WHERE database = current_database()`

// Watermark returns an instant such that every transaction which began before it has ended, so that any
// later snapshot sees its rows. It must be called before that snapshot is taken.
func (s *Source) Watermark(ctx context.Context, previous job.Mark) (mark job.Mark, err error) {
	var standby bool
	err = s.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT pg_is_in_recovery(), "+sourceClock).Scan(&standby, &mark.Clock)
	})
	mark.Clock = mark.Clock.UTC()
	mark.At = mark.Clock
	if err != nil || standby {
		return mark, err
	}
	pin := func(at time.Time, who string) {
		if at.Before(mark.At) {
			mark.At, mark.PinnedBy = at.UTC(), who
		}
	}
	first := previous.At.IsZero()
	sessions, err := s.outlast(ctx, openSessions, first)
	if err != nil {
		return mark, err
	}
	for _, t := range sessions {
		if t.Start != nil {
			pin(*t.Start, t.Who)
			continue
		}
		before, noted := previous.Hidden[t.ID]
		switch {
		case noted:
		case len(previous.Hidden) == 0:
			// The previous reading may have seen its start, with a privilege that has since been revoked.
			before = previous.At
		default:
			before = previous.Clock // It was not open then.
		}
		if mark.Hidden == nil {
			mark.Hidden = map[string]time.Time{}
		}
		mark.Hidden[t.ID] = before
		pin(before, t.Who)
	}
	// Prepared ones come second: a session that ended meanwhile may have become one.
	prepared, err := s.outlast(ctx, preparedTransactions, first)
	for _, t := range prepared {
		pin(previous.At, t.Who)
	}
	return mark, err
}

// outlast lists transactions, and drops those that hide their start if they end soon enough. For a first
// watermark there is no earlier one to fall back on, so they all must.
func (s *Source) outlast(ctx context.Context, query string, first bool) ([]transaction, error) {
	hidden := func(t transaction) bool { return t.Start == nil }
	open, err := s.transactions(ctx, query)
	started, patience := time.Now(), grace
	if first {
		patience = s.settings.TransactionWait
		defer observe.Waiting(ctx, "")
	}
	for pause := 5 * time.Millisecond; err == nil && slices.ContainsFunc(open, hidden); pause = min(2*pause, 200*time.Millisecond) {
		who := open[slices.IndexFunc(open, hidden)].Who
		switch waited := time.Since(started); {
		case waited > patience && first:
			return nil, fault.New(fault.Setup,
				fmt.Sprintf("no first watermark could be taken in %s: %s is open, and hides when it began. No rows were read", patience, who),
				"let it end, or grant the role pg_read_all_stats (prepared transactions must end); source.transaction_wait sets the wait")
		case waited > patience:
			return open, nil
		case waited > grace:
			observe.Waiting(ctx, who+" must end before the first watermark can be taken")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		var still []transaction
		still, err = s.transactions(ctx, query)
		open = slices.DeleteFunc(open, func(t transaction) bool {
			return hidden(t) && !slices.ContainsFunc(still, func(u transaction) bool { return u.ID == t.ID })
		})
	}
	return open, err
}

func (s *Source) transactions(ctx context.Context, query string) (open []transaction, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, query)
		open, err = pgx.CollectRows(rows, pgx.RowToStructByPos[transaction])
		return err
	})
	return open, err
}

package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

// Cut is one snapshot of many tables. It has one connection, so it never waits for another while it holds locks,
// and it serves one goroutine.
type Cut struct {
	// Source is the server. The snapshot sees all that came before its clock.
	Source Identity

	source *Source
	tx     *transaction
	// locked are the relations that the cut holds from start to end.
	locked []uint32
	// xmax and open tell which transactions the snapshot sees.
	xmax uint64
	open []uint64
	// inserted is a WAL position after every commit that the snapshot sees. It is zero without the log.
	inserted uint64
	// reached is Snapshot.Reached.
	reached uint64
	// spare says that a second connection is reserved.
	spare bool
	// described is the member that was read last.
	described *Relation
}

// ErrGaveWay marks a cut that ended so as not to wait for a lock, or to keep another session waiting.
var ErrGaveWay = errStartAgain

// ErrLockTaken is ErrGaveWay for a lock on a partition or an index.
var ErrLockTaken = fmt.Errorf("%w, because another session holds a lock", errStartAgain)

// Locked is the error of a cut that could not lock a table at once.
type Locked struct{ Table config.Table }

func (e *Locked) Error() string { return "another session has locked " + e.Table.ID() }
func (e *Locked) Unwrap() error { return ErrGaveWay }

// noWait stands in for NOWAIT, which only LOCK TABLE has. A cut that waited with other tables locked could deadlock
// with a migration, or keep the application queued behind one.
const noWait = "SET LOCAL lock_timeout = 5"

// Cut runs work in one snapshot, once.
func (s *Source) Cut(ctx context.Context, withLog bool, work func(*Cut) error) error {
	before, err := s.Identify(ctx)
	if err != nil {
		return err
	}
	if err := s.work.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.work.Release(1)
	// Long reads may have all other connections, so the cut does not wait for a second one.
	c := &Cut{source: s, spare: withLog && s.work.TryAcquire(1)}
	if c.spare {
		defer s.work.Release(1)
	} else if withLog {
		if err := s.hastenFlush(ctx); err != nil {
			return classify(err)
		}
	}
	return classify(s.attempt(ctx, oneSnapshot, func(tx *transaction) (err error) {
		if c.tx = tx; withLog {
			if err := c.readPosition(ctx); err != nil {
				return err
			}
		}
		if c.Source, err = tx.identify(ctx); err != nil {
			return err
		}
		if !c.Source.SameServer(before) {
			return ErrOtherServer
		}
		// A standby replays on, so only what it said before a snapshot holds for that snapshot.
		if c.reached = c.Source.LSN; before.Standby {
			c.Source = before
		}
		if _, err := tx.Exec(ctx, noWait); err != nil {
			return err
		}
		return work(c)
	}))
}

// readPosition comes after the snapshot was taken. The flush position would miss an asynchronous commit that it sees.
func (c *Cut) readPosition(ctx context.Context) error {
	return c.tx.QueryRow(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_snapshot_xmax(s), ARRAY(SELECT txid_snapshot_xip(s))
		FROM txid_current_snapshot() AS s`).Scan(&c.inserted, &c.xmax, &c.open)
}

// Limit is Snapshot.Limit, for the rest of the cut.
func (c *Cut) Limit(ctx context.Context, d time.Duration) error {
	_, err := c.tx.Exec(ctx, limitSQL(d))
	return err
}

// Reader returns the source as the snapshot has it: each of its reads runs in the cut.
func (c *Cut) Reader() *Source { return &Source{connections: c.source.connections, cut: c} }

// within runs work in a savepoint, and rolls that back. Its settings and its locks on indexes and partitions end with
// it, or a large group would fill the server's lock table; and its error does not end the cut.
func (c *Cut) within(ctx context.Context, work func(*transaction) error) error {
	if _, err := c.tx.Exec(ctx, "SAVEPOINT member"); err != nil {
		return c.ended(err)
	}
	err := work(c.tx)
	if _, undoErr := c.tx.Exec(ctx, "ROLLBACK TO member; RELEASE member"); undoErr != nil {
		return c.ended(undoErr)
	}
	if hasCode(err, lockNotAvailable) {
		return ErrLockTaken
	}
	return classify(err)
}

// ended is the error of a cut that has lost its transaction, which is no member's fault.
func (c *Cut) ended(err error) error {
	return cmp.Or(context.Cause(c.tx.interrupted), fault.Wrap(fault.Transient, fmt.Errorf("the cut's snapshot was lost: %w", err), "the next attempt takes a new one"))
}

// tablesPerStatement bounds the planner's work, and the locks on indexes that one statement holds.
const tablesPerStatement = 50

// Lock locks the tables until the cut ends. It returns the errors of those that cannot be read, by their place.
func (c *Cut) Lock(ctx context.Context, tables []config.Table) (refused map[int]error, err error) {
	refused = map[int]error{}
	for first := 0; first < len(tables); first += tablesPerStatement {
		some := tables[first:min(first+tablesPerStatement, len(tables))]
		if c.lock(ctx, some...) == nil {
			continue
		}
		for i, table := range some {
			switch err := c.lock(ctx, table); {
			case err == nil:
			case hasCode(err, lockNotAvailable):
				return nil, &Locked{table}
			case fault.ClassOf(classify(err)) == fault.Transient:
				return nil, err
			default:
				refused[first+i] = classify(err)
			}
		}
	}
	c.locked, err = checkLocks(ctx, c.tx.Conn, "a member", nil, []uint32{})
	return refused, err
}

// lock only parses a query, as Snapshot.lock does.
func (c *Cut) lock(ctx context.Context, tables ...config.Table) error {
	var queries []string
	for _, table := range tables {
		queries = append(queries, (&Relation{Table: table}).lockingQuery())
	}
	if _, err := c.tx.Exec(ctx, "SAVEPOINT locks; SET LOCAL row_security = on"); err != nil {
		return err
	}
	_, err := c.tx.PgConn().Prepare(ctx, "", strings.Join(queries, " UNION ALL "), nil)
	end := "SET LOCAL row_security = off; RELEASE locks"
	if err != nil {
		end = "ROLLBACK TO locks; RELEASE locks"
	}
	_, endErr := c.tx.Exec(ctx, end)
	return cmp.Or(endErr, err)
}

// LockHolder names a session that holds, or waits for, a lock that keeps readers from a table, its partitions or
// its indexes. It is empty if there is none any more.
func (s *Source) LockHolder(ctx context.Context, table config.Table) (who string, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		oid, _, err := locate(ctx, conn, table.Schema, table.Name)
		if err != nil {
			return err
		}
		return conn.QueryRow(ctx, family+`SELECT coalesce((
			SELECT CASE WHEN l.pid IS NULL THEN 'a prepared transaction' ELSE format('session %s (role %s, application %L)', l.pid, a.usename, a.application_name) END
			FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
			WHERE l.mode = 'AccessExclusiveLock' AND l.locktype = 'relation' AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
			ORDER BY l.relation IN (SELECT oid FROM family UNION ALL SELECT indexrelid FROM pg_index JOIN family ON indrelid = family.oid) DESC, l.granted DESC
			LIMIT 1), '')`, oid).Scan(&who)
	})
	return who, err
}

// LockTimeout is how long a read may wait for a table's lock.
func (s *Source) LockTimeout() time.Duration { return s.settings.LockTimeout }

// TransactionWait is how long a job may wait for open transactions to end.
func (s *Source) TransactionWait() time.Duration { return s.settings.TransactionWait }

// CountLocks returns about how many locks a cut of some tables holds at most, and how many the server has room for.
// A cut locks every table throughout, and the partitions and indexes of those that one statement reads.
func (s *Source) CountLocks(ctx context.Context, tables []config.Table) (needed, room int64, err error) {
	entries, err := s.Catalog(ctx, tables)
	if err != nil {
		return 0, 0, err
	}
	oids := make([]uint32, len(entries))
	for i, entry := range entries {
		oids[i] = entry.OID
	}
	err = s.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `WITH RECURSIVE family(root, oid) AS (
			  SELECT oid, oid FROM unnest($1::oid[]) AS oid UNION SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = oid),
			largest AS (SELECT count(DISTINCT oid) - 1 + count(indexrelid) AS locks FROM family LEFT JOIN pg_index ON indrelid = oid GROUP BY root ORDER BY 1 DESC LIMIT $2)
			SELECT cardinality($1) + (SELECT coalesce(sum(locks), 0)::bigint FROM largest), current_setting('max_locks_per_transaction')::bigint *
			  (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int)`, oids, tablesPerStatement).Scan(&needed, &room)
	})
	return needed, room, err
}

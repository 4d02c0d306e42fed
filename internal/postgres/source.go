// Package postgres reads the source. It needs only SELECT, except for `changes: log`.
package postgres

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

const (
	// applicationName marks our sessions, which never write and so never hold a watermark back.
	applicationName = "tidemark"
	connectTimeout  = 5 * time.Second
	// readBuffer is far above the driver's 8 kB, which would cost a system call for every 50 rows.
	readBuffer = 256 << 10
)

// Source is a PostgreSQL database.
type Source struct {
	*connections
	// cut is set in the view of the source that Cut.Reader returns.
	cut *Cut
}

// connections is what all views of a source share.
type connections struct {
	pool     *pgxpool.Pool
	settings config.Source
	maskKey  []byte

	// work counts the connections besides the lock watcher's, and longWork those that long reads may take.
	work, longWork *semaphore.Weighted
	watcher        *lockWatcher
	limiters       limiters
	// makingSlot keeps two tables from both taking the last slot that may be taken.
	makingSlot sync.Mutex
}

// Open returns the source without connecting to it.
func Open(settings config.Source, maskKey []byte) (*Source, error) {
	url, err := settings.ConnString()
	if err != nil {
		return nil, err
	}
	c, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errBadURL
	}
	work := max(settings.MaxConnections-1, 1)
	c.MaxConns = int32(work + 1)
	c.MaxConnIdleTime = 5 * time.Minute
	c.PingTimeout = connectTimeout
	// A named statement would outlive its transaction, and a pooler may give the next one another session.
	c.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	// BeforeConnect is too late: by then the pool has put in two minutes.
	c.ConnConfig.ConnectTimeout = cmp.Or(c.ConnConfig.ConnectTimeout, signInTimeout(settings))
	tune(&c.ConnConfig.Config)
	c.BeforeConnect = func(ctx context.Context, c *pgx.ConnConfig) error {
		route(&c.Config, settings)
		return readCredentials(ctx, &c.Config, settings)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), c)
	if err != nil {
		return nil, fmt.Errorf("set up the source's connections: %w", err)
	}
	s := &Source{connections: &connections{
		pool: pool, settings: settings, maskKey: maskKey,
		work: semaphore.NewWeighted(int64(work)), longWork: semaphore.NewWeighted(int64(max(work-1, 1))),
	}}
	s.watcher = newLockWatcher(s)
	return s, nil
}

func tune(c *pgconn.Config) {
	c.RuntimeParams["application_name"] = applicationName
	c.RuntimeParams["client_encoding"] = "UTF8"
	// A zone from PGTZ or the URL would hide the one that the writers get.
	maps.DeleteFunc(c.RuntimeParams, func(name, _ string) bool { return strings.EqualFold(name, "timezone") })
	c.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	// Without a cancel request, a stopped job's query would run on in the source.
	c.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: time.Second}
	}
}

// Close closes the source's connections.
func (s *Source) Close() {
	s.watcher.close()
	s.pool.Close()
}

// Reconnect gives up the connections, so that source.url may reach its first host again.
func (s *Source) Reconnect() { s.pool.Reset() }

// Gate runs a `wait_for` query in a read-only transaction, and reports whether it yields true.
func (s *Source) Gate(ctx context.Context, query string) (open bool, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		// The extended protocol admits one statement only.
		result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil).Read()
		if result.Err != nil {
			return fmt.Errorf("wait_for: %w", result.Err)
		}
		if len(result.Rows) == 0 {
			return nil
		}
		const boolOID = 16
		if len(result.Rows) > 1 || len(result.FieldDescriptions) != 1 || result.FieldDescriptions[0].DataTypeOID != boolOID {
			return fault.New(fault.Usage, "wait_for must yield one boolean", "write it like SELECT NOT EXISTS (SELECT FROM jobs WHERE running)")
		}
		open = string(result.Rows[0][0]) == "t"
		return nil
	})
	return open, err
}

func ident(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// literal quotes text in a way that does not depend on standard_conforming_strings.
func literal(text string) string { return "E'" + escapeLiteral.Replace(text) + "'" }

var escapeLiteral = strings.NewReplacer(`\`, `\\`, `'`, `''`)

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Package duckdb is the embedded target.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

const (
	// linger keeps the file open between a job's steps and while it reads a range, and lets people in while a job waits.
	linger = 5 * time.Second
	// lockPatience bounds the wait for somebody else to close the file.
	lockPatience = 10 * time.Minute
)

// Options configure the target.
type Options struct {
	Path string
	// Memory is DuckDB's limit in bytes, beyond which it spills to disk. Zero is a limit that grows as needed.
	Memory int64
	// ReadOnly shares the file with other readers, and treats a missing file as empty.
	ReadOnly bool
}

// Target is a DuckDB file, held open only while it is in use: the file admits one writer.
type Target struct {
	options Options
	memory  *memory

	mu       sync.Mutex
	database *driver.Connector
	// unlink removes what plainPath made for the open database.
	unlink   func() error
	sessions int
	// receiver names the open database's function for Stream. It is empty until that is needed.
	receiver string
	// invalid says that DuckDB refuses every statement until the file is opened again.
	invalid bool
	idle    *time.Timer
	// lent says that another process may have the file.
	lent bool
}

// Open returns the target without touching the file.
func Open(options Options) *Target {
	return &Target{options: options, memory: newMemory(options.Memory)}
}

// Dialect implements warehouse.Target.
func (t *Target) Dialect() warehouse.Dialect { return dialect{} }

// Session implements warehouse.Target. It waits while another process holds the file.
func (t *Target) Session(ctx context.Context) (warehouse.Session, error) {
	if err := checkPath(t.options.Path); err != nil {
		return nil, err
	}
	conn, err := t.awaitConnection(ctx)
	if err != nil {
		return nil, err
	}
	return &session{target: t, conn: conn}, nil
}

// errInvalidInUse is a reason to wait: DuckDB keeps an invalid database until its last connection closes.
var errInvalidInUse = errors.New("DuckDB stopped after an error, and steps that used it have not ended")

func (t *Target) awaitConnection(ctx context.Context) (*driver.Conn, error) {
	deadline := time.Now().Add(lockPatience)
	defer observe.Waiting(ctx, "")
	for {
		before := t.memory.now()
		conn, err := t.connect(ctx)
		var held, remedy string
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, errLent):
			held, deadline = err.Error(), time.Now().Add(lockPatience)
			observe.Waiting(ctx, held)
		case errors.Is(err, errInvalidInUse):
			held, remedy = err.Error(), "restart the worker, or run the command again"
		case strings.Contains(err.Error(), "Could not set lock"):
			held, remedy = t.options.Path+" is open in another program"+holder(err), "close it there, and run the command again"
			observe.Waiting(ctx, held+"; close it there to let Tidemark carry on")
		case !outOfMemory(err):
			return nil, fault.Wrap(fault.Setup, fmt.Errorf("open %s: %w", t.options.Path, err),
				"check target.duckdb: its folder must exist and be writable, and the file must be a DuckDB database")
		case t.memory.relieve(ctx, before, wholeFile):
			continue // Opening replays the write-ahead log.
		default:
			return nil, t.memory.exhausted(fmt.Errorf("open %s: %w", t.options.Path, err))
		}
		if time.Now().After(deadline) {
			return nil, fault.New(fault.Setup, held, remedy)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%s: %w", held, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// holder picks the process out of DuckDB's lock error.
func holder(err error) string {
	_, rest, found := strings.Cut(err.Error(), "Conflicting lock is held in ")
	if process, _, ok := strings.Cut(rest, ")"); found && ok {
		return ", " + process + ")"
	}
	return ""
}

func (t *Target) connect(ctx context.Context) (*driver.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lent {
		return nil, errLent
	}
	if t.invalid {
		if t.sessions > 0 {
			return nil, errInvalidInUse
		}
		if err := t.closeDatabase(); err != nil {
			return nil, err
		}
	}
	if t.database == nil {
		path, unlink, err := plainPath(t.options.Path)
		if err != nil {
			return nil, err
		}
		database, err := driver.NewConnector(t.dsn(path), nil)
		if err != nil {
			return nil, errors.Join(err, unlink())
		}
		// The DSN is read before the time zone's extension has loaded, and drops a setting of compression.
		if err := errors.Join(setGlobal(ctx, database, "TimeZone", "UTC"), setGlobal(ctx, database, "disabled_compression_methods", "fsst")); err != nil {
			return nil, errors.Join(err, database.Close(), unlink())
		}
		t.database, t.unlink = database, unlink
	}
	conn, err := t.database.Connect(ctx)
	if err != nil {
		return nil, err
	}
	t.sessions++
	return conn.(*driver.Conn), nil
}

func setGlobal(ctx context.Context, database *driver.Connector, name, value string) error {
	conn, err := database.Connect(ctx)
	if err != nil {
		return err
	}
	// See session.settle for what a cancel could do.
	_, err = conn.(*driver.Conn).ExecContext(context.WithoutCancel(ctx), fmt.Sprintf("SET GLOBAL %s = '%s'", name, value), nil)
	return errors.Join(err, conn.Close())
}

// applyLimit gives the open database the present memory limit.
func (t *Target) applyLimit(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.invalid {
		return nil // The next opening takes it.
	}
	return setGlobal(ctx, t.database, "memory_limit", t.memory.now().setting())
}

// invalidate makes the next connection open the file again.
func (t *Target) invalidate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invalid = true
}

func (t *Target) dsn(path string) string {
	settings := url.Values{
		// Everything needed is built in, and Tidemark contacts only what its config names.
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"memory_limit":                 {t.memory.now().setting()},
		// Each staged file is read once, so caching it would only push the replica out of memory.
		"enable_external_file_cache": {"false"},
		// Asking for a table that is not there yet would otherwise search every schema for a name like it.
		"catalog_error_max_schemas": {"0"},
		// One more bit is for NULL.
		"perfect_ht_threshold": {strconv.Itoa(smallBits + 1)},
		// See PlanCompaction.
		"max_vacuum_tasks": {"0"},
	}
	t.memory.returnFreedMemory(settings)
	if t.options.ReadOnly {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return "?" + settings.Encode()
		}
		settings.Set("access_mode", "read_only")
	}
	return path + "?" + settings.Encode()
}

func (t *Target) sessionClosed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions--
	if t.idle != nil {
		t.idle.Stop()
	}
	t.idle = time.AfterFunc(linger, func() {
		if err := t.Release(); err != nil {
			slog.Warn("DuckDB did not close cleanly", "error", err)
		}
	})
}

// Renew does nothing: each statement sees all earlier commits.
func (t *Target) Renew() {}

// Release implements warehouse.Target.
func (t *Target) Release() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions > 0 || t.database == nil {
		return nil
	}
	if !t.invalid {
		defer t.memory.reset()
	}
	return t.closeDatabase()
}

func (t *Target) closeDatabase() error {
	database := t.database
	t.database, t.receiver, t.invalid = nil, "", false
	return errors.Join(database.Close(), t.unlink())
}

// Close implements warehouse.Target.
func (t *Target) Close() error { return t.Release() }

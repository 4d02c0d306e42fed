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
	"runtime"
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
	// linger keeps the file open between a job's steps, and lets people in while a job waits.
	linger = 2 * time.Second
	// lockPatience bounds the wait for somebody else to close the file.
	lockPatience = 10 * time.Minute
	// defaultMemory leaves room for the rest of the process within 1.5 GB on a small machine.
	defaultMemory = 640 << 20
	memoryPerCore = 256 << 20
)

// Options configure the target.
type Options struct {
	Path string
	// Memory is DuckDB's limit in bytes, beyond which it spills to disk. Zero is the default.
	Memory int64
	// ReadOnly shares the file with other readers, and treats a missing file as empty.
	ReadOnly bool
}

// Target is a DuckDB file, held open only while it is in use: the file admits one writer.
type Target struct {
	options Options

	mu       sync.Mutex
	database *driver.Connector
	// unlink removes what plainPath made for the open database.
	unlink   func() error
	sessions int
	idle     *time.Timer
}

// Open returns the target without touching the file.
func Open(options Options) *Target { return &Target{options: options} }

// Dialect implements warehouse.Target.
func (t *Target) Dialect() warehouse.Dialect { return dialect{} }

// Session implements warehouse.Target. It waits while another process holds the file.
func (t *Target) Session(ctx context.Context) (warehouse.Session, error) {
	if err := checkPath(t.options.Path); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockPatience)
	defer observe.Waiting(ctx, "")
	for {
		s, err := t.connect(ctx)
		if err == nil {
			return s, nil
		}
		if !strings.Contains(err.Error(), "Could not set lock") {
			return nil, fault.Wrap(fault.Setup, fmt.Errorf("open %s: %w", t.options.Path, err),
				"check target.duckdb: its folder must exist and be writable, and the file must be a DuckDB database")
		}
		held := t.options.Path + " is open in another program" + holder(err)
		if time.Now().After(deadline) {
			return nil, fault.New(fault.Setup, held, "close it there, and run the command again")
		}
		observe.Waiting(ctx, held+"; close it there to let Tidemark carry on")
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

func (t *Target) connect(ctx context.Context) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.database == nil {
		path, unlink, err := plainPath(t.options.Path)
		if err != nil {
			return nil, err
		}
		database, err := driver.NewConnector(t.dsn(path), nil)
		if err != nil {
			return nil, errors.Join(err, unlink())
		}
		if err := useUTC(ctx, database); err != nil {
			return nil, errors.Join(err, database.Close(), unlink())
		}
		t.database, t.unlink = database, unlink
	}
	conn, err := t.database.Connect(ctx)
	if err != nil {
		return nil, err
	}
	t.sessions++
	return &session{target: t, conn: conn.(*driver.Conn)}, nil
}

// useUTC cannot go in the DSN, which is read before the time zone extension has loaded.
func useUTC(ctx context.Context, database *driver.Connector) error {
	conn, err := database.Connect(ctx)
	if err != nil {
		return err
	}
	// See session.failed for what a cancel could do.
	_, err = conn.(*driver.Conn).ExecContext(context.WithoutCancel(ctx), "SET GLOBAL TimeZone = 'UTC'", nil)
	return errors.Join(err, conn.Close())
}

func (t *Target) dsn(path string) string {
	memory := t.options.Memory
	if memory == 0 {
		memory = max(defaultMemory, int64(runtime.NumCPU())*memoryPerCore)
	}
	settings := url.Values{
		// Everything needed is built in, and Tidemark contacts only what its config names.
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"memory_limit":                 {strconv.FormatInt(memory, 10) + "B"},
		// Each staged file is read once, so caching it would only push the replica out of memory.
		"enable_external_file_cache": {"false"},
	}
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

// Release implements warehouse.Target.
func (t *Target) Release() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions > 0 || t.database == nil {
		return nil
	}
	database := t.database
	t.database = nil
	return errors.Join(database.Close(), t.unlink())
}

// Close implements warehouse.Target.
func (t *Target) Close() error { return t.Release() }

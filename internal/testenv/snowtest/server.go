// Package snowtest is a stand-in for Snowflake: it speaks the driver's protocol on loopback and keeps
// its data in DuckDB. It is strict where Snowflake is surprising, and refuses SQL that it does not know.
// It was written from Snowflake's documentation, so it proves Tidemark's logic, not Snowflake's behaviour.
package snowtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// The names in the DSN.
const (
	Account   = "snowtest"
	User      = snowsql.User
	Database  = "ANALYTICS"
	Warehouse = "LOADING"
)

// Server is a running test server. Its methods are safe for concurrent use.
type Server struct {
	db        *sql.DB
	stages    stages
	locks     *locks
	faults    faults
	listener  net.Listener
	http      *http.Server
	bucket    atomic.Pointer[httptest.Server]
	pollEvery atomic.Int64
	// lastTransaction is the id given out last.
	lastTransaction atomic.Int64
	// hasShortText says that a column has been declared whose length is enforced.
	hasShortText atomic.Bool
	// hasLocalTime says that a TIMESTAMP_LTZ column has been declared.
	hasLocalTime atomic.Bool
	// life ends when the server closes.
	life context.Context
	stop context.CancelFunc
	// external holds each ExternalStage by its snowsql.Name.
	external sync.Map
	// ddl serialises DDL, which conflicts in DuckDB where Snowflake would queue it.
	ddl sync.Mutex

	mu          sync.Mutex
	sessions    map[string]*session
	chunks      map[string][]byte
	credentials *Credentials
	statements  []string
	usage       Usage
	behaviour   Behaviour
	properties  map[snowsql.Name]Properties
}

// Start serves on a free loopback port. It keeps its data in dir, and finds it there again after a restart.
func Start(dir string) (*Server, error) {
	// A test that hands the DSN straight to the driver must not probe cloud metadata addresses either.
	if err := errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
	); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Server{stages: stages{filepath.Join(dir, "stages")}, locks: newLocks(), sessions: map[string]*session{}, chunks: map[string][]byte{}}
	s.properties = map[snowsql.Name]Properties{}
	if err := os.MkdirAll(s.stages.root, 0o700); err != nil {
		return nil, fmt.Errorf("create the stage's folder: %w", err)
	}
	if s.db, err = openDuckDB(filepath.Join(dir, "snowtest.duckdb")); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"); err != nil {
		return nil, errors.Join(fmt.Errorf("listen on loopback: %w", err), s.db.Close())
	}
	s.SetPollEvery(45 * time.Second)
	s.life, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(s.listener) }()
	return s, nil
}

// New starts a server that lasts as long as the test.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Start(t.TempDir())
	if err != nil {
		t.Fatalf("start the Snowflake test server: %v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// Address is the server's host and port.
func (s *Server) Address() string { return s.listener.Addr().String() }

// DSN signs in with a password. It allows the driver one retry, so that a lost reply fails within seconds.
func (s *Server) DSN() string {
	return fmt.Sprintf("%s:snowtest-password@%s/%s?account=%s&warehouse=%s&protocol=http&disableOCSPChecks=true&maxRetryCount=1",
		User, s.Address(), Database, Account, Warehouse)
}

// Close stops the server and rolls back what is open. It may be called twice.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
	if bucket := s.bucket.Swap(nil); bucket != nil {
		bucket.Close()
	}
	s.ExpireSessions()
	_ = s.db.Close()
}

// ExpireSessions ends every session: open transactions roll back, and later requests get error 390114.
func (s *Server) ExpireSessions() {
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = map[string]*session{}
	s.mu.Unlock()
	for _, session := range sessions {
		session.kill()
	}
	for _, session := range sessions {
		session.end()
	}
}

// SetIdleAbort sets how long a transaction that blocks another may stay idle before it is aborted.
// The default is five seconds; Snowflake's is five minutes.
func (s *Server) SetIdleAbort(after time.Duration) { s.locks.idleAbort.Store(int64(after)) }

// SetPollEvery sets how often a long statement is answered with "in progress". The default is Snowflake's.
func (s *Server) SetPollEvery(every time.Duration) { s.pollEvery.Store(int64(every)) }

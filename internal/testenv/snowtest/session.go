package snowtest

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// session is one signed-in client, with its own DuckDB connection.
type session struct {
	server   *Server
	settings settings
	life     context.Context
	kill     context.CancelFunc
	// explicit holds from BEGIN until COMMIT, ROLLBACK or DDL.
	explicit      atomic.Bool
	transactionID atomic.Int64

	// busy is held while a statement runs, and guards the fields below it.
	busy      sync.Mutex
	conn      *sql.Conn
	tx        transaction
	idleSince time.Time
	// manual says that AUTOCOMMIT is off.
	manual bool

	requests sync.Mutex
	// latest is enough to recognise a retry, because a client sends one statement at a time.
	latest *request
}

// request is a statement and, once done is closed, its outcome.
type request struct {
	id string
	// cancel stops the statement. abandon says that the client has gone, which only a stall heeds.
	cancel, abandon context.CancelFunc
	done            chan struct{}
	reply           reply
	lost            bool
}

func (r *request) is(id string) bool { return r != nil && r.id == id }

func (s *Server) newSession(settings settings) (*session, error) {
	conn, err := s.db.Conn(s.life)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(s.life, "SET SESSION TimeZone = "+snowsql.Literal(settings.timezone)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	life, kill := context.WithCancel(s.life)
	return &session{server: s, settings: settings, life: life, kill: kill, conn: conn}, nil
}

// start runs a request once, however often it is sent. As in Snowflake, a statement that has started
// outlives the client's connection.
func (s *session) start(id string, query queryRequest) *request {
	s.requests.Lock()
	defer s.requests.Unlock()
	if s.latest.is(id) {
		return s.latest
	}
	ctx, cancel := context.WithTimeout(s.life, s.settings.statementTimeout)
	client, abandon := context.WithCancel(s.server.life)
	req := &request{id: id, cancel: cancel, abandon: abandon, done: make(chan struct{})}
	s.latest = req
	go func() {
		defer close(req.done)
		defer cancel()
		defer abandon()
		s.server.record(query.SQL)
		fault := s.server.faults.due(query.SQL)
		if fault != nil && fault.fault.Kind == Delay {
			fault.delay(func() { _, _ = s.run(s.life, query, nil) }) // The client has given up on the reply.
			return
		}
		data, err := s.run(ctx, query, fault.before(client))
		req.reply = reply{Success: true, Data: data}
		if err != nil {
			req.reply = refused(asRefusal(ctx, err))
			req.reply.Data.QueryID = "query-" + id
		}
		if req.lost = fault.losesReply(); req.lost {
			fault.fire()
		}
	}()
	return req
}

// find returns nil unless the request is the session's latest.
func (s *session) find(id string) *request {
	s.requests.Lock()
	defer s.requests.Unlock()
	if s.latest.is(id) {
		return s.latest
	}
	return nil
}

// run executes a statement, or fails it with an injected error, and settles the transaction if it failed.
func (s *session) run(ctx context.Context, query queryRequest, injected error) (replyData, error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	defer func() { s.idleSince = time.Now() }()
	if s.life.Err() != nil {
		return replyData{}, errExpired
	}
	data, err := replyData{}, injected
	if err == nil {
		data, err = s.execute(ctx, query)
	}
	if err != nil {
		s.undoStatement()
	}
	return data, err
}

// end cancels what the session is running, and rolls back.
func (s *session) end() {
	s.kill()
	s.busy.Lock()
	defer s.busy.Unlock()
	s.rollback()
	_ = s.conn.Close()
}

// abortIfIdle gives up the locks of a client that seems dead.
func (s *session) abortIfIdle(limit time.Duration) {
	if !s.busy.TryLock() {
		return
	}
	defer s.busy.Unlock()
	if s.explicit.Load() && time.Since(s.idleSince) >= limit {
		s.abort()
	}
}

// abort ends the transaction from outside its session.
func (s *session) abort() {
	if s.server.behaves().ForgetsAborts {
		s.rollback()
		return
	}
	s.discardWrites()
	s.tx.state = aborted
}

// abortTransaction aborts the transaction of another session, if that is idle.
func (s *Server) abortTransaction(caller *session, id string) {
	s.mu.Lock()
	sessions := slices.Collect(maps.Values(s.sessions))
	s.mu.Unlock()
	for _, other := range sessions {
		if other != caller && strconv.FormatInt(other.transactionID.Load(), 10) == id {
			other.abortIfIdle(0)
		}
	}
}

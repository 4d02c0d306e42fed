package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"
)

type session struct {
	target     *target
	conn       *connection
	generation int64
	// mayHaveExpired holds from leaving the pool until the first statement.
	mayHaveExpired bool
	inTransaction  bool
	// transaction is the id that BEGIN led to.
	transaction string
	// doomed says that a statement of the open transaction failed.
	doomed bool
	// failed keeps the session out of the pool, whatever Close is told.
	failed bool
	// retired says that the connection must get no further statement.
	retired bool
}

// send makes one request and returns the driver's own error. A session that ended while it was in
// the pool has run nothing, so it is replaced.
func (s *session) send(ctx context.Context, request func() error) error {
	if s.retired {
		if err := s.reconnect(ctx); err != nil {
			return err
		}
	}
	err := request()
	retry := s.mayHaveExpired && slices.Contains(sessionGone, numberOf(err))
	s.mayHaveExpired = false
	if !retry {
		return err
	}
	if s.reconnect(ctx) != nil {
		return err // transient, and the next attempt reports why it cannot sign in
	}
	return request()
}

func (s *session) reconnect(ctx context.Context) error {
	fresh, err := s.target.signIn.connect(ctx)
	if err == nil {
		s.conn.close()
		s.conn, s.retired = fresh, false
	}
	return err
}

// fail records a statement's error and classifies it.
func (s *session) fail(ctx context.Context, err error) error {
	s.failed, s.doomed = true, s.inTransaction
	return statementFault(ctx, err, s.conn.secrets)
}

func (s *session) Exec(ctx context.Context, statement string, args ...string) (int64, error) {
	switch statement {
	case "BEGIN":
		return 0, s.begin(ctx)
	case "COMMIT":
		return 0, s.commit(ctx)
	case "ROLLBACK":
		return 0, s.rollback(ctx)
	default:
		return s.exec(ctx, statement, args...)
	}
}

// run executes statements in order, as they are, until one fails.
func (s *session) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) exec(ctx context.Context, statement string, args ...string) (int64, error) {
	var result driver.Result
	err := s.send(ctx, func() (err error) {
		result, err = s.conn.ExecContext(ctx, statement, binds(args))
		return err
	})
	if err != nil {
		if numberOf(err) == codeNoPrivilege && statement == s.target.dialect.createStage() && s.stageExists(ctx) {
			return 0, nil
		}
		return 0, s.fail(ctx, err)
	}
	if result == driver.ResultNoRows {
		return 0, nil
	}
	return result.RowsAffected()
}

func (s *session) Query(ctx context.Context, statement string, args []string, each func(row [][]byte) error) error {
	var result gosnowflake.ArrowStreamLoader
	err := s.send(ctx, func() (err error) {
		result, err = s.conn.QueryArrowStream(ctx, statement, binds(args)...)
		return err
	})
	var refused error
	if err == nil {
		err = readRows(ctx, result, func(row [][]byte) bool {
			if refused = ctx.Err(); refused == nil {
				refused = each(row)
			}
			return refused == nil
		})
	}
	if err != nil {
		return s.fail(ctx, err)
	}
	return refused
}

// report runs a statement whose short result is read by column name. It returns the driver's own error.
func (s *session) report(ctx context.Context, statement string) (lines []map[string]string, err error) {
	var rows driver.Rows
	err = s.send(ctx, func() (err error) {
		rows, err = s.conn.QueryContext(ctx, statement, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	names := rows.Columns()
	values := make([]driver.Value, len(names))
	for err = rows.Next(values); err == nil; err = rows.Next(values) {
		line := map[string]string{}
		for i, value := range values {
			if value != nil {
				line[strings.ToLower(names[i])] = fmt.Sprint(value)
			}
		}
		lines = append(lines, line)
	}
	// Only a bare EOF is the end: a wrapped one is a download that was cut.
	if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
		return lines, nil
	}
	return nil, err
}

func (s *session) Close(discard bool) {
	conn := s.conn
	if conn == nil {
		return
	}
	s.conn = nil
	if s.inTransaction {
		// The caller's context may be cancelled, and the driver would then send nothing.
		ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
		defer cancel()
		_, _ = conn.ExecContext(ctx, "ROLLBACK", nil)
	}
	if discard || s.failed || s.retired || s.inTransaction || !s.target.keep(conn, s.generation) {
		conn.close()
	}
}

func binds(args []string) []driver.NamedValue {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return values
}

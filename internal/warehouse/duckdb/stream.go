package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Stream implements warehouse.Streamer. The driver would keep the whole result in memory and allocate every cell
// of it, so the statement passes its rows to a function of ours instead.
func (s *session) Stream(ctx context.Context, texts, from string, args []string, readers []warehouse.RowReader) error {
	var each []chunkReader
	for _, reader := range readers {
		each = append(each, func(chunk *driver.DataChunk) error { return eachRow(chunk, reader) })
	}
	return s.stream(ctx, texts, from, args, each...)
}

type chunkReader func(*driver.DataChunk) error

func (s *session) stream(ctx context.Context, selected, from string, args []string, readers ...chunkReader) error {
	to := &recipient{idle: make(chan chunkReader, len(readers))}
	for _, reader := range readers {
		to.idle <- reader
	}
	err := s.run(ctx, func() error {
		if to.started.Load() {
			return warehouse.ErrRecovered // A repeat would pass rows twice.
		}
		function, err := s.target.registerReceiver(ctx)
		if err != nil {
			return err
		}
		statement, args := inline(fmt.Sprintf("SELECT count(%s(%s)) FROM %s", function, selected, from), args)
		_, err = s.conn.ExecContext(context.WithValue(ctx, recipientKey{}, to), statement, named(args))
		return err
	})
	if failed := to.err.Load(); failed != nil {
		return *failed
	}
	return err
}

// receivers counts the names that have been used. Two targets in one process share a database if they share its file.
var receivers atomic.Int64

// registerReceiver returns the function's name in the open database. Nothing of it is stored in the file.
func (t *Target) registerReceiver(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.receiver != "" {
		return t.receiver, nil
	}
	argument, argumentErr := driver.NewTypeInfo(driver.TYPE_ANY)
	result, resultErr := driver.NewTypeInfo(driver.TYPE_BOOLEAN)
	if err := errors.Join(argumentErr, resultErr); err != nil {
		return "", err
	}
	// The wrapper hides the connector's Close, which would close the database.
	pool := sql.OpenDB(struct{ sqldriver.Connector }{t.database})
	defer pool.Close()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	name := fmt.Sprint("_tm_receive_", receivers.Add(1))
	config := driver.ScalarFuncConfig{VariadicTypeInfo: argument, ResultTypeInfo: result, Volatile: true, SpecialNullHandling: true}
	if err := driver.RegisterScalarUDF(conn, name, &receiver{config}); err != nil {
		return "", err
	}
	t.receiver = name
	return name, nil
}

// receiver is the function that hands its arguments to the recipient in the statement's context.
type receiver struct{ config driver.ScalarFuncConfig }

type recipientKey struct{}

func (r *receiver) Config() driver.ScalarFuncConfig { return r.config }

func (r *receiver) Executor() driver.ScalarFuncExecutor {
	return driver.ScalarFuncExecutor{
		// Without a binder, the driver's threads race to store the context.
		ScalarBinder: func(ctx context.Context, _ []driver.ScalarUDFArg) (context.Context, error) { return ctx, nil },
		ChunkContextExecutor: func(ctx context.Context, chunk *driver.ChunkIteratorState) error {
			to, ok := ctx.Value(recipientKey{}).(*recipient)
			if !ok {
				return errors.New("this function is only for Tidemark's own statements")
			}
			return to.receive(chunk.GetInputChunk())
		},
	}
}

// recipient shares one statement's readers among DuckDB's threads.
type recipient struct {
	idle    chan chunkReader
	started atomic.Bool
	// err is kept here, because DuckDB passes on only an error's text.
	err atomic.Pointer[error]
}

var errStopped = errors.New("the reader of the rows has stopped")

func (r *recipient) receive(chunk *driver.DataChunk) error {
	reader := <-r.idle
	defer func() { r.idle <- reader }()
	if r.started.Store(true); r.err.Load() != nil {
		return errStopped
	}
	if err := reader(chunk); err != nil {
		r.err.CompareAndSwap(nil, &err)
		return errStopped
	}
	return nil
}

func eachRow(chunk *driver.DataChunk, each warehouse.RowReader) error {
	columns := make([]driver.VectorView[string], chunk.ColumnCount())
	for i := range columns {
		vector, err := chunk.GetVector(i)
		if err != nil {
			return err
		}
		if columns[i], err = driver.GetVectorView[string](vector); err != nil {
			return err
		}
	}
	cells, buffer := make([][]byte, len(columns)), make([]byte, 0, 1024)
	for row := range chunk.GetSize() {
		buffer = buffer[:0]
		for i := range columns {
			text, present, err := columns[i].GetValueBorrowed(row)
			if err != nil {
				return err
			}
			if cells[i] = nil; present {
				buffer = append(buffer, text...)
				cells[i] = buffer[len(buffer)-len(text):]
			}
		}
		if err := each(cells); err != nil {
			return err
		}
	}
	return nil
}

package snowtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// loadsTable is COPY's memory of the files that it loaded. As a table, it rolls back with them.
const loadsTable = "main.snowtest_loads"

func openDuckDB(path string) (*sql.DB, error) {
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.SetMaxIdleConns(0) // a connection's settings end with its session
	// With bit-packed HUGEINTs, a MERGE of scattered rows into a large table takes many minutes.
	_, err = db.ExecContext(context.Background(), `
		SET GLOBAL disabled_compression_methods = 'bitpacking';
		SET GLOBAL TimeZone = 'UTC';
		SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc';
		SET GLOBAL memory_limit = '2GB';
		CREATE TABLE IF NOT EXISTS `+loadsTable+` (target VARCHAR, version VARCHAR)`)
	if err == nil {
		err = registerToJSON(db)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare %s: %w", path, err), db.Close())
	}
	return db, nil
}

// Exec runs DuckDB's SQL straight on the backing store, taking no lock and leaving no trace in Usage.
func (s *Server) Exec(duckdbSQL string) error {
	_, err := s.db.ExecContext(s.life, duckdbSQL)
	return err
}

// Query reads committed rows straight from the backing store, as DuckDB's text, with times in UTC.
// NUMBER(38,0) is stored as HUGEINT and VARIANT as JSON.
func (s *Server) Query(duckdbSQL string) ([][]sql.NullString, error) {
	return queryText(s.life, s.db, asText(strings.TrimRight(duckdbSQL, "; \n\t")))
}

func asText(query string) string { return "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + query + "\n)" }

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func queryText(ctx context.Context, q querier, query string) ([][]sql.NullString, error) {
	rows, err := q.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var all [][]sql.NullString
	targets := make([]any, len(columns))
	for rows.Next() {
		row := make([]sql.NullString, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

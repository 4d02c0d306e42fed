package postgres

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/time/rate"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Snapshot is one consistent view of a relation. It serves one goroutine.
type Snapshot struct {
	*Relation
	// At is the source's time when the snapshot was taken.
	At time.Time
	// Source is the server that the snapshot is on. The snapshot sees all that came before its clock.
	Source Identity
	// Reached is an LSN that the server had come to once the snapshot was taken.
	Reached uint64

	conn        *pgx.Conn
	interrupted context.Context
	// limiter is nil if the table's reads are not paced.
	limiter *rate.Limiter
	// locked are the relations that checkLocks has accepted.
	locked []uint32
}

// Read runs work in a snapshot of a table. If the snapshot has to give way, work runs again in a new one.
func (s *Source) Read(ctx context.Context, table config.Table, work func(*Snapshot) error) error {
	var earlier Identity
	return s.transact(ctx, oneSnapshot, func(tx *transaction) error {
		snapshot := &Snapshot{Relation: &Relation{Table: table}, conn: tx.Conn, interrupted: tx.interrupted}
		if table.MaxRowsPerSecond > 0 {
			snapshot.limiter = s.limiters.of(table)
		}
		if c := s.cut; c != nil {
			snapshot.Source, snapshot.Reached, snapshot.locked = c.Source, c.reached, c.locked
		} else if err := snapshot.identify(ctx, tx, &earlier); err != nil {
			return err
		}
		snapshot.At = snapshot.Source.Clock
		if err := s.open(ctx, snapshot); err != nil {
			return err
		}
		if err := work(snapshot); err != nil {
			return err
		}
		return snapshot.Confirm(ctx)
	})
}

// open locks and describes a snapshot's relation. A cut has one snapshot and keeps its locks, so a member's
// description holds for its next read too.
func (s *Source) open(ctx context.Context, snapshot *Snapshot) error {
	c := s.cut
	if c != nil && c.described != nil && reflect.DeepEqual(c.described.Table, snapshot.Table) {
		snapshot.Relation = c.described
		return snapshot.lock(ctx)
	}
	if err := snapshot.locate(ctx, snapshot.conn); err != nil {
		return err
	}
	if err := snapshot.lock(ctx); err != nil {
		return err
	}
	if err := snapshot.describe(ctx, snapshot.conn, s.maskKey); err != nil {
		return err
	}
	if c != nil && slices.Contains(c.locked, snapshot.OID) {
		c.described = snapshot.Relation
	}
	return nil
}

// identify takes what the server said before this try at a snapshot, and leaves what it says now for the next.
func (s *Snapshot) identify(ctx context.Context, tx *transaction, earlier *Identity) (err error) {
	if s.Source, err = tx.identify(ctx); err != nil {
		return err
	}
	s.Reached = s.Source.LSN
	// A standby replays on, so only what it said before a snapshot holds for that snapshot.
	if now := s.Source; now.Standby {
		if s.Source, *earlier = *earlier, now; !s.Source.SameServer(now) {
			return errStartAgain
		}
	}
	return nil
}

// Describe returns a table's relation.
func (s *Source) Describe(ctx context.Context, table config.Table) (relation *Relation, err error) {
	err = s.Read(ctx, table, func(snapshot *Snapshot) error {
		relation = snapshot.Relation
		return nil
	})
	return relation, err
}

// Limit makes the source itself end the snapshot if its holder falls silent for so long.
func (s *Snapshot) Limit(ctx context.Context, d time.Duration) error {
	_, err := s.conn.Exec(ctx, limitSQL(d))
	return err
}

func limitSQL(d time.Duration) string {
	return fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %[1]d; SET LOCAL statement_timeout = %[1]d", max(d.Milliseconds(), 1))
}

// copyOut streams a query's rows in binary COPY format, and closes the stream. Every row and key leaves
// the source this way or by ReadWithTexts, so every read is paced.
func (s *Snapshot) copyOut(ctx context.Context, stream io.WriteCloser, query string) error {
	return s.copyWith(ctx, nil, stream, query)
}

// overrides are settings for one statement, each with its value as SQL.
type overrides map[string]string

// copyWith is copyOut with some settings changed.
func (s *Snapshot) copyWith(ctx context.Context, settings overrides, stream io.WriteCloser, query string) error {
	statements := "COPY (" + query + ") TO STDOUT (FORMAT binary)"
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		statements = "SET LOCAL " + name + " = " + settings[name] + "; " + statements + "; SET LOCAL " + name + " TO DEFAULT"
	}
	copying, cancel := context.WithCancel(ctx)
	defer cancel()
	sink := &cancelOnError{WriteCloser: stream, cancel: cancel}
	stream = s.paced(ctx, sink)
	_, err := s.conn.PgConn().CopyTo(copying, stream, statements)
	if err = cmp.Or(sink.err, err); err != nil {
		return err
	}
	return stream.Close()
}

// cancelOnError keeps a stream's error from the driver, which would close the connection, and with it a whole cut.
type cancelOnError struct {
	io.WriteCloser
	cancel func()
	err    error
}

func (c *cancelOnError) Write(row []byte) (int, error) {
	if c.err == nil {
		if _, c.err = c.WriteCloser.Write(row); c.err != nil {
			c.cancel()
		}
	}
	return len(row), nil
}

func selects(columns []schema.Column) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.Select
	}
	return strings.Join(list, ", ")
}

func names(columns []schema.Column) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = ident(column.Source)
	}
	return strings.Join(list, ", ")
}

// CopyRows streams whole rows.
func (s *Snapshot) CopyRows(ctx context.Context, f Filter, stream io.WriteCloser) error {
	return s.Copy(ctx, s.Layout, f, stream)
}

// Copy streams a layout's columns of the rows.
func (s *Snapshot) Copy(ctx context.Context, layout schema.Layout, f Filter, stream io.WriteCloser) error {
	return s.copyWith(ctx, s.avoids(f), stream, "SELECT "+selects(layout.Columns)+s.from(f))
}

// CopyTexts streams the values that the replica should hold, as PostgreSQL works them out.
func (s *Snapshot) CopyTexts(ctx context.Context, f Filter, stream io.WriteCloser) error {
	return s.copyWith(ctx, s.avoids(f), stream, s.TextsSQL(f))
}

// TextsSQL is the query of CopyTexts.
func (r *Relation) TextsSQL(f Filter) string {
	list := make([]string, len(r.Layout.Columns))
	for i, column := range r.Layout.Columns {
		list[i] = column.SelectText
	}
	return "SELECT " + strings.Join(list, ", ") + r.from(f)
}

// Keys returns the rows' keys.
func (s *Snapshot) Keys(ctx context.Context, f Filter) (keys []schema.Key, err error) {
	layout := s.Layout.KeyOnly()
	err = s.Copy(ctx, layout, f, s.keyStream(layout, func(key schema.Key) { keys = append(keys, key) }))
	return keys, err
}

// keysFrom selects a layout of key columns from the rest of a query.
func (s *Snapshot) keysFrom(ctx context.Context, layout schema.Layout, from string) (keys []schema.Key, err error) {
	err = s.eachKey(ctx, layout, from, func(key schema.Key) { keys = append(keys, key) })
	return keys, err
}

func (s *Snapshot) eachKey(ctx context.Context, layout schema.Layout, from string, each func(schema.Key)) error {
	return s.copyOut(ctx, s.keyStream(layout, each), "SELECT "+selects(layout.Columns)+from)
}

func (s *Snapshot) keyStream(layout schema.Layout, each func(schema.Key)) io.WriteCloser {
	return batch.NewDigester(layout, batch.Options{Table: s.Table.ID()}, func(d batch.Digest) error {
		key, err := batch.DecodeKey(layout, d.RawKey)
		if err == nil {
			each(key)
		}
		return err
	})
}

// Count counts rows, and stops at limit if that is positive.
func (s *Snapshot) Count(ctx context.Context, f Filter, limit int64) (n int64, err error) {
	query := "SELECT count(*)" + s.from(f)
	if limit > 0 {
		// A LIMIT would tempt the planner to scan. An order keeps it on one cursor's index, and a materialized query,
		// which is planned for all its rows, on those of several.
		rows := "SELECT" + s.from(f)
		if windowed := s.inWindow(f) != ""; windowed && len(s.cursors) == 1 {
			rows += " ORDER BY " + ident(s.Table.Cursor)
		} else if windowed {
			rows = "WITH _tm_window AS MATERIALIZED (" + rows + ") SELECT FROM _tm_window"
		}
		query = fmt.Sprintf("SELECT count(*) FROM (%s LIMIT %d) AS first", rows, limit)
	}
	err = s.conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&n)
	return n, err
}

// RefuseNullKeys fails if a key column holds NULL. No key range would take in such a row, so the first looks at all.
func (s *Snapshot) RefuseNullKeys(ctx context.Context, f Filter) error {
	var nulls, shown []string
	for _, column := range s.Layout.KeyColumns() {
		shown = append(shown, fmt.Sprintf("%s || coalesce(%s::text, 'NULL')", literal(column.Source+"="), ident(column.Source)))
		if !column.NotNull {
			nulls = append(nulls, ident(column.Source)+" IS NULL")
		}
	}
	if len(nulls) == 0 || f.Range.From != "" {
		return nil
	}
	f.Range = schema.Range{}
	rows, _ := s.conn.Query(ctx, fmt.Sprintf("SELECT concat_ws(', ', %s)%s AND (%s) LIMIT 1",
		strings.Join(shown, ", "), s.from(f), strings.Join(nulls, " OR ")), pgx.QueryExecModeExec)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(found) == 0 {
		return err
	}
	return fault.New(fault.Data, fmt.Sprintf("%s has a row with NULL in its key: %s", s.Table.ID(), found[0]),
		"choose a key that is never NULL, or leave such rows out with `where`; the watermark has not moved")
}

// DuplicateKey returns a key of a selected row that another row has too, or "".
func (s *Snapshot) DuplicateKey(ctx context.Context, f Filter) (schema.Key, error) {
	key := names(s.Layout.KeyColumns())
	if s.Unique || key == "" {
		return "", nil
	}
	keys, err := s.keysFrom(ctx, s.Layout.KeyOnly(), fmt.Sprintf("%[1]s AND (%[2]s) IN (SELECT %[2]s%[3]s) GROUP BY %[2]s HAVING count(*) > 1 LIMIT 1",
		s.from(Filter{Since: f.Since}), key, s.from(f)))
	if len(keys) == 0 {
		return "", err
	}
	return keys[0], err
}

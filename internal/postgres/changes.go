package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
)

// Changes is a stretch of the log, reduced to the keys that it touched. The rows themselves are read
// the ordinary way, so there is no second decoder and no unchanged TOAST value to patch.
type Changes struct {
	// Keys are in PostgreSQL's text form, and may repeat.
	Keys [][]string
	// End is the position up to which the log was read.
	End uint64
	// Unlisted says that rows changed which Keys does not name: by a TRUNCATE, or in a transaction
	// too large to keep in memory.
	Unlisted bool
}

// Rows counts the distinct keys.
func (c Changes) Rows() int64 {
	d := decoder{seen: map[string]bool{}}
	for _, parts := range c.Keys {
		d.repeats(parts)
	}
	return int64(len(d.seen))
}

// minKeptKeys is how many keys one stretch may hold however small the chunks are.
const minKeptKeys = 1_000_000

// Peek reads about limit changes, up to a position, and leaves the slot where it is. When it returns,
// every commit that it read is visible to new snapshots.
func (l *Log) Peek(ctx context.Context, key []string, upTo uint64, limit int64) (Changes, error) {
	d := newDecoder(key, max(2*int(limit), minKeptKeys))
	err := l.source.use(ctx, func(conn *pgx.Conn) error {
		read, err := peek(ctx, conn, l.Name, l.Name, upTo, limit, d.take)
		if err != nil {
			return err
		}
		if read < limit {
			d.End = max(d.End, upTo)
		}
		return awaitVisible(ctx, conn, d.xids)
	})
	return d.Changes, err
}

// peek calls each for a slot's messages, up to a position or the first commit after a limit, and counts them.
func peek(ctx context.Context, conn *pgx.Conn, slot, publication string, upTo uint64, limit int64, each func(pglogrepl.Message)) (read int64, _ error) {
	rows, _ := conn.Query(ctx, `SELECT data FROM pg_logical_slot_peek_binary_changes($1, $2::text::pg_lsn, $3, 'proto_version', '1', 'publication_names', $4)`,
		slot, pglogrepl.LSN(upTo).String(), limit, publication)
	defer rows.Close()
	var data pgtype.DriverBytes
	var change rowChange
	for ; rows.Next(); read++ {
		if err := rows.Scan(&data); err != nil {
			return read, err
		}
		message, err := change.parse(data)
		if err != nil {
			return read, fmt.Errorf("decode the log: %w", err)
		}
		each(message)
	}
	const undefinedObject = "42704"
	if err := rows.Err(); hasCode(err, undefinedObject) {
		return read, fault.Wrap(fault.Reshaped, fmt.Errorf("read the log: %w", err), "run the command again, to see what is missing")
	}
	return read, rows.Err()
}

// awaitVisible waits out the moment between a commit's reaching the log and its showing in snapshots,
// which lasts as long as a synchronous standby takes to answer.
func awaitVisible(ctx context.Context, conn *pgx.Conn, xids []int64) error {
	defer observe.Waiting(ctx, "")
	for deadline := time.Now().Add(time.Minute); len(xids) > 0; {
		// A transaction keeps the lock on its own id until after it has become visible.
		var pending bool
		err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'
			AND transactionid::text::bigint IN (SELECT unnest($1::bigint[])))`, xids).Scan(&pending)
		if err != nil || !pending {
			return err
		}
		const cause = "a commit in the log is not visible yet"
		if time.Now().After(deadline) {
			return fault.New(fault.Transient, cause, "check that the source's synchronous standbys are answering")
		}
		observe.Waiting(ctx, cause)
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

type decoder struct {
	Changes
	key  []string
	room int
	// places says where the key's columns are in each relation's tuples.
	places map[uint32][]int
	// seen is nil until the keys fill the room, since looking each one up takes most of a decoder's time.
	seen map[string]bool
	xids []int64
}

func newDecoder(key []string, room int) *decoder {
	return &decoder{key: key, room: room, places: map[uint32][]int{}}
}

func (d *decoder) take(message pglogrepl.Message) {
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		d.learn(m)
	case *pglogrepl.BeginMessage:
		d.xids = append(d.xids, int64(m.Xid))
	case *pglogrepl.CommitMessage:
		d.End = uint64(m.TransactionEndLSN)
	case *rowChange:
		if m.kind != pglogrepl.MessageTypeDelete {
			d.note(m.relation, m.current, m.old)
		}
		if m.kind == pglogrepl.MessageTypeDelete || len(m.old) > 0 {
			d.note(m.relation, m.old, nil)
		}
	case *pglogrepl.TruncateMessage:
		d.Unlisted = true
	}
}

func (d *decoder) learn(m *pglogrepl.RelationMessage) {
	places := make([]int, len(d.key))
	for i, name := range d.key {
		places[i] = slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == name })
	}
	d.places[m.RelationID] = places
}

// note keeps a tuple's key. An unchanged TOAST value in it is taken from the old tuple.
func (d *decoder) note(relation uint32, row, old tuple) {
	if len(d.Keys) >= d.room {
		d.dropRepeats()
	}
	parts := make([]string, len(d.key))
	for i, at := range d.places[relation] {
		text := row.cell(at)
		if text == nil {
			text = old.cell(at)
		}
		// A key that is not UTF-8 would fail every reading of this stretch, even after its row is corrected.
		if text == nil || len(d.Keys) >= d.room || !utf8.Valid(text) {
			d.Unlisted = true
			return
		}
		parts[i] = string(text)
	}
	if d.seen == nil || !d.repeats(parts) {
		d.Keys = append(d.Keys, parts)
	}
}

// dropRepeats also keeps later ones out.
func (d *decoder) dropRepeats() {
	if d.seen == nil {
		d.seen = map[string]bool{}
		d.Keys = slices.DeleteFunc(d.Keys, d.repeats)
	}
}

func (d *decoder) repeats(parts []string) bool {
	id := strings.Join(parts, "\x00")
	was := d.seen[id]
	d.seen[id] = true
	return was
}

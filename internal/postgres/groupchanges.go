package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
)

// Logged is a table whose keys a cut takes from the log.
type Logged struct {
	// Relations are those under which its changes may be published.
	Relations []uint32
	Key       []string
}

// Stretch is what a cut read of a slot.
type Stretch struct {
	// Tables go with the Logged.
	Tables []Changes
	// Next is where the slot may be advanced to, once the keys are safe in the target.
	Next uint64
	// Partial says that the log has further commits that the snapshot sees.
	Partial bool
}

const (
	// stretchMessages bounds what the server decodes into a temporary file at once.
	stretchMessages = 4_000_000
	// stretchKeys bounds the keys in memory. A table that would pass it is compared instead.
	stretchKeys = 2_000_000
	flushWait   = time.Minute
)

// Decode returns the keys of every commit that the snapshot sees, and maybe of others, which does no harm.
func (c *Cut) Decode(ctx context.Context, slot, publication string, tables []Logged) (Stretch, error) {
	return c.decode(ctx, slot, publication, tables, stretchMessages)
}

// HasLogged reports whether the slot may have a change to one of the tables. The first commit usually tells.
func (c *Cut) HasLogged(ctx context.Context, slot, publication string, tables []Logged) (bool, error) {
	for _, limit := range []int64{1, stretchMessages} {
		s, err := c.decode(ctx, slot, publication, tables, limit)
		changed := slices.ContainsFunc(s.Tables, func(t Changes) bool { return t.Unlisted || len(t.Keys) > 0 })
		if err != nil || changed || !s.Partial {
			return changed, err
		}
	}
	return true, nil
}

func (c *Cut) decode(ctx context.Context, slot, publication string, tables []Logged, limit int64) (s Stretch, err error) {
	if err := c.awaitFlush(ctx); err != nil {
		return s, err
	}
	d := newSharedDecoder(tables, stretchKeys)
	err = c.within(ctx, func(tx *transaction) error {
		// Decoding reads only the catalog, whose locks are brief.
		if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = 500"); err != nil {
			return err
		}
		read, err := peek(ctx, tx.Conn, slot, ident(publication), c.inserted, limit, func(message pglogrepl.Message) {
			// The slot must not pass a commit that the snapshot does not see, such as one that waits for a synchronous standby.
			if begin, ok := message.(*pglogrepl.BeginMessage); ok && s.Next == 0 && !c.sees(begin.Xid) {
				s.Next = uint64(begin.FinalLSN)
			}
			d.take(message)
		})
		s.Partial = read >= limit && d.end < c.inserted
		return err
	})
	if s.Partial {
		s.Next = cmp.Or(s.Next, d.end)
	}
	s.Next = cmp.Or(s.Next, c.inserted)
	for _, table := range d.tables {
		s.Tables = append(s.Tables, table.Changes)
	}
	return s, err
}

// sees reports whether the snapshot sees a committed transaction. The log has only the low 32 bits of its id.
func (c *Cut) sees(xid uint32) bool {
	full := c.xmax + uint64(int64(int32(xid-uint32(c.xmax))))
	return full < c.xmax && !slices.Contains(c.open, full)
}

// awaitFlush waits until the WAL that the cut needs is on disk, since no more than that is decoded.
func (c *Cut) awaitFlush(ctx context.Context) error {
	defer observe.Waiting(ctx, "")
	for started, polls := time.Now(), 0; ; polls++ {
		var flushed uint64
		if err := c.tx.QueryRow(ctx, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint").Scan(&flushed); err != nil || flushed >= c.inserted {
			return err
		}
		const cause = "the source has not yet flushed the WAL of the cut's snapshot"
		switch waited := time.Since(started); {
		case waited > flushWait:
			return fault.New(fault.Transient, cause, "check the source's disk and its wal_writer_delay")
		case waited > time.Second:
			observe.Waiting(ctx, cause)
		}
		if c.spare && polls%200 == 2 {
			if err := c.source.hastenFlush(ctx); err != nil {
				return err
			}
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

// hastenFlush commits on a connection that the caller has reserved. A quiet server may leave WAL unflushed for a long
// time, and any commit makes its WAL writer flush.
func (s *Source) hastenFlush(ctx context.Context) error {
	return s.attempt(ctx, readOnly, func(tx *transaction) error { _, err := nextXid(ctx, tx.Conn); return err })
}

func nextXid(ctx context.Context, conn *pgx.Conn) (xid uint64, err error) {
	err = conn.QueryRow(ctx, "SELECT txid_current()").Scan(&xid)
	return xid, err
}

// sharedDecoder sorts one slot's changes by table.
type sharedDecoder struct {
	tables     []*decoder
	byRelation map[uint32][]*decoder
	keys, room int
	end        uint64
}

func newSharedDecoder(tables []Logged, room int) *sharedDecoder {
	s := &sharedDecoder{byRelation: map[uint32][]*decoder{}, room: room}
	for _, table := range tables {
		d := newDecoder(table.Key, room)
		s.tables = append(s.tables, d)
		for _, relation := range table.Relations {
			s.byRelation[relation] = append(s.byRelation[relation], d)
		}
	}
	return s
}

func (s *sharedDecoder) take(message pglogrepl.Message) {
	var relations []uint32
	switch m := message.(type) {
	case *pglogrepl.CommitMessage:
		s.end = uint64(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		relations = []uint32{m.RelationID}
	case *rowChange:
		relations = []uint32{m.relation}
	case *pglogrepl.TruncateMessage:
		relations = m.RelationIDs
	}
	for _, relation := range relations {
		for _, d := range s.byRelation[relation] {
			s.keys -= len(d.Keys)
			d.take(message)
			s.keys += len(d.Keys)
		}
	}
	if s.keys > s.room {
		s.makeRoom()
	}
}

func (s *sharedDecoder) makeRoom() {
	s.keys = 0
	for _, d := range s.tables {
		d.dropRepeats()
		s.keys += len(d.Keys)
	}
	if s.keys > s.room {
		largest := slices.MaxFunc(s.tables, func(a, b *decoder) int { return len(a.Keys) - len(b.Keys) })
		s.keys -= len(largest.Keys)
		largest.Keys, largest.seen, largest.room, largest.Unlisted = nil, nil, 0, true
	}
}

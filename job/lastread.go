package job

import (
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/packed"
)

// LastRead is what the last sync saw of the source. With it, the next one can tell from the source alone that
// nothing has changed, and which rows of the overlap it has already. Losing it costs one ordinary sync.
type LastRead struct {
	// At is when that sync was asked for.
	At time.Time `json:"at"`
	// Fingerprint covers the tables' settings, catalog entries and publication, as they were before the read.
	Fingerprint string                 `json:"fingerprint"`
	Tables      packed.List[TableRead] `json:"tables"`
}

// TableRead is one table's share of a LastRead.
type TableRead struct {
	Table    string   `json:"table"`
	Standing Standing `json:"standing,omitzero"`
	// CutAt is set for a member that was in the cut. Out marks one that was not, and Hold says why if it was held.
	CutAt time.Time `json:"cut_at,omitzero"`
	Out   bool      `json:"out,omitempty"`
	Hold  *Hold     `json:"hold,omitempty"`

	// Cursors, Zones and Sequence are set if the table is read by a cursor.
	Cursors  []Cursor      `json:"cursors,omitempty"`
	Zones    []string      `json:"zones,omitempty"`
	Sequence *SequenceMark `json:"sequence,omitempty"`
	// Xmin is set if every row that has changed since the read has that xmin, or a later one.
	Xmin uint64 `json:"xmin,omitempty"`
	// Rows is how many the source had, if the table has an Xmin and no cursor.
	Rows int64 `json:"rows,omitempty"`
	// Digest is a hash of all that the read found and Xmin does not cover. From and FromID are where it started.
	Digest string    `json:"digest,omitempty"`
	From   time.Time `json:"from,omitzero"`
	FromID *int64    `json:"from_id,omitempty"`
}

// Cursor is a column that tells when, or in what order, rows were written.
type Cursor struct {
	Name   string            `json:"name"`
	Kind   string            `json:"kind"`
	Rounds bool              `json:"rounds,omitempty"`
	Unit   config.CursorUnit `json:"unit,omitempty"`
}

// IsInteger reports whether the column counts time or ids, and is no timestamp or date.
func (c Cursor) IsInteger() bool { return c.Unit != "" }

// After returns the LastRead if it still holds after a later batch of a job, and else nil. A count or a digest may come
// back to what it was, while the replica keeps what that batch wrote. The deletes that the read itself found are in both.
func (r *LastRead) After(batch Counts, askedAt time.Time) *LastRead {
	if r == nil || batch.Inserted+batch.Updated+batch.Drift == 0 && (batch.Deleted == 0 || askedAt.Equal(r.At)) {
		return r
	}
	for _, t := range r.Tables {
		if t.Digest != "" || t.Xmin != 0 && t.Cursors == nil {
			return nil
		}
	}
	return r
}

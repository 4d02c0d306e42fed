package job

import (
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/packed"
)

// Written adds up the rows that all of a replica's commits have changed. It is in every receipt, so it also tells of
// a commit whose worker died before it could report.
type Written struct {
	// Batch is the last that changed rows.
	Batch    string `json:"batch"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
}

// After returns the totals after a batch.
func (w Written) After(batch string, c Counts) Written {
	if c.Written() == 0 {
		return w
	}
	return Written{batch, w.Inserted + c.Inserted, w.Updated + c.Updated, w.Deleted + c.Deleted}
}

// Load is what the hooks of a table or a group are told.
type Load struct {
	// ID is the same in every attempt.
	ID       string `json:"id"`
	Pipeline string `json:"pipeline"`
	// Table is the table or the group whose hooks run.
	Table  string                    `json:"table"`
	At     time.Time                 `json:"at"`
	Tables packed.List[ChangedTable] `json:"tables"`
}

// ChangedTable is one table's part of a Load.
type ChangedTable struct {
	Table    string `json:"table"`
	Replica  string `json:"replica"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Complete is false while the first backfill is unfinished.
	Complete bool `json:"complete"`
}

// HookCall asks a worker to run one of the hooks that its own config has.
type HookCall struct {
	Load Load `json:"load"`
	// Kinds are those of the whole list, which the worker's must match. Index counts from 0.
	Kinds []config.HookKind `json:"kinds"`
	Index int               `json:"index"`
	// Target is the one that was loaded.
	Target config.TargetEnd `json:"target,omitzero"`
}

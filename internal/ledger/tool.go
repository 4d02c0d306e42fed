package ledger

import "github.com/tidemark-dev/tidemark/internal/schema"

// SetToolColumns records which of another tool's columns the later commits keep true.
type SetToolColumns struct{ Columns []schema.ToolColumn }

func (t SetToolColumns) apply(r *Receipt) { r.Ledger.ToolColumns = t.Columns }

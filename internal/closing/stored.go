package closing

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Closes returns the revisions of a table's close, the oldest first, each checked against its hash.
func Closes(ctx context.Context, store *warehouse.Store, table config.Table, period string) ([]evidence.Sealed, error) {
	stored, err := store.Replica(table.As, schema.Layout{}).Closes(ctx, period)
	if err != nil {
		return nil, err
	}
	closes := make([]evidence.Sealed, len(stored))
	for i, e := range stored {
		closes[i], err = evidence.Open(e.Document, e.Hash, e.Signatures)
		if errors.Is(err, evidence.ErrNewer) {
			return nil, fault.Wrap(fault.Setup, fmt.Errorf("%s, %s: %w", table.ID(), period, err), "upgrade Tidemark; nothing was changed")
		}
		if err != nil {
			return nil, fault.Wrap(fault.Data, fmt.Errorf("%s, %s: %w", table.ID(), period, err), "restore _tm_closes from before it was edited")
		}
	}
	return closes, nil
}

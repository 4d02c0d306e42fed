package load

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

// RowsAndValues passes whole rows to a stream, and does what SourceValues does. The values do not go through the
// stream's decoder: the source sends both forms.
func (v Verifier) RowsAndValues(ctx context.Context, filter postgres.Filter, rows batch.Stream, each func([][]byte) error) error {
	if !v.Snapshot.CanReadWithTexts() {
		if err := v.Snapshot.CopyRows(ctx, filter, Meter(ctx, v.Snapshot.Table, rows)); err != nil {
			return err
		}
		return v.SourceValues(ctx, filter, each)
	}
	values, meter := batch.NewTextRows(v.Snapshot.Layout, v.Options, each), newMeter(ctx, v.Snapshot.Table, nil)
	defer meter.account()
	return v.Snapshot.ReadWithTexts(ctx, filter, func(row, texts [][]byte) error {
		if err := rows.Row(row); err != nil {
			return err
		}
		meter.count()
		return values.Row(texts)
	})
}

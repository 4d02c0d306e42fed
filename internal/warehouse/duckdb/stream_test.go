package duckdb_test

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func TestValuesAreStreamedOnce(t *testing.T) {
	// They fill several row groups, which DuckDB's threads share.
	const rows = 300_000
	options := newFile(t)
	options.Memory = 48 << 20
	store := storeOn(t, duckdb.Open(options))
	require.NoError(t, execute(t, store, "CREATE SCHEMA landing; CREATE TABLE landing.t AS SELECT range + 1 AS id FROM range(300000)"))
	layout := schema.Layout{Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int64}}}}
	// sum adds up the ids with two readers, and calls also for each.
	sum := func(ctx context.Context, store *warehouse.Store, where string, also func() error) (total int64, begun int, err error) {
		var parts [2]int64
		err = store.Replica("t", layout).Values(ctx, warehouse.Selection{Unclaimed: true, Where: where}, func() (readers []warehouse.RowReader, _ error) {
			parts, begun = [2]int64{}, begun+1
			for i := range parts {
				readers = append(readers, func(cells [][]byte) error {
					id, err := strconv.ParseInt(string(cells[0]), 10, 64)
					parts[i] += id
					return errors.Join(err, also())
				})
			}
			return readers, nil
		})
		return parts[0] + parts[1], begun, err
	}
	requireAll := func(store *warehouse.Store) {
		t.Helper()
		total, _, err := sum(t.Context(), store, "", func() error { return nil })
		require.NoError(t, err)
		require.EqualValues(t, rows*(rows+1)/2, total)
	}
	requireAll(store)

	refused := errors.New("refused")
	_, _, err := sum(t.Context(), store, "", func() error { return refused })
	require.ErrorIs(t, err, refused)

	ctx, cancel := context.WithCancel(t.Context())
	_, _, err = sum(ctx, store, "", func() error { cancel(); return nil })
	require.ErrorIs(t, err, context.Canceled)

	// A session repeats a statement that ran out of memory, which must not pass the first rows again.
	require.NoError(t, execute(t, store, "CREATE SEQUENCE failures"))
	const failsOnce = "CASE WHEN id <> 100000 THEN true WHEN nextval('failures') > 1 THEN true ELSE error('Out of Memory Error') END"
	total, begun, err := sum(t.Context(), store, failsOnce, func() error { return nil })
	require.NoError(t, err)
	require.Equal(t, 2, begun)
	require.EqualValues(t, rows*(rows+1)/2, total)

	require.NoError(t, store.Release())
	requireAll(store)
	require.NoError(t, store.Release())
	options.ReadOnly = true
	first, second := storeOn(t, duckdb.Open(options)), storeOn(t, duckdb.Open(options))
	requireAll(first)
	requireAll(second)
	requireAll(first)
}

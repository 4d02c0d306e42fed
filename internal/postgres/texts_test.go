package postgres

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/valuecases"
)

func TestOneScanGivesTheCellsOfBothCopies(t *testing.T) {
	db, options := pgtest.New(t), batch.Options{MaskKey: []byte("key")}
	db.Exec(t, valuecases.RandomTableSQL("random", 5, 300))
	db.Exec(t, "CREATE VIEW endless AS SELECT generate_series(1, 1e15::bigint) AS id")
	source, err := Open(config.Source{URL: config.NewSecret(db.URL), MaxConnections: 2}, options.MaskKey)
	require.NoError(t, err)
	defer source.Close()
	into := func(rows *[]string) func([][]byte) error {
		return func(cells [][]byte) error {
			*rows = append(*rows, fmt.Sprintf("%#v", cells)) // This tells NULL from an empty cell.
			return nil
		}
	}
	for _, masked := range [][]string{nil, {"c_boolean", "c_bigint", "c_char", "c_text", "c_uuid", "c_json", "c_jsonb"}} {
		var wantRows, wantTexts, rows, texts []string
		err := source.Read(t.Context(), config.Table{Schema: "public", Name: "random", Mask: masked}, func(s *Snapshot) error {
			require.NoError(t, s.CopyRows(t.Context(), Filter{}, batch.NewRows(len(s.Layout.Columns), into(&wantRows))))
			require.NoError(t, s.CopyTexts(t.Context(), Filter{}, batch.NewTextRows(s.Layout, options, into(&wantTexts))))
			canonical := batch.NewTextRows(s.Layout, options, into(&texts))
			return s.ReadWithTexts(t.Context(), Filter{}, func(row, cells [][]byte) error {
				return errors.Join(into(&rows)(row), canonical.Row(cells))
			})
		})
		require.NoError(t, err)
		require.Len(t, rows, 300)
		require.Equal(t, wantRows, rows)
		require.Equal(t, wantTexts, texts)
	}

	refused := errors.New("refused")
	err = source.Read(t.Context(), config.Table{Schema: "public", Name: "endless", Key: []string{"id"}}, func(s *Snapshot) error {
		return s.ReadWithTexts(t.Context(), Filter{}, func(_, _ [][]byte) error { return refused })
	})
	require.ErrorIs(t, err, refused, "a reader's error ends the query")
}

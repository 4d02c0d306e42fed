package snowflake_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func inBothFormats(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Helper()
	for _, format := range []string{"arrow", "json"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.server.Behave(snowtest.Behaviour{OnlyJSON: format == "json"})
			test(t, f)
		})
	}
}

func TestResultsAreExactText(t *testing.T) {
	t.Parallel()
	inBothFormats(t, func(t *testing.T, f fixture) {
		session := f.session()
		const big = "-99999999999999999999999999999999999999"
		require.Equal(t, []string{big, "9223372036854775807", "-1", "", null, `\N`}, cells(t, session,
			"SELECT CAST(? AS NUMBER(38,0)), 9223372036854775807, -1, '', NULL, ?", big, `\N`))
		require.Empty(t, cells(t, session, `SELECT "ID" FROM `+things.String()))
		for _, inexact := range []string{"CAST('0.1' AS NUMBER(9,2))", "DATE '1969-12-31'"} {
			requireFault(t, session.Query(t.Context(), "SELECT "+inexact, nil, nil), fault.Setup, "not as text or an integer")
		}
	})
}

func TestALargeResultArrivesWholeOrFails(t *testing.T) {
	t.Parallel()
	inBothFormats(t, func(t *testing.T, f fixture) {
		const rows = 40_000
		require.NoError(t, f.server.Exec(`INSERT INTO "BRONZE"."THINGS" ("ID") FROM range(`+strconv.Itoa(rows)+")"))
		enough := errors.New("enough")
		read := func(stopAt int) (n int, err error) {
			err = f.session().Query(t.Context(), `SELECT "ID" FROM "BRONZE"."THINGS" ORDER BY 1`, nil, func(row [][]byte) error {
				require.Equal(t, strconv.Itoa(n), string(row[0]))
				if n++; n == stopAt {
					return enough
				}
				return nil
			})
			return n, err
		}
		downloads := f.server.Inject(snowtest.Fault{Match: snowtest.Download, Skip: 2, Times: -1})
		n, err := read(5000)
		require.ErrorIs(t, err, enough)
		require.Equal(t, 5000, n)
		require.Zero(t, downloads.Count(), "no chunk is fetched before it is needed")

		_, err = read(-1)
		requireFault(t, err, fault.Transient, "Snowflake")

		downloads.Release()
		twice := f.server.Inject(snowtest.Fault{Match: snowtest.Download, Skip: 2, Times: 2})
		n, err = read(-1)
		require.NoError(t, err)
		require.Equal(t, rows, n)
		require.Equal(t, 2, twice.Count())
	})
}

func TestAFloatIsReadOnlyFromArrow(t *testing.T) {
	t.Parallel()
	f := start(t, "go_query_result_format=json")
	const statement = "SELECT CAST('0.30000000000000004' AS FLOAT)"
	require.Equal(t, []string{"0.30000000000000004"}, cells(t, f.session(), statement))
	f.server.Behave(snowtest.Behaviour{OnlyJSON: true})
	requireFault(t, f.session().Query(t.Context(), statement, nil, nil), fault.Setup, "not as text or an integer")
}

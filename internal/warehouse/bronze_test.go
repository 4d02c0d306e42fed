package warehouse_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestOnlyANewBronzeSchemaIsTransient(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t))
	w.exec("CREATE SCHEMA bronze")
	w.load(w.begin().batch("first", 1, 2, 1))
	require.Zero(t, w.server.Properties("BRONZE", ""))

	w.exec("DROP SCHEMA bronze")
	w.load(w.begin().batch("second", 2, 3, 1))
	w.requireStanding(2, 3)
	require.Equal(t, snowtest.Properties{Transient: true, NoTimeTravel: true}, w.server.Properties("BRONZE", ""))
	require.Zero(t, w.server.Properties("LANDING", ""))
}

package snowflake_test

import (
	"context"
	"crypto/rand"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/contract"
)

const scratchPrefix = "TM_TEST_"

func TestContractOnTheTestServer(t *testing.T) {
	server := snowtest.New(t)
	server.Behave(snowtest.Behaviour{ForgetsAborts: true, RoundsFloatText: true})
	// The cleanup runs after that of runContract, and so sees its statements too.
	t.Cleanup(func() {
		if !t.Failed() {
			requireGolden(t, goldenFile, server.Statements())
		}
	})
	runContract(t, byDSN(server.DSN()))
	require.Empty(t, server.StagedFiles())
	require.Zero(t, server.OpenTransactions())
	t.Logf("%+v", server.Usage())
	require.Less(t, server.Usage().Statements, 900, "users pay for the write test, and wait for it")
}

func TestContractOnARealAccount(t *testing.T) {
	dsn := os.Getenv("TIDEMARK_TEST_SNOWFLAKE_DSN")
	if dsn == "" {
		t.Skip("set TIDEMARK_TEST_SNOWFLAKE_DSN to run the contract suite on a real account")
	}
	runContract(t, byDSN(dsn))
}

func runContract(t *testing.T, settings config.Snowflake) {
	t.Helper()
	name := scratchPrefix + rand.Text()[:12]
	target := openWith(t, settings, name+"_bronze")
	t.Cleanup(func() { dropSchemas(t, target, name, name+"_BRONZE") })
	store := warehouse.NewStore(target, name, name+"_bronze")
	for _, proof := range contract.Proofs() {
		t.Run(proof.Name, func(t *testing.T) { require.NoError(t, proof.Run(t.Context(), store)) })
	}
}

func dropSchemas(t *testing.T, target warehouse.Target, names ...string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	session, err := target.Session(ctx)
	require.NoError(t, err)
	defer session.Close(true)
	for _, name := range names {
		_, err := session.Exec(ctx, "DROP SCHEMA IF EXISTS "+warehouse.Quote(name)+" CASCADE")
		require.NoError(t, err)
	}
}

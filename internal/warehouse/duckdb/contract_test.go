package duckdb_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/contract"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func storeOn(t *testing.T, target warehouse.Target) *warehouse.Store {
	t.Helper()
	store := warehouse.NewStore(target, "landing", "landing_bronze")
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func newFile(t *testing.T) duckdb.Options {
	return duckdb.Options{Path: filepath.Join(t.TempDir(), "replica.duckdb")}
}

func column(t *testing.T, store *warehouse.Store, statement string) (cells []string) {
	t.Helper()
	require.NoError(t, store.Use(t.Context(), func(session warehouse.Session) error {
		return session.Query(t.Context(), statement, nil, func(row [][]byte) error {
			cells = append(cells, string(row[0]))
			return nil
		})
	}))
	return cells
}

func requireNoScratch(t *testing.T, store *warehouse.Store) {
	t.Helper()
	tables := column(t, store, "SELECT table_name FROM duckdb_tables()")
	require.ElementsMatch(t, []string{"_tm_audit", "_tm_closes", "_tm_keys", "_tm_members", "_tm_receipts", "_tm_signoffs"}, tables)
	for _, table := range tables {
		require.Empty(t, column(t, store, "SELECT replica FROM landing."+table), table)
	}
}

func TestContract(t *testing.T) {
	store := storeOn(t, duckdb.Open(newFile(t)))
	for _, proof := range contract.Proofs() {
		t.Run(proof.Name, func(t *testing.T) {
			require.NoError(t, proof.Run(t.Context(), store))
			requireNoScratch(t, store)
		})
	}
}

// sabotage stands in for a session's Exec.
type sabotage func(statement string, exec func(statement string) (int64, error)) (int64, error)

type faultyTarget struct {
	warehouse.Target
	sabotage sabotage
}

func (f faultyTarget) Session(ctx context.Context) (warehouse.Session, error) {
	session, err := f.Target.Session(ctx)
	return faultySession{session, f.sabotage}, err
}

type faultySession struct {
	warehouse.Session
	sabotage sabotage
}

func (f faultySession) Exec(ctx context.Context, statement string, args ...string) (int64, error) {
	return f.sabotage(statement, func(statement string) (int64, error) { return f.Session.Exec(ctx, statement, args...) })
}

func rewriting(from, to string) sabotage {
	return func(statement string, exec func(string) (int64, error)) (int64, error) {
		return exec(strings.ReplaceAll(statement, from, to))
	}
}

func openFence(statement string, exec func(string) (int64, error)) (int64, error) {
	n, err := exec(statement)
	if strings.HasPrefix(statement, "UPDATE") && strings.Contains(statement, "_tm_fence_") {
		n = 1
	}
	return n, err
}

func TestProofsCatchAFaultyTarget(t *testing.T) {
	for name, c := range map[string]struct {
		sabotage    sabotage
		proof, says string
	}{
		"ROLLBACK commits":      {rewriting("ROLLBACK", "COMMIT"), "rolled back", `expected [["kept"]], found`},
		"the fence stands open": {openFence, "stale job", "found that it succeeded"},
		"TRUNCATE does nothing": {rewriting("TRUNCATE TABLE", "DESCRIBE"), "PUT, COPY and MERGE", "expected"},
		"times lose fractions":  {rewriting(`"wall" TIMESTAMP`, `"wall" TIMESTAMP_MS`), "edge values", `column "wall"`},
		"text keys ignore case": {rewriting(`"code" VARCHAR`, `"code" VARCHAR COLLATE NOCASE`), "keys of every type", "expected"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storeOn(t, faultyTarget{duckdb.Open(newFile(t)), c.sabotage})
			require.ErrorContains(t, proofNamed(t, c.proof).Run(t.Context(), store), c.says)
			requireNoScratch(t, store)
		})
	}
}

func TestAnInterruptedProofCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store := storeOn(t, faultyTarget{duckdb.Open(newFile(t)), func(statement string, exec func(string) (int64, error)) (int64, error) {
		if statement == "COMMIT" {
			defer cancel()
		}
		return exec(statement)
	}})
	require.Error(t, proofNamed(t, "PUT").Run(ctx, store))
	requireNoScratch(t, store)
}

func proofNamed(t *testing.T, part string) contract.Proof {
	t.Helper()
	for _, proof := range contract.Proofs() {
		if strings.Contains(proof.Name, part) {
			return proof
		}
	}
	require.FailNow(t, "no such proof", part)
	return contract.Proof{}
}

package snowflake_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestPutTakesExactlyTheFilesWhateverTheirPaths(t *testing.T) {
	f := start(t)
	odd := filepath.Join(t.TempDir(), `it's a [*]? \n "größe"`)
	require.NoError(t, os.Mkdir(odd, 0o700))
	f.parquet(odd, "other.parquet", "SELECT 100 AS c0")
	files := []string{
		f.parquet(odd, "*.parquet", "SELECT 1 AS c0"),
		f.parquet(odd, "same.parquet", "SELECT 2 AS c0"),
		f.parquet(t.TempDir(), "same.parquet", "SELECT 3 AS c0"),
	}

	session := f.session()
	f.server.ResetUsage()
	staged, err := session.Stage(t.Context(), "things/date=2026-03-29/1/", files)
	require.NoError(t, err)
	// For a presigned URL the driver sends the statement again, and spoils a wildcard in it.
	require.Len(t, f.server.Statements(), len(files))
	for i, put := range f.server.Statements() {
		require.Contains(t, put, "/"+staged.Files[i]+"' ")
	}
	loaded, err := session.Copy(t.Context(), copyIDs(staged))
	require.NoError(t, err)
	require.EqualValues(t, 3, loaded)
	require.Equal(t, []string{"1", "2", "3"}, cells(t, session, "SELECT * FROM "+things.String()+" ORDER BY 1"))

	left, err := os.ReadDir(odd)
	require.NoError(t, err)
	require.Len(t, left, 3, "the links are removed and the files are not")
}

func TestALargeFileGoesToS3InSmallParts(t *testing.T) {
	t.Parallel()
	trusted := x509.NewCertPool()
	require.NoError(t, gosnowflake.RegisterTLSConfig(t.Name(), &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}))
	f := start(t, "tlsConfigName="+t.Name())
	trusted.AddCert(f.server.ServeBucket())
	files := []string{
		f.parquet(t.TempDir(), "large.parquet", "SELECT i AS c0, hash(i) AS a, hash(-i) AS b, hash(i, i) AS c FROM range(1, 400001) AS r(i)"),
		f.parquet(t.TempDir(), "small.parquet", "SELECT 0 AS c0"),
	}
	session := f.session()
	staged, err := session.Stage(t.Context(), "things/1/", files)
	require.NoError(t, err)
	require.EqualValues(t, 5<<20, f.server.Usage().LargestUpload)
	_, err = session.Copy(t.Context(), copyIDs(staged))
	require.NoError(t, err)
	require.Equal(t, []string{"400001", "80000200000"}, cells(t, session, `SELECT COUNT(*), SUM("ID") FROM `+things.String()))
}

func TestUnstageSparesOtherFolders(t *testing.T) {
	t.Parallel()
	f := start(t)
	session, files := f.session(), []string{f.parquet(t.TempDir(), "f.parquet", "SELECT 1 AS c0")}
	removed, err := session.Stage(t.Context(), "things/1/a/", files)
	require.NoError(t, err)
	_, err = session.Stage(t.Context(), "things/10/", files)
	require.NoError(t, err)

	require.NoError(t, session.Unstage(t.Context(), "things/1/"))
	require.Len(t, f.server.StagedFiles(), 1)
	_, err = session.Copy(t.Context(), copyIDs(removed))
	requireFault(t, err, fault.Transient, "was not found")
}

func TestADroppedStageIsMadeAgain(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	run(t, session, `DROP SCHEMA "BRONZE"`, `CREATE SCHEMA "BRONZE"`)
	require.NoError(t, session.Unstage(t.Context(), "things/1/"))
	_, err := session.Stage(t.Context(), "things/1/", []string{f.parquet(t.TempDir(), "f.parquet", "SELECT 1 AS c0")})
	require.NoError(t, err)
	require.Len(t, f.server.StagedFiles(), 1)
}

func TestCopyOfOverAThousandFilesIsAllOrNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	files := slices.Repeat([]string{f.parquet(t.TempDir(), "f.parquet", "SELECT 1 AS c0")}, 1001)
	staged, err := session.Stage(t.Context(), "many/", files)
	require.NoError(t, err)
	loaded, err := session.Copy(t.Context(), copyIDs(staged))
	require.NoError(t, err)
	require.EqualValues(t, 1001, loaded)

	f.server.Inject(snowtest.Fault{Match: "COPY INTO", Skip: 1})
	_, err = session.Copy(t.Context(), copyIDs(staged))
	require.Error(t, err)
	session.Close(true)
	require.Equal(t, []string{"1001"}, cells(t, f.session(), countThings))
}

func TestGivenStageNeedsNoRightToCreateOne(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.server.Inject(snowtest.Fault{Match: "CREATE STAGE", Code: 3001, Times: -1})
	run(t, f.session(), f.target.Dialect().Prepare()...)

	f.target = openWith(t, byDSN(f.server.DSN()), "elsewhere")
	_, err := f.session().Exec(t.Context(), f.target.Dialect().Prepare()[0])
	requireFault(t, err, fault.Setup, "grants")
}

func TestAnUploadWritesOnlyToSweptFolders(t *testing.T) {
	dir, tmp := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	f := start(t)
	session, file := f.session(), f.parquet(dir, "f.parquet", "SELECT 1 AS c0")
	swept, err := filepath.Glob(filepath.Join(tmp, "tidemark-scratch-*"))
	require.NoError(t, err)
	require.Len(t, swept, 1)
	require.NoError(t, os.RemoveAll(swept[0]), "as the system may while a session is idle")

	t.Setenv("TMPDIR", filepath.Join(tmp, "unusable"))
	_, err = session.Stage(t.Context(), "things/1/", []string{file})
	require.NoError(t, err)
	session.Close(false)
	require.NoError(t, f.target.Close())
	require.NoDirExists(t, swept[0])
}

func TestAStalledUploadIsGivenUp(t *testing.T) {
	t.Parallel()
	f := start(t, "cloudStorageTimeout=1")
	f.server.Inject(snowtest.Fault{Match: "^PUT", Kind: snowtest.Stall})
	_, err := f.session().Stage(t.Context(), "things/1/", []string{f.parquet(t.TempDir(), "f.parquet", "SELECT 1 AS c0")})
	requireFault(t, err, fault.Transient, "did not end within 1s")
}

package target

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/s3test"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// staging is a rig whose stage is in a bucket of its own.
type staging struct {
	*rig.Rig
	bucket s3test.Bucket
}

func TestAnS3Stage(t *testing.T) {
	t.Parallel()
	s3 := s3test.New(t)
	const keys = ", access_key_id: '${KEY_ID}', secret_access_key: '${KEY}'"
	setUp := func(t *testing.T, name, keys, table string) staging {
		s := staging{rig.New(t, rig.Snowflake), s3.NewBucket(t, name)}
		s.seenAs(s.bucket.As(s3test.Reader))
		s.Env = slices.Concat(s3test.Isolation, []string{"KEY_ID=" + s3test.Worker.ID, "KEY=" + s3test.Worker.Secret})
		s.Top = "temporal: {heartbeat_timeout: 5s}"
		s.Items("items", 30)
		s.Configure(table)
		s.EditConfig("snowflake: {", fmt.Sprintf("snowflake: {stage: {name: raw.lake, endpoint: '%s'%s}, ", s3.Endpoint, keys))
		return s
	}

	t.Run("a killed load is resumed", func(t *testing.T) {
		s := setUp(t, "resumed", keys, entry("items"))
		s.killAt("^MERGE INTO \"LANDING\".\"ITEMS\"")
		s.requireCleanSync()
	})
	t.Run("a killed load is forgotten", func(t *testing.T) {
		s := setUp(t, "forgotten", keys, entry("items"))
		s.killAt("^COPY INTO")
		s.WipeTemporal()
		s.Run(0, "reseed", "items", "--from-target")
		s.requireCleanSync()
	})
	t.Run("a killed cut, with keys from the SDK's chain", func(t *testing.T) {
		s := setUp(t, "cut", "", "name: items, changes: xmin, group: shop")
		s.Env = append(s.Env, "AWS_ACCESS_KEY_ID="+s3test.Worker.ID, "AWS_SECRET_ACCESS_KEY="+s3test.Worker.Secret)
		s.requireCleanSync()
		s.Exec("UPDATE items SET note = 'changed'")
		s.killAt("^COPY INTO")
		s.requireCleanSync()
	})
	t.Run("check and errors", func(t *testing.T) {
		s := setUp(t, "checked", keys, entry("items"))
		require.Contains(t, s.Run(0, "check").Stdout, `ok    stage: "RAW"."LAKE", in s3://checked/in/tidemark/test-`)
		s.seenAs(s3.NewBucket(t, "another"))
		said := s.Run(1, "check", "--write-test").Stdout
		require.Contains(t, said, "Snowflake does not see the file")
		require.NotContains(t, said, "write test")

		s.seenAs(s.bucket.As(s3test.Worker))
		require.Regexp(t, `(?s)ok +stage:.*FAIL +write test.*s3:GetObject`, s.Run(1, "check", "--write-test").Stdout)
		require.Empty(t, s.bucket.Keys(t))

		s.Env = append(s.Env, "KEY=wrong-s3cr3t")
		said = s.Run(1, "sync").Output()
		require.Contains(t, said, "check the keys under target.snowflake.stage")
		state := s.storedState()
		require.True(t, strings.Contains(state, "SignatureDoesNotMatch"), "the history is readable")
		for _, secret := range []string{"s3cr3t", s3test.Worker.ID} {
			require.False(t, strings.Contains(said+state, secret), secret)
		}
	})
}

// seenAs sets what Snowflake finds under the bucket's name.
func (s staging) seenAs(seen s3test.Bucket) {
	s.Snow.SetExternalStage("RAW", "LAKE", "s3://"+s.bucket.Name+"/in/", seen)
}

// killAt kills a sync that has uploaded its files, when it sends a statement.
func (s staging) killAt(statement string) {
	stall := s.Snow.Inject(snowtest.Fault{Match: statement, Kind: snowtest.Stall})
	running := s.Start("sync")
	s.Eventually("the load is under way", func() bool { return stall.Count() > 0 || running.Exited() })
	running.Kill()
	s.Snow.ExpireSessions()
	require.NotEmpty(s.T, s.bucket.Keys(s.T))
}

func (s staging) requireCleanSync() {
	s.T.Helper()
	s.Unforeseeable()
	s.Run(0, "sync")
	s.RequireEqual("items")
	require.Empty(s.T, s.bucket.Keys(s.T))
}

// storedState is all that the embedded Temporal has written.
func (s staging) storedState() string {
	var all strings.Builder
	require.NoError(s.T, filepath.WalkDir(s.Path(".tidemark"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		all.Write(content)
		return err
	}))
	return all.String()
}

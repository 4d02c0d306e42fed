package dbt

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestTheCronScriptRunsDbtOnlyAfterALoad(t *testing.T) {
	p := &project{Rig: rig.New(t, rig.DuckDB)}
	p.Items("items", 3)
	p.Exec("CREATE TABLE loose (n int)")
	p.Configure("name: items, cursor: ts", "name: loose, strategy: full_refresh")
	page, err := os.ReadFile("../../docs/orchestrators.md")
	require.NoError(t, err)
	p.write("nightly", regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1])
	p.write("secrets.env", "SOURCE_URL='"+p.SourceURL+"'\nPATH='"+p.Path("dbt")+"':/usr/bin:/bin\n")
	p.write("dbt/dbt", "#!/bin/sh\necho \"$@\" >>runs\n")
	require.NoError(t, os.Chmod(p.Path("dbt/dbt"), 0o700))
	binary, err := rig.Binary()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(binary, p.Path("dbt/tidemark")))
	nightly := func() (string, error) {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", p.Path("nightly"))
		cmd.Env = []string{"HOME=" + p.Dir, "PATH=/usr/bin:/bin"}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	output, err := nightly()
	require.NoError(t, err, output)
	assert.Empty(t, output)
	p.RequireEqual("items")

	p.Exec("DROP TABLE loose")
	output, err = nightly()
	require.Error(t, err)
	assert.Contains(t, output, "public.loose")
	assert.Equal(t, "build\n", p.read("dbt/runs"))
}

package reconcile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestSlipsLoseNoFileAndNoGuard(t *testing.T) {
	const dir, index = "closes/2024-03/", "closes/2024-03/index.html"
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 5)
	r.Items("others", 5)
	says := func(text string, code int, args ...string) {
		t.Helper()
		result := r.Start(args...).Wait()
		assert.Contains(t, result.Output(), text, args)
		assert.Equal(t, code, result.Code, args)
	}
	r.Top = "exclude_tables: [Others, gone]"
	r.Configure("name: public.*, cursor: ts")
	says(`"gone" matches no table`, 0, "check")
	says("public.others is replicated", 0, "sync")

	require.NoError(t, os.MkdirAll(r.Path(dir), 0o700))
	writeFile(r, index, "our own page")
	says("index.html is not a page of closes", 0, "close", "2024-03")
	assert.Equal(t, "our own page", readFile(r, index))
	require.NoError(t, os.Remove(r.Path(index)))

	// The target is restored to before a sign-off.
	says("--evidence is empty", 0, "signoff", "2024-03", "--by", "Ada", "--evidence", "")
	signed := readFile(r, index)
	r.Tamper("DELETE FROM landing._tm_signoffs")
	says("is kept as", 0, "close", "2024-03", "--show")
	if kept, _ := filepath.Glob(r.Path(dir, "index-*.html")); assert.Len(t, kept, 1) {
		assert.Equal(t, signed, readFile(r, dir, filepath.Base(kept[0])))
	}
	says("no fault", 0, "verify", "closes")

	writeFile(r, dir+"signers", "")
	writeFile(r, "outside", "")
	for link, to := range map[string]string{"inward": dir + "signers", dir + "outward": "outside", "linked": dir} {
		require.NoError(t, os.Symlink(r.Path(to), r.Path(link)))
	}
	for _, row := range [][2]string{
		{index, dir + "signers"}, {dir + "items-r1.json", dir + "signers"}, {"closes", "inward"}, {"linked", dir + "signers"}, {"linked", dir + "outward"},
	} {
		says("in the folder of the evidence", 2, "verify", row[0], "--signers", row[1])
	}
	says("--signers is empty", 2, "verify", "closes", "--signers", "")
	says("--key is empty", 2, "signoff", "2024-03", "--by", "Ada", "--key", "")

	says("wrote", 0, "report", "--out", "outside")
	says("wrote", 0, "report", "--out", "outside")
	for _, path := range []string{index, dir + "items-r1.json", dir + "items-r1.totals.csv", "warehouse.duckdb", "tidemark.yaml"} {
		before := readFile(r, path)
		says("it is unchanged", 2, "report", "--out", path)
		assert.True(t, before == readFile(r, path), path)
	}
}

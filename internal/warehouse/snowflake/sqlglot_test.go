package snowflake_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/toolbox"
)

// unknownToSqlglot are the only statements that may be opaque. Its grammar has neither LIST nor REMOVE.
// Each is a keyword and one path, all of which this pattern checks, and sqlfluff parses both.
var unknownToSqlglot = regexp.MustCompile(`^(LIST|REMOVE) '@[^']+'$`)

func parseWithSqlglot(t *testing.T, statements []string) {
	// The controls show that each way of failing is noticed.
	controls := []struct{ statement, objection string }{
		{"MERGE INTO t WHEN MATCHED THEN", "refused"},
		{"SELECT 1; SELECT 2", "refused"},
		{"ALTER TABLE t SHRINK TO FIT", "opaque: kept as a Command"},
		{"CREATE GADGET g", "opaque: kept as a Command"},
		{"TRUNCAT t", "opaque: read as an expression"},
	}
	var all []string
	for _, control := range controls {
		all = append(all, control.statement)
	}
	input, err := json.Marshal(append(all, statements...))
	require.NoError(t, err)

	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), toolbox.Path("sqlglot", "bin", "python"), "-I", "testdata/parse.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "if sqlglot is not installed, run `make tools`\n%s", &stderr)
	var objections []string
	require.NoError(t, json.Unmarshal(output, &objections))
	require.Len(t, objections, len(controls)+len(statements))

	for i, control := range controls {
		assert.Contains(t, objections[i], control.objection, control.statement)
	}
	for i, objection := range objections[len(controls):] {
		if excused := strings.HasPrefix(objection, "opaque") && unknownToSqlglot.MatchString(statements[i]); objection != "" && !excused {
			t.Errorf("sqlglot does not understand %s\n%s", statements[i], objection)
		}
	}
}

package reconcile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

type pair struct{ Source, Target string }

type group struct {
	Labels []*string
	Rows   pair
	Sums   []pair
}

type signature struct {
	Hash       string `json:"evidence_hash"`
	Actor      struct{ Name, Client, Reason string }
	SourceRole string `json:"source_role"`
	TargetUser string `json:"target_user"`
}

// evidence is a close's JSON file as an auditor's own program would read it.
type evidence struct {
	Revision       int
	Matched        bool
	AsOf           time.Time `json:"as_of"`
	Scope          struct{ Since string }
	Rows, Checksum pair
	Whole          []group `json:"whole_table"`
	InPeriod       []group `json:"in_period"`
	Repaired       struct{ Inserted, Updated, Deleted, Drift int64 }
	BadValues      []struct{ Key, Originals string } `json:"bad_values"`
	Kept           string

	signatures []signature
	page       string
}

// readEvidence reads the files that a command wrote, and requires that the hash covers the evidence.
func readEvidence(t *testing.T, table rig.Table) (e evidence) {
	t.Helper()
	require.GreaterOrEqual(t, len(table.Files), 3)
	page, err := os.ReadFile(table.Files[0])
	require.NoError(t, err)
	text, err := os.ReadFile(table.Files[1])
	require.NoError(t, err)
	var file struct {
		Hash       string
		Evidence   json.RawMessage
		Signatures []signature
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.Equal(t, fmt.Sprintf("%x", sha256.Sum256(file.Evidence)), file.Hash)
	require.Equal(t, table.Close.Hash, file.Hash)
	require.NoError(t, json.Unmarshal(file.Evidence, &e))
	e.signatures, e.page = file.Signatures, string(page)
	require.Contains(t, e.page, file.Hash)
	return e
}

// agreed requires that both sides found the same totals, and returns them as SQL would.
func agreed(t *testing.T, groups []group) (rows [][]string) {
	t.Helper()
	for _, g := range groups {
		var row []string
		for _, label := range g.Labels {
			if label == nil {
				label = new("NULL")
			}
			row = append(row, *label)
		}
		for _, figure := range append([]pair{g.Rows}, g.Sums...) {
			require.Equal(t, figure.Source, figure.Target)
			row = append(row, figure.Source)
		}
		rows = append(rows, row)
	}
	return rows
}

func readFile(r *rig.Rig, path ...string) string {
	r.T.Helper()
	text, err := os.ReadFile(r.Path(path...))
	require.NoError(r.T, err)
	return string(text)
}

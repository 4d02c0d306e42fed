// Package books tests what keeps a close true: movements, the roll-forward, the watch and the stored evidence.
package books

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The documents are written out here, so that a renamed field fails a test.
type (
	figures struct {
		Rows string
		Sums []string
	}
	line struct {
		Labels []*string
		figures
	}
	rolled struct {
		Labels                                                                    []*string
		Opening, Inserted, Changed, Deleted, Remainder, Closing, Repaired, Undone figures
	}
	entry struct {
		Day          string
		Labels, Sums []*string
	}
	changes struct {
		Table, Period       string
		Rows                int
		Pending, Incomplete bool
		Changes             []struct {
			Key      string
			Old, New *entry
			Repaired bool
		}
		Net      []line
		Accepted []struct{ Reason string }
	}
	pair      struct{ Source, Target string }
	reference struct {
		Period, Hash string
		Revision     int
	}
	evidence struct {
		Table    string
		Revision int
		Matched  bool
		Scope    struct {
			PeriodZone string `json:"period_zone"`
		}
		InPeriod []struct{ Sums []pair } `json:"in_period"`
		Origin   struct {
			Version, Snapshot    string
			Previous, Supersedes *reference
		}
		Members []evidence
		Checks  []struct {
			Name   string
			Result pair
		}
		RollForward struct {
			From     *reference
			Baseline string
			Lines    []rolled
		} `json:"roll_forward"`
		SinceSigned    struct{ Lines []line } `json:"since_signed"`
		ChangedPeriods []changes              `json:"changed_periods"`
		Bridge         struct {
			All, Rounded, Nulled, Compared figures
			FilteredOut                    figures `json:"filtered_out"`
		}
		Events   []struct{ Action, Reason string }
		Findings []string
	}
)

func (f figures) String() string { return strings.Join(append([]string{f.Rows}, f.Sums...), " ") }

func text(value *string) string {
	if value == nil {
		return "NULL"
	}
	return *value
}

// documentOf reads the JSON file that a close wrote.
func documentOf(t *testing.T, table rig.Table) evidence {
	t.Helper()
	at := slices.IndexFunc(table.Files, func(path string) bool { return strings.HasSuffix(path, ".json") })
	require.GreaterOrEqual(t, at, 0, table.Files)
	stored, err := os.ReadFile(table.Files[at])
	require.NoError(t, err)
	var file struct{ Evidence evidence }
	require.NoError(t, json.Unmarshal(stored, &file))
	return file.Evidence
}

// partOf returns a table's own part of its close.
func partOf(t *testing.T, table rig.Table) evidence {
	t.Helper()
	document := documentOf(t, table)
	if at := slices.IndexFunc(document.Members, func(m evidence) bool { return m.Table == table.Table }); at >= 0 {
		return document.Members[at]
	}
	return document
}

func diff(r *rig.Rig, code int, period string) []changes {
	r.T.Helper()
	var printed struct{ Tables []changes }
	require.NoError(r.T, json.Unmarshal([]byte(r.Run(code, "close", period, "--diff", "--json").Stdout), &printed))
	return printed.Tables
}

// changeAlerts returns the worker's log lines that tell of a change to a closed period.
func changeAlerts(worker *rig.Worker) (lines []string) {
	for line := range strings.Lines(worker.Stderr()) {
		if strings.Contains(line, "msg=alert") && strings.Contains(line, "kind=closed_period_changed ") {
			lines = append(lines, line)
		}
	}
	return lines
}

// invoices has two rows in November 2025, and one in December.
const invoices = `
	CREATE TABLE invoices (id bigint PRIMARY KEY, issued date, currency text, amount numeric(12,2), note text, ts timestamptz);
	CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.ts := now(); RETURN NEW; END';
	CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON invoices FOR EACH ROW EXECUTE FUNCTION stamp();
	INSERT INTO invoices VALUES (71000001, '2025-11-03', 'EUR', 40), (71000002, '2025-11-20', 'EUR', 60), (71000003, '2025-12-01', 'EUR', 500)`

const invoiceSettings = "name: invoices, cursor: ts, close: {period_column: issued, sum: amount, by: currency}"

// aloneAndInAGroup runs a test for a table on each target, and for a member.
func aloneAndInAGroup(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	rig.Both(t, test)
	t.Run("group", func(t *testing.T) {
		r := rig.New(t, rig.DuckDB)
		r.Top = "defaults: {group: g}\n"
		test(t, r)
	})
}

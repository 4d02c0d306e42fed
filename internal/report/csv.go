package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// Changes writes the rows that moved in closed periods as CSV: one record for each row and each summed column.
func Changes(w io.Writer, tables []evidence.TableChanges) error {
	records := [][]string{{
		"table", "period", "revision", "key", "change", "column", "old_amount", "new_amount",
		"old_day", "new_day", "old_group", "new_group", "old_rows", "new_rows", "loaded_at", "found_by",
	}}
	for _, t := range tables {
		if err := t.CheckShape(); err != nil {
			return err
		}
		for _, c := range t.Changes {
			for i := range max(len(t.Sum), 1) {
				var column string
				if i < len(t.Sum) {
					column = t.Sum[i]
				}
				before, after := entryCellsOf(c.Old, t.By, i), entryCellsOf(c.New, t.By, i)
				records = append(records, []string{
					textCell(t.Table), textCell(t.Period), strconv.Itoa(t.Revision), textCell(c.Key), changeKind(c), textCell(column), before.amount, after.amount,
					before.day, after.day, before.group, after.group, before.rows, after.rows, c.At.UTC().Format(time.RFC3339), foundBy(c),
				})
			}
		}
		if more := t.Rows - int64(len(t.Changes)); more > 0 && (len(t.Changes) == 0 || t.Changes[0].Key != "") {
			rest := make([]string, len(records[0]))
			copy(rest, []string{textCell(t.Table), textCell(t.Period), strconv.Itoa(t.Revision), "", fmt.Sprintf("%d more not listed", more)})
			records = append(records, rest)
		}
	}
	return writeCSV(w, records)
}

type entryCells struct{ amount, day, group, rows string }

func entryCellsOf(e *evidence.Entry, by []string, sum int) entryCells {
	if e == nil {
		return entryCells{rows: "0"}
	}
	cells := entryCells{day: textCell(e.Day), group: groupCell(by, e.Labels), rows: strconv.FormatInt(e.Rows, 10)}
	if sum < len(e.Sums) && e.Sums[sum] != nil {
		cells.amount = numberCell(*e.Sums[sum])
	}
	return cells
}

func changeKind(c evidence.Change) string {
	switch {
	case c.Old == nil:
		return "inserted"
	case c.New == nil:
		return "deleted"
	default:
		return "changed"
	}
}

func foundBy(c evidence.Change) string {
	if c.Repaired {
		return "repair"
	}
	return "sync"
}

// Totals writes a close's verdict and every figure that the two sides worked out as CSV, one to a record.
func Totals(w io.Writer, sealed evidence.Sealed) error {
	c := sealed.Close
	if err := c.CheckShape(); err != nil {
		return err
	}
	records := [][]string{{"table", "period", "revision", "scope", "group", "figure", "source", "replica", "difference", "result", "evidence"}}
	add := func(table, scope, group, figure string, cells [3]string, matches bool) {
		result := "differs"
		if matches {
			result = "matches"
		}
		records = append(records, []string{
			textCell(table), textCell(c.Period.Name), strconv.Itoa(c.Revision), scope, group, textCell(figure), cells[0], cells[1], cells[2], result, sealed.Hash,
		})
	}
	add(c.Table, "close", "", "verdict", [3]string{}, c.Matched)
	for _, t := range c.Tables() {
		addGroups := func(scope string, groups []evidence.Group) {
			for _, g := range groups {
				add(t.Table, scope, groupCell(t.By, g.Labels), "rows", pairCells(g.Rows), g.Rows.Matches())
				for i, sum := range g.Sums {
					add(t.Table, scope, groupCell(t.By, g.Labels), "sum of "+t.Sum[i], pairCells(sum), sum.Matches())
				}
			}
		}
		addGroups("period", t.InPeriod)
		addGroups("whole table", t.Whole)
		add(t.Table, "control", "", "all rows", pairCells(t.Rows), t.Rows.Matches())
		add(t.Table, "control", "", "checksum", [3]string{textCell(t.Checksum.Source), textCell(t.Checksum.Target)}, t.Checksum.Matches())
	}
	for _, k := range c.Checks {
		add(c.Table, "tie-out", "", k.Name, pairCells(k.Result), k.Result.Matches())
	}
	return writeCSV(w, records)
}

func pairCells(p evidence.Pair) [3]string {
	cells := [3]string{numberCell(p.Source), numberCell(p.Target)}
	source, sourceOK := evidence.Exact(p.Source)
	target, targetOK := evidence.Exact(p.Target)
	if sourceOK && targetOK {
		cells[2] = target.Sub(target, source).FloatString(scaleOf(p))
	}
	return cells
}

func groupCell(by []string, labels []*string) string {
	parts := make([]string, len(labels))
	for i, value := range labels {
		if parts[i] = by[i] + " is null"; value != nil {
			parts[i] = by[i] + "=" + *value
		}
	}
	return textCell(strings.Join(parts, ", "))
}

// formula finds where a spreadsheet would start one. In many locales it also starts a cell after a semicolon.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

func textCell(text string) string { return formula.ReplaceAllString(text, "$1'$2") }

func numberCell(text string) string {
	if _, ok := evidence.Exact(text); ok {
		return text
	}
	return textCell(text)
}

func writeCSV(w io.Writer, records [][]string) error {
	if err := csv.NewWriter(w).WriteAll(records); err != nil {
		return fmt.Errorf("write the CSV: %w", err)
	}
	return nil
}

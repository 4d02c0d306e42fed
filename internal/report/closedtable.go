package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// listedDifferences keeps the verdict short; the totals mark every difference.
const listedDifferences = 5

// closedTable is one table's part of the close page.
type closedTable struct {
	evidence.Close
	clock
	Number int
	// Of is the close that the table is part of.
	Of                        *shownClose
	FromSigned, Bridged       lines
	Roll                      roll
	Changed                   []changedPeriod
	RowCount                  figure
	PeriodTotals, WholeTotals totals
	Differences               []string
	MoreDifferences           int64
	Misfits                   []misfit
}

// misfit is one value that did not fit.
type misfit struct{ Key, Column, Original string }

func closedTableOf(number int, c evidence.Close, of *shownClose) *closedTable {
	t := &closedTable{
		Close: c, clock: of.clock, Number: number, Of: of, Roll: rollOf(c), Bridged: bridgeOf(c), Changed: changedPeriodsOf(c),
		RowCount:     figureOf("Rows", c.Rows, numberFormat{}),
		PeriodTotals: totalsOf(c, "in the period", c.InPeriod),
		WholeTotals:  totalsOf(c, "whole table", c.Whole),
		Misfits:      misfitsOf(c.BadValues),
	}
	if c.SinceSigned != nil {
		t.FromSigned = linesOf(c, c.SinceSigned.Lines)
	}
	all := t.differences()
	t.Differences = all[:min(len(all), listedDifferences)]
	t.MoreDifferences = int64(len(all) - len(t.Differences))
	return t
}

func (t *closedTable) differences() []string {
	whole := t.WholeTotals.differences()
	if rows := "Rows (whole table): " + t.RowCount.gap() + "."; !t.RowCount.Matches && !slices.Contains(whole, rows) {
		whole = slices.Insert(whole, 0, rows)
	}
	all := append(t.PeriodTotals.differences(), whole...)
	if len(all) == 0 && !t.Checksum.Matches() {
		return []string{"The row count and the totals agree, but the checksum does not: at least one value differs in a way that no total shows."}
	}
	return all
}

func misfitsOf(rows []evidence.BadValue) []misfit {
	var misfits []misfit
	for _, row := range rows {
		var originals map[string]string
		if json.Unmarshal([]byte(row.Originals), &originals) != nil || len(originals) == 0 {
			originals = map[string]string{absent: row.Originals}
		}
		for _, column := range slices.Sorted(maps.Keys(originals)) {
			misfits = append(misfits, misfit{row.Key, column, shorten(originals[column], 200)})
		}
	}
	return misfits
}

func (t *closedTable) Written() int64 {
	return t.Repaired.Inserted + t.Repaired.Updated + t.Repaired.Deleted
}

func (t *closedTable) ColumnCount() int64 { return int64(len(t.Scope.Columns)) }

func (t *closedTable) HasPeriod() bool { return t.Scope.PeriodColumn != "" }

func (t *closedTable) SomeMisfitsOnly() bool { return int64(len(t.BadValues)) < t.BadValueRows }

func (t *closedTable) HasChangedPeriods() bool {
	return slices.ContainsFunc(t.ChangedPeriods, func(p evidence.ChangedPeriod) bool { return p.Rows > 0 || p.Incomplete })
}

// Remarks says why a reader should look at this table among many.
func (t *closedTable) Remarks() string {
	var remarks []string
	for text, applies := range map[string]bool{
		"differs from the signed revision": len(t.FromSigned.Lines) > 0,
		"remainder":                        t.Roll.Remainder,
		"edit undone":                      len(t.Roll.Undone.Lines) > 0,
		"closed period changed":            t.HasChangedPeriods(),
		"values did not fit":               t.BadValueRows > 0,
	} {
		if applies {
			remarks = append(remarks, text)
		}
	}
	slices.Sort(remarks)
	return strings.Join(remarks, "; ")
}

func (t *closedTable) Remarkable() bool { return !t.Matched || t.Remarks() != "" }

type tableList []*closedTable

// namedTables keeps a sentence short. The list of tables has them all.
const namedTables = 5

// Names lists the tables in a sentence.
func (l tableList) Names() string {
	var names []string
	for _, t := range l.First() {
		names = append(names, t.Table)
	}
	if more := l.More(); more > 0 {
		names = append(names, words.Plural(more, "more table"))
	}
	return english.WordSeries(names, "and")
}

func (l tableList) First() tableList { return l[:min(len(l), namedTables)] }

func (l tableList) More() int64 { return int64(len(l) - len(l.First())) }

// RemarkableFirst keeps the order otherwise.
func (l tableList) RemarkableFirst() tableList {
	return slices.Concat(
		only(l, func(t *closedTable) bool { return !t.Matched }),
		only(l, func(t *closedTable) bool { return t.Matched && t.Remarkable() }),
		only(l, func(t *closedTable) bool { return !t.Remarkable() }))
}

// alike is tables of which one sentence can be said.
type alike struct {
	Text   string
	Tables tableList
}

// alikeIn leaves out the tables whose text is empty.
func (l tableList) alikeIn(text func(*closedTable) string) (sets []alike) {
	for _, t := range l {
		if own := text(t); own != "" {
			at := slices.IndexFunc(sets, func(a alike) bool { return a.Text == own })
			if at < 0 {
				at, sets = len(sets), append(sets, alike{Text: own})
			}
			sets[at].Tables = append(sets[at].Tables, t)
		}
	}
	return sets
}

// Baselines sorts the tables that start a new baseline by the reason.
func (l tableList) Baselines() []alike {
	return l.alikeIn(func(t *closedTable) string {
		if t.RollForward.From != nil {
			return ""
		}
		return cmp.Or(t.RollForward.Baseline, "no reason was recorded")
	})
}

// ByLastClose sorts the tables that roll forward by where they start.
func (l tableList) ByLastClose() []alike {
	return l.alikeIn(func(t *closedTable) string { return t.Reference(t.RollForward.From) })
}

// BySigned sorts revised tables by the revision that was signed.
func (l tableList) BySigned() []alike {
	return l.alikeIn(func(t *closedTable) string { return t.Reference(&t.SinceSigned.Signed) })
}

func (l tableList) Moved() tableList {
	return only(l, func(t *closedTable) bool { return t.Roll.Moved })
}

func (l tableList) Still() tableList {
	return only(l, func(t *closedTable) bool { return !t.Roll.Moved })
}

func (l tableList) Incomparable() tableList {
	return only(l, func(t *closedTable) bool { return t.SinceSigned.Incomparable })
}

func (l tableList) AsSigned() tableList {
	return only(l, func(t *closedTable) bool { return !t.SinceSigned.Incomparable && len(t.FromSigned.Lines) == 0 })
}

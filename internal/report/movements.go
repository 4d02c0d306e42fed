package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// lines is a small table with a column for the rows and one for each sum.
type lines struct {
	By, Figures []string
	Lines       []line
}

type line struct {
	Labels  []label
	Amounts []amount
}

func isZero(text string) bool {
	n, ok := evidence.Exact(text)
	return ok && n.Sign() == 0
}

func allZero(f evidence.Figures) bool {
	return isZero(f.Rows) && !slices.ContainsFunc(f.Sums, func(sum string) bool { return !isZero(sum) })
}

// asWritten keeps a figure's own decimals.
func asWritten(text string) amount {
	if text == "" {
		return amount{Text: "0"}
	}
	scale := scaleOf(evidence.Pair{Source: text})
	return numberFormat{scale, scale}.side(text)
}

func withSign(text string) amount {
	a := asWritten(text)
	if n, ok := evidence.Exact(text); ok && n.Sign() > 0 {
		a.Text = "+" + a.Text
	}
	return a
}

func figureNames(c evidence.Close) []string {
	names := []string{"Rows"}
	for _, column := range c.Sum {
		names = append(names, "Sum of "+column)
	}
	return names
}

func amountsOf(c evidence.Close, f evidence.Figures, show func(string) amount) []amount {
	amounts := []amount{show(f.Rows)}
	for i := range c.Sum {
		amounts = append(amounts, show(f.Sum(i)))
	}
	return amounts
}

func labelsOf(values []*string) (labels []label) {
	for _, value := range values {
		labels = append(labels, labelOf(value))
	}
	return labels
}

// linesOf shows the differences that are not zero.
func linesOf(c evidence.Close, differences []evidence.Line) lines {
	shown := lines{By: c.By, Figures: figureNames(c)}
	for _, l := range differences {
		if !allZero(l.Figures) {
			shown.Lines = append(shown.Lines, line{labelsOf(l.Labels), amountsOf(c, l.Figures, withSign)})
		}
	}
	return shown
}

func bridgeOf(c evidence.Close) lines {
	b := c.Bridge
	if b == nil {
		return lines{}
	}
	step := func(name string, f evidence.Figures) line {
		return line{[]label{{Text: name}}, amountsOf(c, f, asWritten)}
	}
	return lines{By: []string{""}, Figures: figureNames(c), Lines: []line{
		step("All rows of the source", b.All), step("Less rows filtered out", b.FilteredOut), step("Plus rounding", b.Rounded),
		step("Less amounts that did not fit", b.Nulled), step("Compared", b.Compared),
	}}
}

// roll is a table's roll-forward.
type roll struct {
	Groups           []rolledGroup
	Moved, Remainder bool
	Repaired, Undone lines
}

type rolledGroup struct {
	Labels  []label
	Figures []rolledFigure
}

type rolledFigure struct {
	Name                                                    string
	Opening, Inserted, Changed, Deleted, Remainder, Closing amount
	Unexplained                                             bool
}

func rollOf(c evidence.Close) (r roll) {
	if c.RollForward == nil {
		return r
	}
	var repaired, undone []evidence.Line
	for _, l := range c.RollForward.Lines {
		g := rolledGroup{Labels: labelsOf(l.Labels)}
		for i, name := range figureNames(c) {
			pick := func(f evidence.Figures) string {
				if i == 0 {
					return f.Rows
				}
				return f.Sum(i - 1)
			}
			g.Figures = append(g.Figures, rolledFigure{
				Name: name, Opening: asWritten(pick(l.Opening)), Inserted: withSign(pick(l.Inserted)), Changed: withSign(pick(l.Changed)),
				Deleted: withSign(pick(l.Deleted)), Remainder: withSign(pick(l.Remainder)), Closing: asWritten(pick(l.Closing)), Unexplained: !isZero(pick(l.Remainder)),
			})
		}
		r.Groups, r.Remainder = append(r.Groups, g), r.Remainder || !allZero(l.Remainder)
		r.Moved = r.Moved || slices.ContainsFunc([]evidence.Figures{l.Inserted, l.Changed, l.Deleted, l.Remainder, l.Undone}, func(f evidence.Figures) bool { return !allZero(f) })
		repaired, undone = append(repaired, evidence.Line{Labels: l.Labels, Figures: l.Repaired}), append(undone, evidence.Line{Labels: l.Labels, Figures: l.Undone})
	}
	r.Repaired, r.Undone = linesOf(c, repaired), linesOf(c, undone)
	return r
}

// listedChanges keeps the page short. The CSV has all that the evidence has.
const listedChanges = 20

type changedPeriod struct {
	evidence.ChangedPeriod
	// Own says that it is the period of this close, which replaces the revision that changed.
	Own      bool
	NetLines lines
	Listed   []change
	More     int64
}

type change struct {
	evidence.Change
	Kind, Where, MovedTo string
	// Amounts has each sum before and after.
	Amounts []amount
}

func changedPeriodsOf(c evidence.Close) (periods []changedPeriod) {
	for _, p := range c.ChangedPeriods {
		shown := changedPeriod{ChangedPeriod: p, Own: p.Period == c.Period.Name, NetLines: linesOf(c, p.Net)}
		for _, one := range p.Changes[:min(len(p.Changes), listedChanges)] {
			row := change{Change: one, Kind: changeKind(one), Where: placeOf(one.Old)}
			if after := placeOf(one.New); one.Old == nil {
				row.Where = after
			} else if one.New != nil && after != row.Where {
				row.MovedTo = after
			}
			for i := range c.Sum {
				row.Amounts = append(row.Amounts, entryAmount(one.Old, i), entryAmount(one.New, i))
			}
			shown.Listed = append(shown.Listed, row)
		}
		shown.More = max(p.Rows-int64(len(shown.Listed)), 0)
		periods = append(periods, shown)
	}
	return periods
}

func placeOf(e *evidence.Entry) string {
	if e == nil {
		return ""
	}
	parts := []string{e.Day}
	if e.Day == "" {
		parts[0] = "no date"
	}
	for _, l := range labelsOf(e.Labels) {
		parts = append(parts, l.Text)
	}
	if e.Rows != 1 {
		parts = append(parts, strconv.FormatInt(e.Rows, 10)+" rows")
	}
	return strings.Join(parts, ", ")
}

func entryAmount(e *evidence.Entry, i int) amount {
	switch {
	case e == nil:
		return amount{Text: absent}
	case i >= len(e.Sums) || e.Sums[i] == nil:
		return amount{Text: "none"}
	default:
		return asWritten(*e.Sums[i])
	}
}

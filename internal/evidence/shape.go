package evidence

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// No database gives a sum of this many digits, and a damaged file must not be slow to read. The bound is not in the
// pattern, which would then take every command some milliseconds to compile.
const mostDigits = 1000

var plainDecimal = regexp.MustCompile(`^-?(?:\d+(?:\.\d*)?|\.\d+)$`)

// Exact reads a figure. An empty one is the sum of no values.
func Exact(text string) (*big.Rat, bool) {
	if text == "" {
		return new(big.Rat), true
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if max(len(whole), len(fraction)) > mostDigits || !plainDecimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// Sum returns the figure for one of Close.Sum. Figures that are all zero may have no sums.
func (f Figures) Sum(i int) string {
	if i < len(f.Sums) {
		return f.Sums[i]
	}
	return ""
}

// Changes lists what has moved in closed periods, for each of the close's tables.
func (c Close) Changes() (all []TableChanges) {
	for _, t := range c.Tables() {
		for _, p := range t.ChangedPeriods {
			all = append(all, TableChanges{Table: t.Table, By: t.By, Sum: t.Sum, ChangedPeriod: p})
		}
	}
	return all
}

// CheckShape fails for evidence whose figures have other columns than it names.
func (c Close) CheckShape() error {
	for _, t := range c.Tables() {
		fits := true
		for _, g := range slices.Concat(t.InPeriod, t.Whole) {
			fits = fits && len(g.Sums) == len(t.Sum) && len(g.Labels) == len(t.By)
		}
		if t.RollForward != nil {
			fits = fits && !slices.ContainsFunc(t.RollForward.Lines, func(r Rolled) bool { return len(r.Labels) != len(t.By) })
		}
		if t.SinceSigned != nil {
			fits = fits && !slices.ContainsFunc(t.SinceSigned.Lines, func(l Line) bool { return len(l.Labels) != len(t.By) })
		}
		if !fits {
			return misshapen(t.Table)
		}
	}
	for _, t := range c.Changes() {
		if err := t.CheckShape(); err != nil {
			return err
		}
	}
	return nil
}

// CheckShape fails for changes with more labels than By names.
func (t TableChanges) CheckShape() error {
	tooWide := func(e *Entry) bool { return e != nil && len(e.Labels) > len(t.By) }
	if slices.ContainsFunc(t.Changes, func(c Change) bool { return tooWide(c.Old) || tooWide(c.New) }) ||
		slices.ContainsFunc(t.Net, func(l Line) bool { return len(l.Labels) > len(t.By) }) {
		return misshapen(t.Table)
	}
	return nil
}

func misshapen(table string) error {
	return fmt.Errorf("the totals of %s do not have the columns that its evidence names; close the period again", table)
}

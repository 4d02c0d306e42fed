package verify

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// term is figures, and whether they are added (1) or taken away (-1).
type term struct {
	evidence.Figures
	sign int64
}

func plus(f evidence.Figures) term { return term{f, 1} }

func less(f evidence.Figures) term { return term{f, -1} }

// cancel reports whether all terms are numbers, and come to zero in the rows and in every sum.
func cancel(terms ...term) bool {
	var totals []*big.Rat
	for _, t := range terms {
		for i, text := range append([]string{t.Rows}, t.Sums...) {
			n, ok := evidence.Exact(text)
			if !ok {
				return false
			}
			if i == len(totals) {
				totals = append(totals, new(big.Rat))
			}
			totals[i].Add(totals[i], n.Mul(n, big.NewRat(t.sign, 1)))
		}
	}
	return !slices.ContainsFunc(totals, func(n *big.Rat) bool { return n.Sign() != 0 })
}

// byLabels holds terms that must cancel for each group.
type byLabels map[string][]term

func (b byLabels) add(labels []*string, terms ...term) {
	key, _ := json.Marshal(append([]*string{}, labels...)) // Strings always encode.
	b[string(key)] = append(b[string(key)], terms...)
}

func (b byLabels) addSource(groups []evidence.Group, sign int64) byLabels {
	for _, g := range groups {
		b.add(g.Labels, term{g.Source(), sign})
	}
	return b
}

func (v *verifier) requireCancel(c *Close, table, what string, groups byLabels) {
	for _, labels := range slices.Sorted(maps.Keys(groups)) {
		if !cancel(groups[labels]...) {
			if labels != "[]" {
				what += ", for " + labels
			}
			v.fault(c.File, "%s: %.300s", table, what)
			return
		}
	}
}

func (v *verifier) checkArithmetic(c *Close) {
	e := c.sealed.Close
	for _, part := range append([]evidence.Close{e}, e.Members...) {
		stated := part.Matched
		if part.SetMatched(); part.Matched != stated {
			v.fault(c.File, "%s: the verdict is not the one that the figures give", part.Table)
		}
	}
	for _, t := range e.Tables() {
		rows, compared := []term{less(evidence.Figures{Rows: t.Rows.Source})}, []term{}
		for _, g := range t.Whole {
			rows, compared = append(rows, plus(evidence.Figures{Rows: g.Rows.Source})), append(compared, plus(g.Source()))
		}
		if !cancel(rows...) {
			v.fault(c.File, "%s: the groups' rows do not add up to the row count", t.Table)
		}
		if b := t.Bridge; b != nil && !cancel(plus(b.All), less(b.FilteredOut), plus(b.Rounded), less(b.Nulled), less(b.Compared)) {
			v.fault(c.File, "%s: the bridge does not add up", t.Table)
		} else if b != nil && !cancel(append(compared, less(b.Compared))...) {
			v.fault(c.File, "%s: the bridge does not end at the source's totals", t.Table)
		}
		v.checkRollForward(c, t)
		v.checkSinceSigned(c, t)
	}
}

func (v *verifier) checkRollForward(c *Close, t evidence.Close) {
	roll := t.RollForward
	if roll == nil || roll.From == nil {
		return
	}
	sums, opening, closing, remainder := byLabels{}, byLabels{}, byLabels{}, false
	for _, l := range roll.Lines {
		sums.add(l.Labels, plus(l.Opening), plus(l.Inserted), plus(l.Changed), plus(l.Deleted), plus(l.Remainder), less(l.Closing))
		opening.add(l.Labels, plus(l.Opening))
		closing.add(l.Labels, plus(l.Closing))
		remainder = remainder || !cancel(plus(l.Remainder))
	}
	v.requireCancel(c, t.Table, "the roll-forward does not add up", sums)
	v.requireCancel(c, t.Table, "the roll-forward does not end at the source's totals", closing.addSource(t.Whole, -1))
	if last, ok := v.partOf(roll.From, evidence.Close{Table: cmp.Or(roll.FormerName, t.Table)}); ok {
		v.requireCancel(c, t.Table, "the roll-forward does not begin at the last close's totals", opening.addSource(last.Whole, -1))
	}
	if remainder {
		v.note(c.File, "%s: the roll-forward has a remainder that no load explains; see the page", t.Table)
	}
}

func (v *verifier) checkSinceSigned(c *Close, t evidence.Close) {
	if t.SinceSigned == nil || t.SinceSigned.Incomparable {
		return
	}
	signed, ok := v.partOf(&t.SinceSigned.Signed, t)
	if !ok {
		return
	}
	was, now, difference := signed.InPeriod, t.InPeriod, byLabels{}
	if t.Scope.PeriodColumn == "" {
		was, now = signed.Whole, t.Whole
	}
	for _, l := range t.SinceSigned.Lines {
		difference.add(l.Labels, plus(l.Figures))
	}
	v.requireCancel(c, t.Table, "the difference from the signed revision is not that of their totals", difference.addSource(was, 1).addSource(now, -1))
}

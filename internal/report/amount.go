package report

import (
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

const minus = "−"

// amount is a figure as it is shown. Pad is set invisibly after Text, so that decimal points line up.
type amount struct{ Text, Pad string }

// scaleOf is the number of decimals that shows both sides, and so their difference, without rounding.
func scaleOf(p evidence.Pair) int {
	_, source, _ := strings.Cut(p.Source, ".")
	_, target, _ := strings.Cut(p.Target, ".")
	return max(len(source), len(target))
}

// numberFormat shows scale decimals in a column that has room for more.
type numberFormat struct{ scale, room int }

func (f numberFormat) number(n *big.Rat) amount {
	whole, fraction, _ := strings.Cut(new(big.Rat).Abs(n).FloatString(f.scale), ".")
	digits, _ := new(big.Int).SetString(whole, 10) // FloatString wrote them.
	a := amount{Text: humanize.BigComma(digits), Pad: strings.Repeat("0", f.room-f.scale)}
	if f.scale > 0 {
		a.Text += "." + fraction
	} else if f.room > 0 {
		a.Pad = "." + a.Pad
	}
	if n.Sign() < 0 {
		a.Text = minus + a.Text
	}
	return a
}

func (f numberFormat) side(text string) amount {
	if text == "" {
		return amount{Text: "none"}
	}
	if n, ok := evidence.Exact(text); ok {
		return f.number(n)
	}
	return amount{Text: text}
}

// difference is the replica's figure less the source's.
func (f numberFormat) difference(p evidence.Pair) amount {
	source, sourceOK := evidence.Exact(p.Source)
	target, targetOK := evidence.Exact(p.Target)
	if !sourceOK || !targetOK {
		return amount{Text: "n/a"}
	}
	a := f.number(new(big.Rat).Sub(target, source))
	if target.Cmp(source) > 0 {
		a.Text = "+" + a.Text
	}
	return a
}

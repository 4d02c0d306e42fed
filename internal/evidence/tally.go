package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Tally is a number of rows, and then their sums. A missing figure is zero.
type Tally []decimal.Decimal

// Add returns the tally with a multiple of another added.
func (t Tally) Add(other Tally, times int64) Tally {
	sum := make(Tally, max(len(t), len(other)))
	copy(sum, t)
	for i, figure := range other {
		if times != 1 {
			figure = figure.Mul(decimal.NewFromInt(times))
		}
		// Adding to zero would first bring that to the figure's scale, which costs more than all else.
		if !sum[i].IsZero() {
			figure = figure.Add(sum[i])
		}
		sum[i] = figure
	}
	return sum
}

// IsZero reports whether every figure is.
func (t Tally) IsZero() bool {
	return !slices.ContainsFunc(t, func(figure decimal.Decimal) bool { return !figure.IsZero() })
}

// Figures writes each sum to its column's scale, and further if it has more digits.
func (t Tally) Figures(columns []schema.Column) Figures {
	t = make(Tally, 1+len(columns)).Add(t, 1)
	f := Figures{Rows: t[0].String(), Sums: make([]string, len(columns))}
	for i, column := range columns {
		figure, scale := t[1+i], int32(column.Type.Scale)
		if f.Sums[i] = figure.StringFixed(scale); !figure.Equal(figure.Round(scale)) {
			f.Sums[i] = figure.String()
		}
	}
	return f
}

// Tally reads the figures. An empty one is zero.
func (f Figures) Tally() (Tally, error) {
	t := make(Tally, 1+len(f.Sums))
	for i, text := range append([]string{f.Rows}, f.Sums...) {
		var err error
		if t[i], err = decimal.NewFromString(cmp.Or(text, "0")); err != nil {
			return nil, fmt.Errorf("read a figure: %w", err)
		}
	}
	return t, nil
}

// Source returns the source's figures.
func (g Group) Source() Figures {
	f := Figures{Rows: g.Rows.Source}
	for _, sum := range g.Sums {
		f.Sums = append(f.Sums, sum.Source)
	}
	return f
}

// Tally counts a sum that is NULL, or no number, as zero.
func (e Entry) Tally() Tally {
	t := make(Tally, 1+len(e.Sums))
	t[0] = decimal.NewFromInt(e.Rows)
	for i, sum := range e.Sums {
		if sum != nil {
			t[1+i], _ = decimal.NewFromString(*sum)
		}
	}
	return t
}

// SameTotals reports whether two entries add the same to a period that has both.
func (e Entry) SameTotals(other Entry) bool {
	return LabelKey(e.Labels) == LabelKey(other.Labels) && e.Tally().Add(other.Tally(), -1).IsZero()
}

// LabelKey spells labels so that equal ones are equal strings.
func LabelKey(labels []*string) schema.Key {
	parts := make([][]byte, len(labels))
	for i, label := range labels {
		if label != nil {
			parts[i] = append([]byte{}, *label...)
		}
	}
	return schema.NewKey(parts)
}

// LabelsOf is the inverse of LabelKey.
func LabelsOf(key schema.Key) []*string {
	labels := []*string{}
	_ = json.Unmarshal([]byte(key), &labels) // A damaged key has no labels.
	return labels
}

// CheckScale is how many decimals of a tie-out's result count.
const CheckScale = 6

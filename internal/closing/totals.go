package closing

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// side is what one side of a close adds up to.
type side struct {
	checksum
	// whole and inPeriod hold, by their labels, each group's row count and then its sums.
	whole, inPeriod map[schema.Key]evidence.Tally
	labels          map[schema.Key][]*string
}

// groupAdder takes the rows that schema.Totals describes.
func (t *side) groupAdder(totals schema.Totals) func([][]byte) error {
	t.whole, t.inPeriod, t.labels = map[schema.Key]evidence.Tally{}, map[schema.Key]evidence.Tally{}, map[schema.Key][]*string{}
	return func(cells [][]byte) error {
		group := t.label(totals.By, cells[1:])
		if len(t.labels) > maxGroups {
			return errTooManyGroups
		}
		figures := make(evidence.Tally, 1+len(totals.Sum))
		for i, cell := range cells[1+len(totals.By):] {
			var err error
			if cell != nil {
				if figures[i], err = decimal.NewFromString(string(cell)); err != nil {
					return fmt.Errorf("read a total: %w", err)
				}
			}
		}
		t.whole[group] = t.whole[group].Add(figures, 1)
		if string(cells[0]) == "1" {
			t.inPeriod[group] = t.inPeriod[group].Add(figures, 1)
		}
		return nil
	}
}

func (t *side) label(by []schema.Column, cells [][]byte) schema.Key {
	parts, labels := make([][]byte, len(by)), make([]*string, len(by))
	for i, column := range by {
		// Text that is not UTF-8 is NULL in the replica, so the source's rows join that group.
		if cells[i] != nil && utf8.Valid(cells[i]) {
			parts[i] = mapping.Canonical([]byte{}, column.Type, cells[i])
			labels[i] = new(string(parts[i]))
		}
	}
	group := schema.NewKey(parts)
	t.labels[group] = labels
	return group
}

// setSideBySide writes both sides into the evidence.
func setSideBySide(e *evidence.Close, totals schema.Totals, source, target *side) {
	e.Rows = evidence.Pair{Source: strconv.FormatInt(source.rows, 10), Target: strconv.FormatInt(target.rows, 10)}
	e.Checksum = evidence.Pair{Source: source.hex(), Target: target.hex()}
	labels := maps.Clone(source.labels)
	maps.Copy(labels, target.labels)
	groups := func(ours, theirs map[schema.Key]evidence.Tally) []evidence.Group {
		paired := []evidence.Group{}
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			if ours[key] == nil && theirs[key] == nil {
				continue
			}
			group := evidence.Group{Labels: labels[key], Rows: pairAt(ours[key], theirs[key], 0, 0)}
			for i, column := range totals.Sum {
				group.Sums = append(group.Sums, pairAt(ours[key], theirs[key], i+1, column.Type.Scale))
			}
			paired = append(paired, group)
		}
		return paired
	}
	e.Whole = groups(source.whole, target.whole)
	if totals.From != "" {
		e.InPeriod = groups(source.inPeriod, target.inPeriod)
	}
}

// pairAt shows a figure to its column's scale, and further if an adopted column holds more digits.
func pairAt(source, target []decimal.Decimal, i, scale int) evidence.Pair {
	text := func(figures []decimal.Decimal) string {
		var figure decimal.Decimal
		if figures != nil {
			figure = figures[i]
		}
		if !figure.Equal(figure.Round(int32(scale))) {
			return figure.String()
		}
		return figure.StringFixed(int32(scale))
	}
	return evidence.Pair{Source: text(source), Target: text(target)}
}

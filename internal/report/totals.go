package report

import (
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// totals is one table of figures: the period's, or the whole table's.
type totals struct {
	// Within heads the table too, so that a printed page it spills onto says which totals these are.
	Within string
	By     []string
	Groups []group
}

type group struct {
	Labels  []label
	Figures []figure
}

// label is a group's value. Blank tells a missing value from text that happens to read "(no value)".
type label struct {
	Text  string
	Blank bool
}

type figure struct {
	Name                        string
	Source, Replica, Difference amount
	Matches                     bool
}

func figureOf(name string, p evidence.Pair, f numberFormat) figure {
	return figure{Name: name, Source: f.side(p.Source), Replica: f.side(p.Target), Difference: f.difference(p), Matches: p.Matches()}
}

// totalsOf never adds groups together: they are often currencies.
func totalsOf(c evidence.Close, within string, groups []evidence.Group) totals {
	scales, room := make([]int, len(c.Sum)), 0
	for _, g := range groups {
		for i, sum := range g.Sums {
			scales[i] = max(scales[i], scaleOf(sum))
			room = max(room, scales[i])
		}
	}
	t := totals{Within: within, By: c.By}
	for _, g := range groups {
		shown := group{Figures: []figure{figureOf("Rows", g.Rows, numberFormat{0, room})}}
		for _, value := range g.Labels {
			shown.Labels = append(shown.Labels, labelOf(value))
		}
		for i, sum := range g.Sums {
			shown.Figures = append(shown.Figures, figureOf("Sum of "+c.Sum[i], sum, numberFormat{scales[i], room}))
		}
		t.Groups = append(t.Groups, shown)
	}
	return t
}

func labelOf(value *string) label {
	switch {
	case value == nil:
		return label{"(no value)", true}
	case strings.TrimSpace(*value) == "":
		return label{"(blank)", true}
	default:
		return label{Text: *value}
	}
}

// differences says, for each figure that differs, where it is and by how much.
func (t totals) differences() []string {
	var found []string
	for _, g := range t.Groups {
		where := t.Within
		for i, l := range g.Labels {
			where += ", " + t.By[i] + " " + l.Text
		}
		for _, f := range g.Figures {
			if !f.Matches {
				found = append(found, f.Name+" ("+where+"): "+f.gap()+".")
			}
		}
	}
	return found
}

func (f figure) gap() string {
	if by, ok := strings.CutPrefix(f.Difference.Text, "+"); ok {
		return "the replica has " + by + " more than the source"
	}
	if by, ok := strings.CutPrefix(f.Difference.Text, minus); ok {
		return "the replica has " + by + " less than the source"
	}
	return "the source has " + f.Source.Text + " and the replica " + f.Replica.Text
}

package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

const (
	dateLayout    = "2 January 2006"
	instantLayout = "2 January 2006, 15:04:05 MST"
)

// Edition counts the changes to what a close's page says. `verify` compares a page of this edition word for word, and
// of any other only the figures and the verdict. So raise it in a release that changes a word.
const Edition = 2

// fewTables is how many tables' details a page shows without being asked.
const fewTables = 8

// Close writes the printable page for one period's closes, each of a table or a group. It depends on nothing but
// them, so that `verify` can make it again.
func Close(w io.Writer, closes []evidence.Sealed) error {
	if len(closes) == 0 {
		return errors.New("there is no close to show; run tidemark close PERIOD first")
	}
	first := closes[0].Close
	zone, err := loadZone(first.Period.Timezone)
	if err != nil {
		return err
	}
	page := closePage{
		clock: clock{zone}, Edition: Edition, Pipeline: first.Pipeline, Period: first.Period,
		Title: periodTitle(first.Period, zone), Days: days(first.Period, zone),
	}
	for _, sealed := range closes {
		if name := sealed.Close.Period.Name; name != first.Period.Name {
			return fmt.Errorf("the closes are of %s and %s; write a page for each period", first.Period.Name, name)
		}
		if err := sealed.Close.CheckShape(); err != nil {
			return err
		}
		shown := shownCloseOf(sealed, page.clock)
		page.Closes, page.TieOuts = append(page.Closes, shown), append(page.TieOuts, tieOutsOf(sealed.Close)...)
		for _, table := range sealed.Close.Tables() {
			page.Tables = append(page.Tables, closedTableOf(len(page.Tables)+1, table, shown))
		}
	}
	return render(w, "close.html", page)
}

type closePage struct {
	clock
	Edition     int
	Pipeline    string
	Period      evidence.Period
	Title, Days string
	Closes      []*shownClose
	Tables      tableList
	TieOuts     []tieOut
}

func only[List ~[]T, T any](all List, keep func(T) bool) List {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func (p closePage) Several() bool { return len(p.Tables) > 1 }

func (p closePage) Many() bool { return len(p.Tables) > fewTables }

// Sole is nil on a page of several closes.
func (p closePage) Sole() *shownClose {
	if len(p.Closes) > 1 {
		return nil
	}
	return p.Closes[0]
}

func (p closePage) Unmatched() []*shownClose {
	return only(p.Closes, func(c *shownClose) bool { return !c.Matched })
}

func (p closePage) WithFindings() []*shownClose {
	return only(p.Closes, func(c *shownClose) bool { return len(c.Findings) > 0 })
}

func (p closePage) SignedCount() int {
	return len(only(p.Closes, func(c *shownClose) bool { return len(c.Signers()) > 0 }))
}

func (p closePage) Mismatched() tableList {
	return only(p.Tables, func(t *closedTable) bool { return !t.Matched })
}

func (p closePage) WithBadValues() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.BadValueRows > 0 })
}

func (p closePage) Early() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.Open() })
}

// Partial lists the tables whose scope leaves out the start of the period.
func (p closePage) Partial() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.Scope.Since.After(t.Period.From) })
}

func (p closePage) WithPeriod() tableList { return only(p.Tables, (*closedTable).HasPeriod) }

// Revised lists the tables whose period has an earlier revision that was signed.
func (p closePage) Revised() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.SinceSigned != nil })
}

func (p closePage) DifferFromSigned() tableList {
	return only(p.Tables, func(t *closedTable) bool { return len(t.FromSigned.Lines) > 0 })
}

func (p closePage) Rolled() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.RollForward != nil })
}

func (p closePage) WithRemainder() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.Roll.Remainder })
}

func (p closePage) WithUndone() tableList {
	return only(p.Tables, func(t *closedTable) bool { return len(t.Roll.Undone.Lines) > 0 })
}

func (p closePage) WithChangedPeriods() tableList {
	return only(p.Tables, (*closedTable).HasChangedPeriods)
}

// Watched lists the tables for which "no change to a closed period" means something.
func (p closePage) Watched() tableList {
	return only(p.Rolled(), (*closedTable).HasPeriod)
}

func (p closePage) Unwatched() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.RollForward == nil || !t.HasPeriod() })
}

func (p closePage) WithoutSums() tableList {
	return only(p.Tables, func(t *closedTable) bool { return t.RollForward == nil })
}

func (p closePage) BrokenTieOuts() []tieOut {
	return only(p.TieOuts, func(k tieOut) bool { return !k.Matches })
}

func (p closePage) SourceTieOuts() []tieOut {
	return only(p.TieOuts, func(k tieOut) bool { return k.SourceIsOut })
}

func periodTitle(p evidence.Period, zone *time.Location) string {
	from := p.From.In(zone)
	switch p.Name {
	case from.Format("2006-01"):
		return from.Format("January 2006")
	case from.Format(time.DateOnly):
		return from.Format(dateLayout)
	case fmt.Sprintf("%d-Q%d", from.Year(), (from.Month()+2)/3):
		return fmt.Sprintf("Q%d %d", (from.Month()+2)/3, from.Year())
	default:
		return p.Name
	}
}

// days names the period's last day, where To is the instant after it.
func days(p evidence.Period, zone *time.Location) string {
	first, last := stamp(p.From, zone, dateLayout), stamp(p.To.Add(-time.Second), zone, dateLayout)
	if first == last {
		return first
	}
	return first + " to " + last
}

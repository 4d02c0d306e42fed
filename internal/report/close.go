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

// Close writes the printable page for one period's closes, one for each table.
func Close(w io.Writer, closes []evidence.Sealed) error {
	if len(closes) == 0 {
		return errors.New("there is no close to show; run tidemark close PERIOD first")
	}
	first := closes[0].Close
	zone, err := loadZone(first.Period.Timezone)
	if err != nil {
		return err
	}
	page := closePage{Pipeline: first.Pipeline, Period: first.Period, Title: periodTitle(first.Period, zone), Days: days(first.Period, zone)}
	for i, sealed := range closes {
		if name := sealed.Close.Period.Name; name != first.Period.Name {
			return fmt.Errorf("the closes are of %s and %s; write a page for each period", first.Period.Name, name)
		}
		if err := sealed.Close.CheckShape(); err != nil {
			return err
		}
		page.Tables = append(page.Tables, closedTableOf(i+1, sealed, zone))
	}
	return render(w, "close.html", page)
}

type closePage struct {
	Pipeline    string
	Period      evidence.Period
	Title, Days string
	Tables      []closedTable
}

func (p closePage) those(keep func(closedTable) bool) []closedTable {
	return slices.DeleteFunc(slices.Clone(p.Tables), func(t closedTable) bool { return !keep(t) })
}

func (p closePage) Several() bool { return len(p.Tables) > 1 }

func (p closePage) Mismatched() []closedTable {
	return p.those(func(t closedTable) bool { return !t.Matched })
}

func (p closePage) WithBadValues() []closedTable {
	return p.those(func(t closedTable) bool { return t.BadValueRows > 0 })
}

func (p closePage) Early() []closedTable {
	return p.those(func(t closedTable) bool { return t.AsOf.Before(t.Period.To) })
}

// Partial lists the tables whose scope leaves out the start of the period.
func (p closePage) Partial() []closedTable {
	return p.those(func(t closedTable) bool { return t.Scope.Since.After(t.Period.From) })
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

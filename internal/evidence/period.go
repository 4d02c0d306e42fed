package evidence

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// Period is a month, quarter, year or day in a time zone. To is exclusive.
type Period struct {
	Name     string    `json:"name"`
	Timezone string    `json:"timezone"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}

var quarter = regexp.MustCompile(`^(\d{4})-Q([1-4])$`)

// ParsePeriod reads 2026-03, 2026-Q1, 2026 or 2026-03-31.
func ParsePeriod(text, timezone string) (Period, error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return Period{}, fmt.Errorf("load the time zone: %w", err)
	}
	p := Period{Name: strings.ToUpper(strings.TrimSpace(text)), Timezone: timezone}
	if m := quarter.FindStringSubmatch(p.Name); m != nil {
		year, _ := strconv.Atoi(m[1])
		first := time.Date(year, time.Month(3*(m[2][0]-'1')+1), 1, 0, 0, 0, 0, time.UTC)
		p.From, p.To = startOf(first, zone), startOf(first.AddDate(0, 3, 0), zone)
		return p, nil
	}
	for _, form := range []struct {
		layout       string
		months, days int
	}{{"2006-01", 1, 0}, {"2006", 12, 0}, {time.DateOnly, 0, 1}} {
		if first, err := time.Parse(form.layout, p.Name); err == nil {
			p.From, p.To = startOf(first, zone), startOf(first.AddDate(0, form.months, form.days), zone)
			return p, nil
		}
	}
	return p, fault.New(fault.Usage, fmt.Sprintf("%q is not a period", text), "write a month as 2026-03; 2026-Q1, 2026 and 2026-03-31 work too")
}

// startOf returns a calendar day's first instant in a zone, where daylight saving may skip midnight.
func startOf(day time.Time, zone *time.Location) time.Time {
	t := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if t.Day() != day.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

// MonthBefore names the last month that had ended at an instant.
func MonthBefore(t time.Time, timezone string) string {
	if zone, err := time.LoadLocation(timezone); err == nil {
		t = t.In(zone)
	}
	return time.Date(t.Year(), t.Month(), 0, 0, 0, 0, 0, time.UTC).Format("2006-01")
}

// Days is a period's first day and the one after its last, as in 2026-03-01.
type Days struct{ From, To string }

// DaysOf returns none for a name that is no period's.
func DaysOf(name string) Days {
	p, err := ParsePeriod(name, "UTC")
	if err != nil {
		return Days{}
	}
	return Days{p.From.Format(time.DateOnly), p.To.Format(time.DateOnly)}
}

// Has reports whether an entry is on one of the days. Nil is on none.
func (d Days) Has(e *Entry) bool { return e != nil && e.Day >= d.From && e.Day < d.To }

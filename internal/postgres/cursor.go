package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

const timestampText = "2006-01-02 15:04:05.999999"

// cursorLiteral is untyped, so it takes the column's type and the comparison can use its index.
// Sessions run in UTC.
func cursorLiteral(text string) string { return "'" + text + "'" }

// inWindow is the condition for the filter's bounds on the cursor, or "" if it has none. With several columns, a
// row is in the window if any of them is.
func (r *Relation) inWindow(f Filter) string {
	var columns []string
	for _, c := range r.cursors {
		var bounds []string
		if c.unit == config.Sequence {
			if f.FromID != nil {
				bounds = append(bounds, fmt.Sprintf("%s >= %d", ident(c.name), *f.FromID))
			}
			if f.ToID != nil {
				bounds = append(bounds, fmt.Sprintf("%s < %d", ident(c.name), *f.ToID))
			}
		} else {
			if !f.From.IsZero() {
				bounds = append(bounds, ident(c.name)+" >= "+r.lowest(c, f.From, f.Zones))
			}
			if !f.To.IsZero() {
				bounds = append(bounds, ident(c.name)+" < "+r.upTo(c, f.To, f.Zones))
			}
		}
		if bounds == nil {
			return ""
		}
		columns = append(columns, strings.Join(bounds, " AND "))
	}
	if columns == nil {
		return ""
	}
	return "(" + strings.Join(columns, " OR ") + ")"
}

// epoch counts the whole units from 1970 to an instant.
func (c cursor) epoch(t time.Time) string {
	return strconv.FormatInt(t.UnixMicro()/unitLengths[c.unit].Microseconds(), 10)
}

// zones returns cursor_timezone, and further zones by the names that WriterZones gives them.
func (r *Relation) zones(further []string) (zones []*time.Location) {
	for _, name := range append([]string{r.Table.CursorTimezone}, further...) {
		zones = append(zones, zoneNamed(name))
	}
	return zones
}

// HasTimeCursor reports whether `since` can apply. A ledger may still have one after the config has lost both.
func (r *Relation) HasTimeCursor() bool {
	return len(r.cursors) > 0 && r.cursors[0].unit != config.Sequence
}

// CursorAt returns, as canonical text, what an instant is as a cursor in cursor_timezone.
func (r *Relation) CursorAt(t time.Time) string {
	c := r.cursors[0]
	if c.unit != "" {
		return c.epoch(t)
	}
	return cursorText(earliestWallClock(t, r.zones(nil)[0]), t, c.kind)
}

// lowest returns, as SQL, the lowest cursor that a write at or after an instant can have.
func (r *Relation) lowest(c cursor, t time.Time, further []string) string {
	if c.unit != "" {
		return c.epoch(t)
	}
	if c.rounds {
		t = t.Truncate(time.Second)
	}
	var readings []time.Time
	for _, zone := range r.zones(further) {
		readings = append(readings, earliestWallClock(t, zone))
	}
	return cursorLiteral(cursorText(slices.MinFunc(readings, time.Time.Compare), t, c.kind))
}

// upTo returns, as SQL, an exclusive bound above every cursor written before an instant.
func (r *Relation) upTo(c cursor, t time.Time, further []string) string {
	if c.unit != "" {
		return c.epoch(t.Add(unitLengths[c.unit] - time.Microsecond))
	}
	var readings []time.Time
	for _, zone := range r.zones(further) {
		readings = append(readings, wallClock(t.In(zone)))
		// If the clocks have just gone back, earlier writes carry later times.
		if start, _ := t.In(zone).ZoneBounds(); !start.IsZero() {
			readings = append(readings, wallClock(start.Add(-time.Microsecond)).Add(time.Microsecond))
		}
	}
	latest := slices.MaxFunc(readings, time.Time.Compare)
	if c.kind == schema.Date {
		latest = latest.Add(24*time.Hour - time.Microsecond)
	}
	return cursorLiteral(cursorText(latest, t, c.kind))
}

// cursorText spells a reading of the wall clock, or for a cursor that has a zone the instant itself.
func cursorText(wall, instant time.Time, kind schema.Kind) string {
	switch kind {
	case schema.Timestamp:
		return wall.Format(timestampText)
	case schema.Date:
		return wall.Format(time.DateOnly)
	default:
		return instant.UTC().Format(timestampText)
	}
}

// earliestWallClock is the lowest reading that a zone's clocks show from t on. That is t's own,
// unless they are about to go back past it.
func earliestWallClock(t time.Time, zone *time.Location) time.Time {
	local := t.In(zone)
	earliest := wallClock(local)
	if _, next := local.ZoneBounds(); !next.IsZero() && wallClock(next).Before(earliest) {
		return wallClock(next)
	}
	return earliest
}

// wallClock is what a clock in t's zone shows, as if it were UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

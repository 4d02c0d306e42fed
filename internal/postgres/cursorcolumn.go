package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// cursor is a column that tells when, or in what order, rows were written.
type cursor struct {
	name string
	kind schema.Kind
	// rounds says that a timestamp has fewer than six decimals.
	rounds bool
	// unit is set for an integer.
	unit config.CursorUnit
}

var unitLengths = map[config.CursorUnit]time.Duration{config.Seconds: time.Second, config.Milliseconds: time.Millisecond, config.Microseconds: time.Microsecond}

// describeCursors finds the table's cursor columns, and the unit of those that are integers.
func (r *Relation) describeCursors(ctx context.Context, conn *pgx.Conn) error {
	table := r.Table
	for _, name := range table.Cursors() {
		at := slices.IndexFunc(r.Attributes, func(a mapping.Attribute) bool { return a.Name == name })
		if at < 0 || !r.Attributes[at].Kind().IsInteger() {
			c, err := timeColumn(r.Attributes, table.ID(), name)
			if err != nil {
				return err
			}
			r.cursors = append(r.cursors, c)
			continue
		}
		c := cursor{name: name, kind: r.Attributes[at].Kind(), unit: table.CursorUnit}
		if c.unit == "" || c.unit == config.Sequence {
			if err := r.describeSequence(ctx, conn, r.Attributes[at]); err != nil {
				return err
			}
			c.unit = config.Sequence
		}
		r.cursors = append(r.cursors, c)
	}
	if table.Since != (config.Since{}) && !r.HasTimeCursor() {
		return fault.New(fault.Usage, "since needs a cursor that holds a time, and "+table.ID()+" has none", "set `cursor` to such a column, or filter with `where`")
	}
	return nil
}

// timeColumn finds a column of a type that holds a time.
func timeColumn(attributes []mapping.Attribute, table, name string) (cursor, error) {
	var candidates []string
	for _, a := range attributes {
		usable := isTemporal(a.Kind())
		switch {
		case a.Name == name && usable:
			return cursor{name: name, kind: a.Kind(), rounds: a.Base.Modifier >= 0 && a.Base.Modifier < 6}, nil
		case a.Name == name:
			return cursor{}, fault.New(fault.Usage, fmt.Sprintf("the cursor %s of %s is of type %s", name, table, a.Declared),
				"choose a timestamptz, timestamp or date column that every write sets; or use `changes: xmin`")
		case usable:
			candidates = append(candidates, a.Name)
		}
	}
	remedy := "it has no column that holds a time; remove `cursor`, and use `changes: xmin` or `changes: log`"
	if len(candidates) > 0 {
		remedy = suggest(name, candidates) + "set `cursor` to one of " + strings.Join(candidates, ", ")
	}
	return cursor{}, fault.New(fault.Usage, fmt.Sprintf("%s has no column %s to use as its cursor", table, name), remedy)
}

func isTemporal(kind schema.Kind) bool {
	return kind == schema.TimestampTZ || kind == schema.Timestamp || kind == schema.Date
}

// ZonelessCursor reports whether the cursor's meaning depends on a time zone.
func (r *Relation) ZonelessCursor() bool {
	return slices.ContainsFunc(r.cursors, func(c cursor) bool { return c.kind == schema.Timestamp || c.kind == schema.Date })
}

// CursorUnit is empty unless a cursor is an integer.
func (r *Relation) CursorUnit() (unit config.CursorUnit) {
	for _, c := range r.cursors {
		unit = cmp.Or(unit, c.unit)
	}
	return unit
}

// CursorNames are the cursor's columns, as the replica names them.
func (r *Relation) CursorNames() (names []string) {
	for _, c := range r.cursors {
		column, _ := r.Column(c.name)
		names = append(names, column.Name)
	}
	return names
}

// CursorTick is the time that 1 stands for in the first cursor, or zero unless that counts time since 1970.
func (r *Relation) CursorTick() time.Duration { return unitLengths[r.cursors[0].unit] }

// A plausible cursor is between these seconds since 1970: about 1980 to 2300. The units are a thousand
// times apart, so a value is plausible in at most one.
const plausibleFrom, plausibleTo = 10 * 365 * 86400, 330 * 365 * 86400

// RefuseWrongUnit fails if an integer cursor has values, and none is a plausible time in its unit. With too small
// a unit every window would be empty, and with too large a one it would be the whole table.
func (s *Snapshot) RefuseWrongUnit(ctx context.Context) error {
	for _, c := range s.cursors {
		if unitLengths[c.unit] == 0 {
			continue
		}
		perSecond := int64(time.Second / unitLengths[c.unit])
		var highest int64
		err := s.conn.QueryRow(ctx, "SELECT "+highestPlausible(c.name, s.name(), perSecond)+"::bigint", pgx.QueryExecModeExec).Scan(&highest)
		if err != nil {
			return err
		}
		if unit := plausibleUnit(highest); highest > 0 && unit != c.unit {
			remedy := "set `cursor_unit: sequence` if each new row gets a higher number, or use `changes: xmin`"
			if unit != "" {
				remedy = "set `cursor_unit: " + string(unit) + "`"
			}
			return fault.New(fault.Usage, fmt.Sprintf("the cursor %s of %s counts %s by the config, but none of its values is then a time between 1980 and 2300",
				c.name, s.Table.ID(), c.unit), remedy)
		}
	}
	return nil
}

// highestPlausible is SQL for a column's highest value that is a plausible time, or else its highest.
func highestPlausible(column, table string, perSecond int64) string {
	return fmt.Sprintf("coalesce((SELECT max(%[1]s) FROM %[2]s WHERE %[1]s BETWEEN %[3]d AND %[4]d), (SELECT max(%[1]s) FROM %[2]s), 0)",
		ident(column), table, plausibleFrom*perSecond, plausibleTo*perSecond)
}

func plausibleUnit(value int64) config.CursorUnit {
	for unit, length := range unitLengths {
		if seconds := value / int64(time.Second/length); seconds >= plausibleFrom && seconds <= plausibleTo {
			return unit
		}
	}
	return ""
}

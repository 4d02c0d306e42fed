package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// TakeOver makes another tool's columns and Tidemark's agree, once. From then on each write sets both.
type TakeOver struct {
	// Correct are set right in the rows that Tidemark has written without them.
	Correct []schema.ToolColumn
	// SoftDelete mark deleted rows. Those that Tidemark has never written become soft-deleted.
	SoftDelete []schema.ToolColumn
}

// toolColumns come from the latest receipt, so a load needs no statement to find them.
func (l *load) toolColumns() []schema.ToolColumn { return l.receipt.Ledger.ToolColumns }

// toolTime converts an instant, as Dialect.Text spells it, for a tool's column. A text gets ISO 8601.
func (r *Replica) toolTime(c schema.ToolColumn, text string) string {
	if c.Kind == schema.Text {
		return "REPLACE(" + text + ", ' ', 'T') || 'Z'"
	}
	return r.dialect.Parse(text, schema.Type{Kind: c.Kind})
}

func (l *load) nowText() string { return "'" + instant(l.now) + "'" }

// liveValue is what a tool's column holds in a live row that this load writes. The alias has the row's hashes.
func (l *load) liveValue(c schema.ToolColumn, alias string) string {
	switch c.Role {
	case schema.DeletedFlag:
		return "FALSE"
	case schema.SyncTime:
		return l.toolTime(c, l.nowText())
	case schema.LoadID:
		return fmt.Sprintf("'%d.%06d'", l.now.Unix(), l.now.Nanosecond()/1000)
	case schema.RowID:
		// One hash alone would be shared by two rows in one of a few thousand tables of 100 million.
		return l.dialect.Text(alias+"."+l.col(schema.KeyHashColumn), intType) + " || '-' || " + l.dialect.Text(alias+"."+l.col(schema.HashColumn), intType)
	case schema.ValueChanges:
		return l.dialect.Parse(`'{"changes":[]}'`, schema.Type{Kind: c.Kind})
	default:
		return "CAST(NULL AS " + l.castName(c.Kind) + ")"
	}
}

func (r *Replica) castName(kind schema.Kind) string {
	name, _, _ := strings.Cut(r.dialect.TypeName(schema.Type{Kind: kind}), " COLLATE ")
	return name
}

// mergeOfBronze says which columns a load writes, and where their values come from.
func (l *load) mergeOfBronze() Merge {
	m := Merge{Replica: l.table, From: l.batchRows.String(), Columns: l.names(l.fields()), Partial: l.batch.Lease.Partial, Values: map[string]string{}}
	convert := func(name string, kind schema.Kind) { m.Values[name] = l.dialect.Assignable("b."+Quote(name), kind) }
	for _, column := range l.layout.Columns {
		convert(l.dialect.Fold(column.Name), column.Type.Kind)
	}
	if len(l.toolColumns()) == 0 {
		return m
	}
	selected := QuoteAll("s.", m.Columns)
	for _, c := range l.toolColumns() {
		selected += ", " + l.liveValue(c, "s") + " AS " + Quote(c.Name)
		convert(c.Name, c.Kind)
		if m.Columns = append(m.Columns, c.Name); c.Role == schema.RowID {
			m.InsertOnly = append(m.InsertOnly, c.Name) // Other tables may refer to a row by it.
		}
	}
	m.From, m.Partial = fmt.Sprintf("(SELECT %s FROM %s AS s)", selected, l.batchRows), true
	return m
}

// setTool is an item of a SET list.
func (l *load) setTool(c schema.ToolColumn, value string) string {
	return Quote(c.Name) + " = " + l.dialect.Assignable(value, c.Kind)
}

// toolDeletes continues the SET of a soft delete. A time of deletion that the tool wrote stays.
func (l *load) toolDeletes() (sets string) {
	for _, c := range l.toolColumns() {
		switch c.Role {
		case schema.DeletedFlag:
			sets += ", " + l.setTool(c, "TRUE")
		case schema.DeletedTime:
			sets += ", " + l.setTool(c, fmt.Sprintf("COALESCE(r.%s, %s)", Quote(c.Name), l.toolTime(c, "'"+instant(l.started)+"'")))
		case schema.SyncTime, schema.LoadID:
			sets += ", " + l.setTool(c, l.liveValue(c, "r"))
		case schema.RowID, schema.ValueChanges:
		}
	}
	return sets
}

// marked selects the rows of alias r that any of the columns marks as deleted. It is never NULL, and "" if none can.
func marked(columns []schema.ToolColumn) string {
	var terms []string
	for _, c := range columns {
		switch c.Role {
		case schema.DeletedFlag:
			terms = append(terms, "COALESCE(r."+Quote(c.Name)+", FALSE)")
		case schema.DeletedTime:
			terms = append(terms, "r."+Quote(c.Name)+" IS NOT NULL")
		}
	}
	if terms == nil {
		return ""
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// CountMarked counts the rows that another tool's columns mark as deleted.
func (r *Replica) CountMarked(ctx context.Context, columns []schema.ToolColumn) (n int64, err error) {
	if marked(columns) == "" {
		return 0, nil
	}
	err = r.Use(ctx, func(session Session) (err error) {
		n, err = queryInt(ctx, session, fmt.Sprintf("SELECT COUNT(*) FROM %s AS r WHERE %s", r.table, marked(columns)))
		return err
	})
	return n, err
}

// WithoutMarked returns a replica whose Unclaimed selections leave out those rows.
func (r *Replica) WithoutMarked(columns []schema.ToolColumn) *Replica {
	without := *r
	without.hidden = marked(columns)
	return &without
}

func (l *load) takeOver(ctx context.Context) error {
	t, written := l.batch.TakeOver, l.lastWritten()
	var statements, sets []string
	for _, c := range t.Correct {
		sets = append(sets, l.setTool(c, l.correctValue(c)))
	}
	if sets != nil {
		statements = append(statements, fmt.Sprintf("UPDATE %s AS r SET %s WHERE %s IS NOT NULL", l.table, strings.Join(sets, ", "), written))
	}
	if deleted := marked(t.SoftDelete); deleted != "" {
		statements = append(statements, fmt.Sprintf("UPDATE %s AS r SET %s WHERE %s IS NULL AND %s", l.table, l.softDeletes(), written, deleted))
	}
	return execAll(ctx, l.session, statements...)
}

// lastWritten is when Tidemark last wrote a row of alias r, or NULL. The first release's soft deletes did not set
// _tm_loaded_at.
func (r *Replica) lastWritten() string {
	return fmt.Sprintf("CASE WHEN r.%[1]s > r.%[2]s THEN r.%[1]s ELSE COALESCE(r.%[2]s, r.%[1]s) END", r.col(schema.DeletedAtColumn), r.col(schema.LoadedAtColumn))
}

// correctValue works a tool's column out from Tidemark's own.
func (l *load) correctValue(c schema.ToolColumn) string {
	own := func(at string) string { return l.toolTime(c, l.dialect.Text(at, instantType)) }
	switch c.Role {
	case schema.DeletedFlag:
		return "(NOT " + l.live() + ")"
	case schema.DeletedTime:
		return fmt.Sprintf("CASE WHEN NOT %s THEN COALESCE(r.%s, %s) END", l.live(), Quote(c.Name), own("r."+l.col(schema.DeletedAtColumn)))
	case schema.SyncTime:
		return own(l.lastWritten())
	case schema.RowID, schema.ValueChanges:
		return fmt.Sprintf("COALESCE(r.%s, %s)", Quote(c.Name), l.liveValue(c, "r"))
	default:
		return l.liveValue(c, "r")
	}
}

package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Books says how a batch's movements are recorded.
type Books struct {
	// Basis fingerprints all that decides the totals.
	Basis string
	schema.Totals
	// Scope leaves out the rows that a close does.
	Scope Selection
	// Repairs says that no sync brought the batch.
	Repairs bool
}

// move is what a load does to one row, or to all rows that share their days and labels.
type move struct {
	key schema.Key
	// old is nil if the row was not among the live rows in scope, and now if it no longer is.
	old, now *evidence.Entry
	// undoes says that the row's values were edited in the target, and the source's have not changed.
	undoes bool
}

// moving is the rows that a statement is about to change: the replica's as alias r, and bronze's as alias b.
type moving struct {
	from, where string
	args        []string
	// had, has and undoes are conditions. An empty had or has means that there is no such alias.
	had, has, undoes string
	// keyAlias has the key.
	keyAlias string
}

func (l *load) inScope(alias string) string { return l.sinceSQL(l.batch.Books.Scope, alias) }

// sinceSQL spells the bound out, because statements repeat it. It is a time or a number of our own making.
func (r *Replica) sinceSQL(s Selection, alias string) string {
	if s.Since == "" {
		return "1 = 1"
	}
	return fmt.Sprintf("COALESCE(%s.%s >= %s, TRUE)", alias, r.col(s.Cursor.Name), r.dialect.Parse("'"+s.Since+"'", s.Cursor.Type))
}

// merging is the rows of bronze that the merge will write, and that differ in what a close adds up.
func (l *load) merging() moving {
	books, hash := l.batch.Books, l.col(schema.HashColumn)
	matched := "r." + l.col(l.layout.KeyColumns()[0].Name) + " IS NOT NULL"
	differs := []string{"NOT (" + matched + ")"}
	for _, column := range slices.Concat(books.By, books.Sum, []schema.Column{books.Period, books.Scope.Cursor}) {
		if column.Name != "" {
			differs = append(differs, l.differs(column.Name))
		}
	}
	m := moving{
		from: fmt.Sprintf("%s AS b LEFT JOIN %s AS r ON %s AND %s", l.batchRows, l.table, l.on("r"), l.live()), where: "(" + strings.Join(differs, " OR ") + ")",
		had: matched + " AND " + l.inScope("r"), has: l.inScope("b"), undoes: fmt.Sprintf("%s AND COALESCE(r.%s = b.%[2]s, TRUE)", matched, hash), keyAlias: "b",
	}
	if !l.batch.Force && l.batch.Mode != Compare {
		m.where += " AND " + l.differs(schema.HashColumn)
	}
	return m
}

// leaving is the replica's live rows. One that has no hash was put there by somebody else.
func (l *load) leaving() moving {
	return moving{from: l.table.String() + " AS r", where: l.live(), had: l.inScope("r"), undoes: "r." + l.col(schema.HashColumn) + " IS NULL", keyAlias: "r"}
}

// entering is the rows of a table that the batch has brought. Their time lets the target skip all others.
func (l *load) entering(table Name) moving {
	where := fmt.Sprintf("b.%s = %s AND b.%s = %s", l.col(schema.LoadedAtColumn), l.instantSQL(l.now), l.col(schema.BatchColumn), l.batchSQL())
	return moving{from: table.String() + " AS b", where: where, has: l.inScope("b"), undoes: "1 = 0", keyAlias: "b"}
}

func (m moving) among(list keyList) moving {
	m.from, m.where, m.args = m.from+", "+list.from, m.where+" AND "+list.on(m.keyAlias), []string{list.arg}
	return m
}

// eachMove calls each for every row if days is set, and else for every set of rows that share their days and labels.
// days are the first day to look at, and the one after the last.
func (l *load) eachMove(ctx context.Context, m moving, days *[2]string, each func(move) error) error {
	books := l.batch.Books
	var inner, outer, groups, onDays []string
	add := func(expr string, t schema.Type, summed bool) string {
		name := fmt.Sprintf("x.c%d", len(inner))
		inner = append(inner, fmt.Sprintf("%s AS c%d", expr, len(inner)))
		if summed && days == nil {
			outer = append(outer, l.dialect.Text("SUM("+name+")", schema.Type{Kind: schema.Decimal, Precision: 38, Scale: t.Scale}))
		} else {
			outer, groups = append(outer, l.exact(name, t)), append(groups, name)
		}
		return name
	}
	flag := func(condition string) { add("CASE WHEN "+condition+" THEN 1 ELSE 0 END", intType, false) }
	flag(m.undoes)
	add("1", intType, true)
	for _, side := range [][2]string{{"r", m.had}, {"b", m.has}} {
		if side[1] == "" {
			continue
		}
		flag(side[1])
		if books.Period.Name != "" {
			day := add(l.dialect.Day(side[0]+"."+l.col(books.Period.Name), books.Period.Type, books.ColumnZone, books.Zone), dateType, false)
			if days != nil {
				onDays = append(onDays, fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", day, l.dialect.Parse("'"+days[0]+"'", dateType), l.dialect.Parse("'"+days[1]+"'", dateType)))
			}
		}
		for i, column := range slices.Concat(books.By, books.Sum) {
			add(side[0]+"."+l.col(column.Name), column.Type, i >= len(books.By))
		}
	}
	keys, end := l.layout.KeyColumns(), " GROUP BY "
	if days == nil {
		keys, end = nil, end+strings.Join(groups, ", ")
	} else {
		end = " WHERE " + strings.Join(onDays, " OR ")
	}
	for _, column := range keys {
		add(m.keyAlias+"."+l.col(column.Name), column.Type, false)
	}
	statement := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s WHERE %s) AS x%s", strings.Join(outer, ", "), strings.Join(inner, ", "), m.from, m.where, end)
	return l.session.Query(ctx, statement, m.args, func(row [][]byte) error {
		found := move{undoes: string(row[0]) == "1"}
		rows, err := parseInt(row[1])
		if row = row[2:]; m.had != "" {
			found.old, row = l.entryOf(row, rows)
		}
		if m.has != "" {
			found.now, row = l.entryOf(row, rows)
		}
		if len(keys) > 0 {
			found.key = l.keyOf(row)
		}
		if err != nil {
			return err
		}
		return each(found)
	})
}

// entryOf reads one side of a move, and returns the cells that follow.
func (l *load) entryOf(row [][]byte, rows int64) (*evidence.Entry, [][]byte) {
	books := l.batch.Books
	present, e := string(row[0]) == "1", &evidence.Entry{Rows: rows, Labels: []*string{}}
	if row = row[1:]; books.Period.Name != "" {
		// Another zone can take a last or first instant beyond the years that the targets read back.
		if len(row[0]) == len(time.DateOnly) {
			e.Day = string(row[0])
		}
		row = row[1:]
	}
	text := func(cell []byte, t schema.Type) *string {
		if cell == nil {
			return nil
		}
		return new(string(mapping.Canonical(nil, t, cell)))
	}
	for i, column := range books.By {
		e.Labels = append(e.Labels, text(row[i], column.Type))
	}
	for _, cell := range row[len(books.By):][:len(books.Sum)] {
		e.Sums = append(e.Sums, text(cell, textType))
	}
	if row = row[len(books.By)+len(books.Sum):]; !present {
		return nil, row
	}
	return e, row
}

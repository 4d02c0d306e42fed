package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

var (
	integerBits = map[schema.Kind]int{schema.Int16: 16, schema.Int32: 32, schema.Int64: 64}
	uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func (r *Relation) readKeyLabels(ctx context.Context, conn *pgx.Conn) error {
	r.keyLabels = map[string][]string{}
	for _, a := range r.Attributes {
		if !a.Base.Textual || !slices.Contains(r.KeyNames(), a.Name) {
			continue
		}
		var labels []string
		if err := conn.QueryRow(ctx, "SELECT array_agg(enumlabel::text) FROM pg_enum WHERE enumtypid = $1", a.Base.OID).Scan(&labels); err != nil {
			return err
		}
		if labels != nil {
			r.keyLabels[a.Name] = labels
		}
	}
	return nil
}

// possible reports whether the source's types can hold a key, or the start of one. Asking for another
// would fail the query. The replica has such keys after an enum's label is renamed, or a row is added there.
func (r *Relation) possible(parts []string) bool {
	if len(parts) > len(r.Layout.Key) {
		return false
	}
	for i, at := range r.Layout.Key[:len(parts)] {
		column := &r.Layout.Columns[at]
		if bits, ok := integerBits[column.Wire]; ok {
			if _, err := strconv.ParseInt(parts[i], 10, bits); err != nil {
				return false
			}
		}
		if column.Wire == schema.UUID && !uuidPattern.MatchString(parts[i]) || strings.ContainsRune(parts[i], 0) {
			return false
		}
	}
	return !r.lacksLabel(parts)
}

func (r *Relation) lacksLabel(parts []string) bool {
	for i, part := range parts {
		if labels, isEnum := r.keyLabels[r.Layout.Columns[r.Layout.Key[i]].Source]; isEnum && !slices.Contains(labels, part) {
			return true
		}
	}
	return false
}

// Possible keeps the keys, or the starts of keys, that the source's columns can hold.
func (r *Relation) Possible(keys []schema.Key) []schema.Key {
	return slices.DeleteFunc(keys, func(key schema.Key) bool {
		parts, ok := key.Parts()
		return !ok || !r.possible(parts)
	})
}

// DeletedKeys returns the keys that the table's `deletes.log` has recorded since the start of a window.
func (s *Snapshot) DeletedKeys(ctx context.Context, window Filter) ([]schema.Key, error) {
	log, columns := s.Table.Deletes.Log, s.Layout.KeyColumns()
	id := log.Schema + "." + log.Name
	logKey := log.Key
	if len(logKey) == 0 {
		logKey = s.KeyNames()
	}
	oid, _, err := locate(ctx, s.conn, log.Schema, log.Name)
	if err != nil {
		return nil, err
	}
	attributes, err := mapping.Inspect(ctx, s.conn, oid)
	if err != nil {
		return nil, err
	}
	deletedAt, err := timeColumn(attributes, id, log.Cursor)
	if err != nil {
		return nil, err
	}
	if len(logKey) != len(columns) || !covers(attributeNames(attributes), logKey) {
		return nil, fault.New(fault.Usage, fmt.Sprintf("%s does not have the key (%s) that deletes.log needs", id, strings.Join(logKey, ", ")),
			"set deletes.log.key to its columns that hold "+strings.Join(s.KeyNames(), ", "))
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = fmt.Sprintf("%s::%s AS %s", ident(logKey[i]), column.SourceType, ident(column.Source))
	}
	return s.keysFrom(ctx, s.Layout.KeyOnly(), fmt.Sprintf(" FROM (SELECT DISTINCT %s FROM %s WHERE %s >= %s) AS deleted WHERE num_nulls(%s) = 0",
		strings.Join(list, ", "), ident(log.Schema, log.Name), ident(log.Cursor), s.lowest(deletedAt, window.From, window.Zones), names(columns)))
}

func attributeNames(attributes []mapping.Attribute) []string {
	list := make([]string, len(attributes))
	for i, a := range attributes {
		list[i] = a.Name
	}
	return list
}

// HasPlainKey reports whether each key has one spelling, which is the same in the log, the source and the replica.
func (r *Relation) HasPlainKey() bool {
	return !slices.ContainsFunc(r.Layout.KeyColumns(), func(c schema.Column) bool {
		return c.Type.Kind != c.Wire || !c.Wire.IsInteger() && c.Wire != schema.UUID
	})
}

// plainKeys returns nil if a text is not what a plain key's column would print, as after a change of its type.
func (r *Relation) plainKeys(texts [][]string) []schema.Key {
	columns, keys := r.Layout.KeyColumns(), make([]schema.Key, len(texts))
	for i, parts := range texts {
		if len(parts) != len(columns) {
			return nil
		}
		for n, part := range parts {
			if !isPlain(part, columns[n].Wire) {
				return nil
			}
		}
		keys[i] = schema.Key(`["` + strings.Join(parts, `","`) + `"]`)
	}
	return keys
}

func isPlain(text string, kind schema.Kind) bool {
	if kind == schema.UUID {
		return uuidPattern.MatchString(text)
	}
	var room [20]byte
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && string(strconv.AppendInt(room[:0], n, 10)) == text
}

// Respell turns keys in PostgreSQL's text form into Keys, by reading them the way rows are read.
func (s *Snapshot) Respell(ctx context.Context, texts [][]string) (keys []schema.Key, err error) {
	if s.HasPlainKey() {
		if keys := s.plainKeys(texts); keys != nil {
			return keys, nil
		}
	}
	columns := s.Layout.KeyColumns()
	texts = slices.DeleteFunc(slices.Clone(texts), s.lacksLabel)
	// No table is read.
	unpaced := *s
	unpaced.limiter = nil
	for some := range slices.Chunk(texts, 100_000) {
		respelt, err := unpaced.keysFrom(ctx, s.Layout.KeyOnly(), fmt.Sprintf(" FROM unnest(%s) AS given(%s)", strings.Join(arrays(some, columns), ", "), names(columns)))
		if err != nil {
			return nil, err
		}
		keys = append(keys, respelt...)
	}
	return keys, nil
}

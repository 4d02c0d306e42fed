package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Replica is one table in the target, with the working tables that belong to it.
type Replica struct {
	*Store
	// id names the replica in the shared tables. Neither target tells names apart by case.
	id     string
	layout schema.Layout

	table, bronzeTable, fence, history Name
	// hidden, if set, selects rows that an Unclaimed selection leaves out.
	hidden string
}

// Replica returns the replica of the given name. Reading its receipts needs no layout.
func (s *Store) Replica(name string, layout schema.Layout) *Replica {
	return &Replica{
		Store: s, id: strings.ToLower(name), layout: layout,
		table:       s.name(name),
		history:     s.name(name + "_history"),
		bronzeTable: Name{s.bronze, s.dialect.FoldTable(name)},
		// Snowflake locks whole tables, so a shared fence would make all loads wait for each other.
		fence: Name{s.bronze, s.dialect.FoldTable("_tm_fence_" + name)},
	}
}

// ID names the replica in the shared tables.
func (r *Replica) ID() string { return r.id }

// Name is the replica's name in the target.
func (r *Replica) Name() Name { return r.table }

// Bronze is the table that holds at most the replica's last batch.
func (r *Replica) Bronze() Name { return r.bronzeTable }

const (
	validFromColumn = "_tm_valid_from"
	validToColumn   = "_tm_valid_to"
	deletedColumn   = "_tm_deleted"
)

var bookkeeping = []field{
	{schema.HashColumn, intType}, {schema.KeyHashColumn, intType}, {schema.OriginalsColumn, jsonType},
	{schema.BatchColumn, textType}, {schema.LoadedAtColumn, instantType}, {schema.DeletedAtColumn, instantType},
}

func (r *Replica) dataFields() []field {
	fields := make([]field, len(r.layout.Columns))
	for i, column := range r.layout.Columns {
		fields[i] = field{column.Name, column.Type}
	}
	return fields
}

// fields are the columns that a load writes, in the replica and in bronze.
func (r *Replica) fields() []field { return append(r.dataFields(), bookkeeping...) }

// versionFields are the columns that a history row copies from the row that it records.
func (r *Replica) versionFields() []field {
	return append(r.dataFields(), field{schema.HashColumn, intType}, field{schema.OriginalsColumn, jsonType})
}

func (r *Replica) historyFields() []field {
	return append(r.versionFields(), field{schema.BatchColumn, textType},
		field{validFromColumn, instantType}, field{validToColumn, instantType}, field{deletedColumn, boolType})
}

// sameKey joins two aliases by key.
func (r *Replica) sameKey(left, right string) string {
	var terms []string
	for _, column := range r.layout.KeyColumns() {
		terms = append(terms, fmt.Sprintf("%s.%s = %s.%s", left, r.col(column.Name), right, r.col(column.Name)))
	}
	return strings.Join(terms, " AND ")
}

// live selects the rows of alias r that are not soft-deleted.
func (r *Replica) live() string { return "r." + r.col(schema.DeletedAtColumn) + " IS NULL" }

// texts selects columns of alias r for a query to return as text.
func (r *Replica) texts(columns []schema.Column) string { return r.render(columns, r.exact) }

func (r *Replica) render(columns []schema.Column, as func(expr string, t schema.Type) string) string {
	rendered := make([]string, len(columns))
	for i, column := range columns {
		rendered[i] = as("r."+r.col(column.Name), column.Type)
	}
	return strings.Join(rendered, ", ")
}

func (r *Replica) keyNames(alias string) string {
	var names []string
	for _, column := range r.layout.KeyColumns() {
		names = append(names, alias+"."+r.col(column.Name))
	}
	return strings.Join(names, ", ")
}

// Extra returns the fields that loads do not write: dropped columns, and those that others added.
func (r *Replica) Extra(fields []schema.Field) []schema.Field {
	var extra []schema.Field
	written := r.names(r.fields())
	for _, f := range fields {
		if !containsFold(written, f.Name) {
			extra = append(extra, f)
		}
	}
	return extra
}

// Field finds a column among a table's fields by its unfolded name.
func (r *Replica) Field(fields []schema.Field, name string) (schema.Field, bool) {
	for _, f := range fields {
		if strings.EqualFold(f.Name, r.dialect.Fold(name)) {
			return f, true
		}
	}
	return schema.Field{}, false
}

// FieldsOfLayout is Field for all the layout's columns at once, by their unfolded names.
func (r *Replica) FieldsOfLayout(fields []schema.Field) map[string]schema.Field {
	stored, found := make(map[string]schema.Field, len(fields)), make(map[string]schema.Field, len(fields))
	for _, f := range slices.Backward(fields) {
		stored[strings.ToLower(f.Name)] = f
	}
	for _, column := range r.layout.Columns {
		if f, ok := stored[strings.ToLower(r.dialect.Fold(column.Name))]; ok {
			found[column.Name] = f
		}
	}
	return found
}

func containsFold(names []string, name string) bool {
	for _, other := range names {
		if strings.EqualFold(other, name) {
			return true
		}
	}
	return false
}

// Package schema describes a replica's columns and keys in terms that source and targets share.
package schema

import "fmt"

// Kind is a family of values that both targets can hold. The names are stored in receipts.
type Kind string

// The kinds.
const (
	Bool        Kind = "boolean"
	Int16       Kind = "smallint"
	Int32       Kind = "integer"
	Int64       Kind = "bigint"
	Decimal     Kind = "decimal"
	Float32     Kind = "real"
	Float64     Kind = "double"
	Text        Kind = "text"
	Bytes       Kind = "bytes"
	Date        Kind = "date"
	Time        Kind = "time"
	Timestamp   Kind = "timestamp"
	TimestampTZ Kind = "timestamptz"
	UUID        Kind = "uuid"
	JSON        Kind = "json"
)

// IsInteger reports whether k is one of the integer kinds.
func (k Kind) IsInteger() bool { return k == Int16 || k == Int32 || k == Int64 }

// Type is a column's type in the replica.
type Type struct {
	Kind      Kind `json:"kind"`
	Precision int  `json:"precision,omitempty"`
	Scale     int  `json:"scale,omitempty"`
}

func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

// Holds reports whether every value of other fits t unchanged.
func (t Type) Holds(other Type) bool {
	switch {
	case t == other:
		return true
	case t.Kind.IsInteger() && other.Kind.IsInteger():
		return t.wholeDigits() > other.wholeDigits()
	case t.Kind == Decimal && (other.Kind == Decimal || other.Kind.IsInteger()):
		return t.Scale >= other.Scale && t.wholeDigits() >= other.wholeDigits()
	default:
		return t.Kind == Float64 && other.Kind == Float32
	}
}

func (t Type) wholeDigits() int {
	switch t.Kind {
	case Int16:
		return 5
	case Int32:
		return 10
	case Int64:
		return 19
	default:
		return t.Precision - t.Scale
	}
}

// Column is one replicated column. The tagged fields are stored in receipts, to notice schema changes.
type Column struct {
	// Source is the column's name in PostgreSQL.
	Source string `json:"source"`
	// Name is its name in the replica, before the target folds it.
	Name string `json:"name"`
	// Number is PostgreSQL's attnum, which survives a rename.
	Number int  `json:"number"`
	Type   Type `json:"type"`
	// Mask identifies the key that the column is hashed with; it is empty for a plain column.
	Mask string `json:"mask,omitempty"`

	// SourceType is the column's base type as a cast names it, without modifiers.
	SourceType string `json:"-"`
	NotNull    bool   `json:"-"`
	// Select is the SQL expression that a binary COPY reads.
	Select string `json:"-"`
	// Wire is the binary format in which Select arrives.
	Wire Kind `json:"-"`
	// SelectText is the SQL expression in which PostgreSQL itself works out the value that the replica
	// should hold, as text. Comparing by value reads this, so that it does not depend on our decoder.
	SelectText string `json:"-"`
	// SelectValue is SelectText without a last cast to text, for a result that the source sends as text anyway.
	SelectValue string `json:"-"`
}

// Layout is the columns of a replica, and which of them form its key.
type Layout struct {
	Columns []Column
	// Key indexes Columns. It is empty for a table without a key.
	Key []int
}

// KeyColumns returns the key's columns, in key order.
func (l Layout) KeyColumns() []Column {
	columns := make([]Column, len(l.Key))
	for i, at := range l.Key {
		columns[i] = l.Columns[at]
	}
	return columns
}

// KeyOnly returns the layout of a read that fetches nothing but the key.
func (l Layout) KeyOnly() Layout {
	key := make([]int, len(l.Key))
	for i := range key {
		key[i] = i
	}
	return Layout{Columns: l.KeyColumns(), Key: key}
}

// Tidemark's own columns in a replica. The first three are in every Parquet file too.
const (
	HashColumn      = "_tm_hash"
	KeyHashColumn   = "_tm_key"
	OriginalsColumn = "_tm_originals"
	BatchColumn     = "_tm_batch"
	LoadedAtColumn  = "_tm_loaded_at"
	DeletedAtColumn = "_tm_deleted_at"
)

// FileColumn names a layout's i-th column in Parquet. Positions keep users' names out of file paths in SQL.
func FileColumn(i int) string { return fmt.Sprintf("c%d", i) }

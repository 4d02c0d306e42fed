// Package snowsql translates the part of Snowflake's SQL that Tidemark uses into DuckDB's.
// It parses every statement in full, so what only DuckDB would accept is an error.
package snowsql

import (
	"fmt"
	"strings"
)

// Kind is what a statement does.
type Kind int

// The kinds.
const (
	Begin Kind = iota + 1
	Commit
	Rollback
	Select
	Insert
	Update
	Delete
	Merge
	Truncate
	Copy
	DDL
	CreateStage
	DropSchema
	Describe
	ShowViews
	Put
	List
	Remove
	ShowTables
	ShowWriteFormat
	GetDDL
	SetAutocommit
	CurrentTransaction
	AbortTransaction
	DescribeStage
	CurrentAccount
)

// Statement is a translated statement. Only the fields of its Kind are set.
type Statement struct {
	Kind Kind
	// SQL is for DuckDB. That of a Copy lacks its FROM clause.
	SQL string
	// Table is the table, stage or schema that the statement changes or describes. For a SHOW its Object is a pattern.
	Table Name
	// Warehouse says that Snowflake would need a running warehouse.
	Warehouse bool

	// Matches counts the pairs of rows that a Merge updates, and the distinct target rows among them.
	Matches string
	// Declared holds the types of new columns that DuckDB's types do not tell apart.
	Declared map[string]string
	// NotLocal are the quoted columns that get neither a constant nor a cast to TIMESTAMP_LTZ.
	NotLocal []string
	// Retyped is the column whose type an ALTER changes.
	Retyped string
	// Like is the table whose columns a new table takes.
	Like Name
	// Transient, Replaces and Clones describe a CREATE TABLE.
	Transient, Replaces, Clones bool
	// NoTimeTravel describes a CREATE SCHEMA, as Transient also does.
	NoTimeTravel bool
	// Value is what a SetAutocommit sets, or the id that an AbortTransaction names.
	Value string

	Location Location
	// Files is a Copy's FILES list.
	Files []string
	// Source is the local pattern of a Put.
	Source string
	// Force is FORCE for a Copy, OVERWRITE for a Put, and IF NOT EXISTS for a CreateStage.
	Force bool
	// Compress and Parallel are a Put's AUTO_COMPRESS and PARALLEL.
	Compress bool
	Parallel int
}

// Name is a schema-qualified name as DuckDB stores it.
type Name struct {
	Schema, Object string
}

func (n Name) String() string { return Quote(n.Schema) + "." + Quote(n.Object) }

// Location is a path on a stage.
type Location struct {
	Stage Name
	Path  string
}

// Error is a refusal with Snowflake's number and SQLSTATE.
type Error struct {
	Code    int
	State   string
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%06d (%s): %s", e.Code, e.State, e.Message) }

// Quote makes a DuckDB identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal makes a DuckDB string.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// DuckDB ignores the case of ASCII letters in names, and Snowflake does not. A mark on names with
// lower-case letters keeps them apart from their upper-case twins.
const lowerMark = "~"

func stored(name string) string {
	if upperASCII(name) != name {
		return name + lowerMark
	}
	return name
}

// Shown returns the name that Snowflake would show for one that DuckDB stores.
func Shown(name string) string {
	if marked, ok := strings.CutSuffix(name, lowerMark); ok && upperASCII(marked) != marked {
		return marked
	}
	return upperASCII(name)
}

func upperASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, text)
}

// Package warehouse is what Tidemark does in a target: the load transaction, receipts, the fence and
// the queries of a reconciliation. It writes the SQL once; a Target supplies sessions and a dialect.
package warehouse

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Target is a warehouse. Its methods are safe for concurrent use.
type Target interface {
	Dialect() Dialect
	// Session returns a session with no open transaction, for one goroutine.
	Session(ctx context.Context) (Session, error)
	// Renew makes every later session see all that has been committed by now.
	Renew()
	// Release lets go of what other people may be waiting for, if no session is open.
	Release() error
	Close() error
}

// Session is one connection. Its errors carry a fault.Class. Arguments and results are always text:
// statements convert them with the Dialect's Parse and Text, so no driver's conversions are trusted.
type Session interface {
	// Exec runs a statement and returns how many rows it changed.
	Exec(ctx context.Context, statement string, args ...string) (int64, error)
	// Query calls each for every row of texts, integers and, with FetchesFloats, floats.
	// A nil cell is NULL; cells are valid only during the call.
	Query(ctx context.Context, statement string, args []string, each func(row [][]byte) error) error
	// Fields lists a table's columns. It returns none, and no error, if the table or schema is missing.
	Fields(ctx context.Context, table Name) ([]schema.Field, error)
	// IsView reports whether something that has Fields is a view.
	IsView(ctx context.Context, table Name) (bool, error)
	// CheckSchema refuses a schema, which may be missing, whose settings Tidemark cannot work with.
	CheckSchema(ctx context.Context, name string) error

	// Widen changes a column to a type that holds its present one. It never replaces the table.
	// If that takes several statements, an error from checkEpoch stops it with the column unchanged.
	Widen(ctx context.Context, table Name, column schema.Field, to schema.Type, checkEpoch func() error) error
	// UndoWiden clears up after any Widen that stopped half way, and returns the table's fields after that.
	UndoWiden(ctx context.Context, table Name, fields []schema.Field) ([]schema.Field, error)
	// Clone creates or replaces a table as a copy of another.
	Clone(ctx context.Context, to, from Name) error

	// Stage makes local Parquet files available to Copy, under a folder that ends with a slash.
	// It is called outside a transaction, and the files stay on disk until Unstage.
	Stage(ctx context.Context, folder string, files []string) (Staged, error)
	// Unstage removes what was staged under a folder, and its subfolders. It is called outside a transaction.
	Unstage(ctx context.Context, folder string) error
	// Copy loads staged files, all of them or none, and returns how many rows it loaded.
	Copy(ctx context.Context, c Copy) (int64, error)
	// Merge applies bronze to the replica. Inserted is how much the replica grew, which is negative if
	// the target overwrote several rows of one key with one.
	Merge(ctx context.Context, m Merge) (inserted, updated int64, err error)

	// Close ends the use of the session. After any error, discard must be true: the session may be
	// in a transaction, so it is never used again.
	Close(discard bool)
}

// RowReader takes rows, one at a time. A nil cell is NULL; cells are valid only during the call.
type RowReader func(cells [][]byte) error

// Streamer is a Session whose Query gathers a whole result first, and that has another way for large ones.
type Streamer interface {
	// Stream is Query for "SELECT texts FROM from", in any order. Each row goes to one of the readers, which may
	// run side by side. After ErrRecovered, they may have had some rows.
	Stream(ctx context.Context, texts, from string, args []string, readers []RowReader) error
}

// Dialect spells what differs between targets. Its methods are pure.
type Dialect interface {
	Traits() Traits
	// Fold returns the name under which the target stores a column.
	Fold(name string) string
	// FoldTable is Fold for a table or a schema.
	FoldTable(name string) string
	// TypeName declares a column. Text in a key must compare by its bytes.
	TypeName(t schema.Type) string
	// Text renders expr as text that mapping.Canonical reads: decimals in full, floats so that they
	// parse back exactly, bytes in hex, and times as "2006-01-02 15:04:05.000000", in UTC if zoned.
	Text(expr string, t schema.Type) string
	// Parse is the inverse of Text. It also reads text that has been through mapping.Canonical.
	Parse(expr string, t schema.Type) string
	// Assignable converts expr so that it can be written to any column that holds its kind, even an adopted one.
	Assignable(expr string, kind schema.Kind) string
	// Day is the date in a zone of a date or a timestamp. columnZone is that of a timestamp without one.
	Day(expr string, t schema.Type, columnZone, zone string) string
	// LowBits is a non-negative integer modulo n, which is a power of two.
	LowBits(expr string, n uint64) string
	// KeyRows is a SELECT with one parameter, a JSON array of objects {"n": position, "t": key as a
	// string, "k": key as an array}. It yields the integer n and the texts t, k0, k1 and so on, up to width.
	KeyRows(width int) string
	// Prepare returns the DDL for what the target needs besides schemas and tables, such as a stage.
	Prepare() []string
	// Rename returns the statement that renames a table within its schema, and keeps the grants on it.
	Rename(from, to Name) string
	// ReplaceView returns the statement that redefines a view, and keeps the grants on it.
	ReplaceView(view Name, query string) string
}

// Traits are the facts about a target that change how Tidemark uses it.
type Traits struct {
	// Name is "duckdb" or "snowflake".
	Name string
	// Remote targets are billed while they work and reached over a network: files are compressed,
	// every batch goes through bronze, and an idle sync rarely writes a receipt.
	Remote bool
	// ExternalStage says that each Session is one.
	ExternalStage bool
	// UUIDAsText says that Parquet files must hold UUIDs as text.
	UUIDAsText bool
	// ExactNames says that two names differ if their case does.
	ExactNames bool
	// FetchesFloats says that a float is selected as it is, because its Text may lack digits. Query spells it.
	FetchesFloats bool
	// RoundsJSON says that a number in JSON that is held as a double comes back with 16 digits.
	RoundsJSON bool
	// TimeTravel says that overwritten data is kept and billed, unless its schema is transient and retains nothing.
	TimeTravel bool
	// MaxRowBytes is the size from which a row cannot be loaded, or zero.
	MaxRowBytes int
	// BeginReadOnly starts a transaction that cannot write. It is empty if the target has none.
	BeginReadOnly string
	// Uncompressed follows a column's type, so that the target does not try to compress it. It is empty if there is no need.
	Uncompressed string
}

// Name is a table's schema and name, both already folded.
type Name struct {
	Schema, Table string
}

// String quotes the name for SQL.
func (n Name) String() string { return Quote(n.Schema) + "." + Quote(n.Table) }

// Staged is a set of files that Copy can read.
type Staged struct {
	Folder string
	Files  []string
}

// Copy loads staged files into a table.
type Copy struct {
	Into Name
	// AsView makes Into a temporary view of the files instead. No remote target is asked to.
	AsView bool
	From   Staged
	Fields []CopyField
}

// CopyField fills one column: from the files' column named File or, if that is empty, with SQL.
type CopyField struct {
	Name string
	Type schema.Type
	File string
	SQL  string
}

// Merge applies the rows of bronze, alias b, to the replica, alias r. Both have all of Columns.
type Merge struct {
	Replica Name
	// From is bronze, or a query of it in parentheses.
	From string
	// On joins r to b by key, within the batch's key range if that is known.
	On string
	// Changed selects the joined rows to overwrite. Empty means all of them.
	Changed string
	// Compared are the folded names of b's columns in On and Changed, or nil if those may be any.
	Compared []string
	// Columns are the folded names of the columns to write. Of those, an update leaves out InsertOnly.
	Columns, InsertOnly []string
	// Values has the expression to write, for those columns that do not take b's as it is.
	Values map[string]string
	// Partial says that the replica has further columns, whose values must survive.
	Partial bool
	// Size is the batch's, and Stored counts the replica's rows. They only help to choose a method.
	Size   BatchSize
	Stored int64
	// OnIdleCore, if set, may be called once, when the rest of the merge will leave a core idle.
	OnIdleCore func()
}

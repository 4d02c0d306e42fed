package schema

// ToolRole says what a column that another tool added means, and so what a load writes to it. Receipts store it.
type ToolRole string

// The roles.
const (
	// DeletedFlag is true for a deleted row, and false for any other.
	DeletedFlag ToolRole = "deleted_flag"
	// DeletedTime is NULL unless the row is deleted.
	DeletedTime ToolRole = "deleted_time"
	// SyncTime is when the row was last written, and LoadID is that time as seconds since 1970.
	SyncTime ToolRole = "sync_time"
	LoadID   ToolRole = "load_id"
	// RowID is a text that tells rows apart.
	RowID ToolRole = "row_id"
	// ValueChanges is JSON that lists the values which the tool could not store as they were.
	ValueChanges ToolRole = "value_changes"
)

// MarksDeletes reports whether the column says which rows are deleted.
func (r ToolRole) MarksDeletes() bool { return r == DeletedFlag || r == DeletedTime }

// ToolColumn is a column that another tool added to a replica, and that loads keep true.
type ToolColumn struct {
	// Name is as the target reports it.
	Name string   `json:"name"`
	Role ToolRole `json:"role"`
	Kind Kind     `json:"kind"`
}

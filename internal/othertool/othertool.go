// Package othertool recognises the columns that Fivetran, Airbyte, dlt and PeerDB add to a table. It does no I/O.
package othertool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

const (
	fivetran = "Fivetran"
	airbyte  = "Airbyte"
	dlt      = "dlt"
	peerDB   = "PeerDB"
)

// meaning is what a tool's column is for. Loads leave one with no role alone.
type meaning struct {
	tool string
	role schema.ToolRole
	// history says that the table has a row for each version of a key.
	history bool
}

var known = map[string]meaning{
	"_fivetran_deleted": {tool: fivetran, role: schema.DeletedFlag},
	"_fivetran_synced":  {tool: fivetran, role: schema.SyncTime},
	"_fivetran_id":      {tool: fivetran, role: schema.RowID},
	"_fivetran_index":   {tool: fivetran},
	"_fivetran_active":  {tool: fivetran, history: true},
	"_fivetran_start":   {tool: fivetran, history: true},
	"_fivetran_end":     {tool: fivetran, history: true},

	"_ab_cdc_deleted_at":     {tool: airbyte, role: schema.DeletedTime},
	"_ab_cdc_updated_at":     {tool: airbyte, role: schema.SyncTime},
	"_airbyte_extracted_at":  {tool: airbyte, role: schema.SyncTime},
	"_airbyte_loaded_at":     {tool: airbyte, role: schema.SyncTime},
	"_airbyte_raw_id":        {tool: airbyte, role: schema.RowID},
	"_airbyte_meta":          {tool: airbyte, role: schema.ValueChanges},
	"_airbyte_generation_id": {tool: airbyte},
	"_ab_cdc_lsn":            {tool: airbyte},
	"_ab_cdc_cursor":         {tool: airbyte},
	// These are from before Airbyte's Destinations V2.
	"_airbyte_emitted_at":    {tool: airbyte, role: schema.SyncTime},
	"_airbyte_normalized_at": {tool: airbyte, role: schema.SyncTime},
	"_airbyte_ab_id":         {tool: airbyte, role: schema.RowID},
	"_airbyte_active_row":    {tool: airbyte, history: true},

	"_dlt_load_id":    {tool: dlt, role: schema.LoadID},
	"_dlt_id":         {tool: dlt, role: schema.RowID},
	"_dlt_valid_from": {tool: dlt, history: true},
	"_dlt_valid_to":   {tool: dlt, history: true},

	"_peerdb_is_deleted": {tool: peerDB, role: schema.DeletedFlag},
	"_peerdb_synced_at":  {tool: peerDB, role: schema.SyncTime},
	"_peerdb_version":    {tool: peerDB},
}

// dltReplication is what dlt's pg_replication source adds. Anyone might use these names, so they count
// only if a table has both, and another of dlt's.
var dltReplication = map[string]meaning{
	"deleted_ts": {tool: dlt, role: schema.DeletedTime},
	"lsn":        {tool: dlt},
}

// Column is a column of a copy that does not come from the source. Its JSON fields are a public contract.
type Column struct {
	Name string `json:"name"`
	// Tool is empty if no known tool adds such a column.
	Tool string          `json:"tool,omitempty"`
	Role schema.ToolRole `json:"role,omitempty"`
	// Kept says that loads keep it true. Otherwise they leave it alone.
	Kept bool `json:"kept"`

	kind    schema.Kind
	problem string
}

// Columns are all of a copy's own.
type Columns []Column

// Recognise says what each of a copy's own fields is.
func Recognise(fields []schema.Field) (columns Columns) {
	has := func(name string) bool {
		return slices.ContainsFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	replicatedByDlt := has("deleted_ts") && has("lsn") && (has("_dlt_load_id") || has("_dlt_id"))
	for _, f := range fields {
		m, ok := known[strings.ToLower(f.Name)]
		if !ok && replicatedByDlt {
			m = dltReplication[strings.ToLower(f.Name)]
		}
		c := Column{Name: f.Name, Tool: m.tool, Role: m.role, kind: kindOf(f)}
		switch want := wrongType(f, m.role); {
		case m.history:
			c.problem = fmt.Sprintf("%s shows that %s keeps a row for each version here, and a replica has one for each key: %s", f.Name, m.tool, KeepVersions)
		case want != "":
			c.problem = fmt.Sprintf("%s is %s, and must be %s to be kept true: change its type; or rename it, and it is left alone", f.Name, f.Declared, want)
		default:
			c.Kept = m.role != ""
		}
		columns = append(columns, c)
	}
	return columns
}

// KeepVersions is the remedy for a table that holds earlier versions of its rows.
const KeepVersions = "keep this table for its past, set `as` to another name and `strategy: historical`, and sync"

// kindOf also accepts a timestamp that rounds, which would not do for the source's values.
func kindOf(f schema.Field) schema.Kind {
	switch {
	case f.Type.Kind != "" || !strings.HasPrefix(f.Declared, "TIMESTAMP") || strings.HasSuffix(f.Declared, "]"):
		return f.Type.Kind
	case strings.HasPrefix(f.Declared, "TIMESTAMP_TZ"), strings.HasPrefix(f.Declared, "TIMESTAMP_LTZ"):
		return schema.TimestampTZ
	default:
		return schema.Timestamp
	}
}

// longestText is that of a row id: two hashes and a hyphen.
const longestText = 39

// wrongType names the type that a role needs, or returns "" if the field has it.
func wrongType(f schema.Field, role schema.ToolRole) (want string) {
	kind := kindOf(f)
	text, aText := kind == schema.Text && (f.Length == 0 || f.Length >= longestText), fmt.Sprintf("a text of at least %d characters", longestText)
	fits := true
	switch role {
	case schema.DeletedFlag:
		fits, want = kind == schema.Bool, "a boolean"
	case schema.DeletedTime, schema.SyncTime:
		fits, want = text || kind == schema.Timestamp || kind == schema.TimestampTZ, "a timestamp or "+aText
	case schema.LoadID, schema.RowID:
		fits, want = text, aText
	case schema.ValueChanges:
		fits, want = text || kind == schema.JSON, "JSON or "+aText
	}
	if fits {
		return ""
	}
	return want
}

// Kept returns the columns that loads keep true.
func (columns Columns) Kept() (kept []schema.ToolColumn) {
	for _, c := range columns {
		if c.Kept {
			kept = append(kept, schema.ToolColumn{Name: c.Name, Role: c.Role, Kind: c.kind})
		}
	}
	return kept
}

// Problems says which of a tool's columns cannot be kept true, each with its remedy.
func (columns Columns) Problems() (problems []string) {
	for _, c := range columns {
		// One history column stands for the others.
		repeats := c.Role == "" && slices.ContainsFunc(problems, func(p string) bool { return strings.HasSuffix(p, KeepVersions) })
		if c.problem != "" && !repeats {
			problems = append(problems, c.problem)
		}
	}
	return problems
}

// Describe says what loads do with the column.
func (c Column) Describe() string {
	if !c.Kept {
		return "old rows keep their values, and new rows get NULL or its default"
	}
	return c.Tool + ": " + map[schema.ToolRole]string{
		schema.DeletedFlag:  "true for a deleted row, and otherwise false",
		schema.DeletedTime:  "when the delete was loaded, and otherwise NULL",
		schema.SyncTime:     "when the row was last written",
		schema.LoadID:       "when the row was last written, in seconds since 1970",
		schema.RowID:        "old rows keep their ids, and new rows get one",
		schema.ValueChanges: "an empty list of changes, in each row that is written",
	}[c.Role]
}

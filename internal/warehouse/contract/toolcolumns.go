package contract

import (
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

var toolColumns = []schema.ToolColumn{
	{Name: "flag", Role: schema.DeletedFlag, Kind: schema.Bool}, {Name: "gone", Role: schema.DeletedTime, Kind: schema.Text},
	{Name: "zoned", Role: schema.SyncTime, Kind: schema.TimestampTZ}, {Name: "plain", Role: schema.SyncTime, Kind: schema.Timestamp},
	{Name: "load", Role: schema.LoadID, Kind: schema.Text}, {Name: "ref", Role: schema.RowID, Kind: schema.Text},
	{Name: "meta", Role: schema.ValueChanges, Kind: schema.JSON},
}

// scratchWithToolColumns returns a replica that also has columns as another tool would have added them.
func (t *trial) scratchWithToolColumns(layout schema.Layout) *scratch {
	all := slices.Clone(layout.Columns)
	for _, c := range toolColumns {
		all = append(all, column(c.Name, kind(c.Kind)))
	}
	s := t.scratch(layoutOf(len(layout.Key), all...))
	s.layout, s.Replica = layout, t.store.Replica(s.name, layout)
	return s
}

// takingOver is batch, for one that also takes those columns over.
func (s *scratch) takingOver(b warehouse.Batch) warehouse.Batch {
	columns := slices.Clone(toolColumns)
	for i, c := range columns {
		columns[i].Name = s.Dialect().Fold(c.Name)
	}
	b = s.batch(b)
	b.TakeOver = warehouse.TakeOver{Correct: columns, SoftDelete: columns}
	b.Transitions = append(b.Transitions, ledger.SetToolColumns{Columns: columns})
	return b
}

// toolValues returns each row's id; 1 or 0 for its flag, its time of deletion, true sync times, and both ids; and its list of changes.
func (s *scratch) toolValues() []row {
	t, d := s.t, s.Dialect()
	loaded := d.Text(t.col(schema.LoadedAtColumn), kind(schema.TimestampTZ))
	is := func(condition string) string { return "CASE WHEN " + condition + " THEN 1 ELSE 0 END" }
	return t.query(fmt.Sprintf("SELECT %s, %s, %s, %s, %s, %s FROM %s", t.col("id"), is(t.col("flag")), is(t.col("gone")+" IS NOT NULL"),
		is(d.Text(t.col("zoned"), kind(schema.TimestampTZ))+" = "+loaded+" AND "+d.Text(t.col("plain"), kind(schema.Timestamp))+" = "+loaded),
		is(t.col("load")+" IS NOT NULL AND "+t.col("ref")+" IS NOT NULL"), d.Text(t.col("meta"), kind(schema.JSON)), s.Name()))
}

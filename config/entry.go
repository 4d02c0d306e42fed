package config

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"time"
)

// tableEntry is an item of tables, with the defaults section merged in.
type tableEntry struct {
	Table
	node *node
	// own is the item as written, without the defaults.
	own *node
}

// origin is what an entry says beyond its Table.
type origin struct {
	at place
	// usualReconcile means that the entry left the reconciliation schedules to us.
	usualReconcile bool
}

func (d *decoder) readTables(root *node) ([]tableEntry, map[string]*groupEntry) {
	defaults := root.get("defaults")
	if defaults == nil {
		defaults = &node{kind: mapNode}
	}
	d.readSection("defaults", defaults, new(Table).sharedKeys())
	if len(d.found) > 0 {
		// The tables would repeat any mistake of the defaults under another path.
		defaults = &node{kind: mapNode}
	}
	groups := d.readGroups(root, defaults)
	tables := root.get("tables")
	if tables == nil {
		return nil, groups
	}
	items := splitCommas(tables)
	if len(items) > maxTables {
		d.add(root.placeOf("tables"), tooManyTables(len(items)), splitPipeline)
		return nil, groups
	}
	if defaults.size()*len(items) > maxExpandedBytes {
		d.add(root.placeOf("defaults"), fmt.Sprintf("defaults, repeated for every table, come to more than %d MiB", maxExpandedBytes>>20),
			"move long settings to the tables that need them")
		return nil, groups
	}
	entries := make([]tableEntry, len(items))
	for i, item := range items {
		own := item.under("name")
		entries[i] = tableEntry{Table: newTable(), node: overlay(defaults, own), own: own}
		d.readSection("tables", entries[i].node, entries[i].keys())
		if g := groups[entries[i].Group]; g != nil {
			entries[i].takeTimes(g.times)
		}
	}
	return entries, groups
}

const splitPipeline = "split them between several pipelines"

func tooManyTables(n int) string {
	return fmt.Sprintf("%d tables are more than the limit of %d", n, maxTables)
}

// newTable has the defaults that depend on no other setting.
func newTable() Table {
	return Table{
		CursorTimezone: "UTC",
		Overlap:        time.Hour,
		Backfill:       Backfill{Parallel: 3},
		Close:          Close{MaxSnapshot: 2 * time.Hour},
		WaitFor:        WaitFor{Every: 30 * time.Second, Timeout: time.Hour},
		MaxRetainedWAL: 10 << 30,
	}
}

// withDefaults fills in the defaults that depend on other settings.
func (e tableEntry) withDefaults(target Target) Table {
	t := e.Table
	t.Backfill.ChunkRows = cmp.Or(t.Backfill.ChunkRows, usualChunkRows(target))
	t.As = cmp.Or(t.As, t.Name)
	t.Strategy = e.strategy()
	if t.WaitFor.SQL == "" {
		t.WaitFor = WaitFor{}
	}
	if e.origin().usualReconcile {
		t.Reconcile = usualReconcile(t)
	}
	return t
}

// usualChunkRows is larger for Snowflake, which is billed for the statements around each chunk.
func usualChunkRows(target Target) int64 {
	if target.Snowflake != nil {
		return 4_000_000
	}
	return 1_000_000
}

func (e tableEntry) strategy() Strategy {
	if e.Cursor != "" || e.FromLog || e.FromXmin {
		return cmp.Or(e.Strategy, Incremental)
	}
	return cmp.Or(e.Strategy, FullRefresh)
}

func (e tableEntry) origin() origin {
	return origin{
		at:             e.node.at,
		usualReconcile: e.Schedule != Schedule{} && e.strategy() != FullRefresh && e.node.get("reconcile") == nil,
	}
}

// usualReconcile is quick every night and hashes on Sundays. The minute depends on the table, so that
// a pipeline's tables do not all start at once; a group's members share one. Under xmin, every sync does what quick would.
func usualReconcile(t Table) Reconcile {
	minute := crc32.ChecksumIEEE([]byte(cmp.Or(t.Group, t.ID()))) % 60
	usual := Reconcile{Hashes: Schedule{Cron: fmt.Sprintf("%d 5 * * 0", minute)}}
	if !t.FromXmin {
		usual.Quick = Schedule{Cron: fmt.Sprintf("%d 1 * * *", minute)}
	}
	return usual
}

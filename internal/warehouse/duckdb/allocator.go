package duckdb

import "net/url"

// returnFreedMemory makes both of DuckDB's allocators hand freed memory back to the system soon. They would keep
// some tens of MB outside its limit, which matters more than their speed to a user who has lowered that.
func (m *memory) returnFreedMemory(settings url.Values) {
	if m.configured == 0 || m.configured >= defaultMemory {
		return
	}
	settings.Set("allocator_flush_threshold", "1MiB")
	settings.Set("allocator_bulk_deallocation_flush_threshold", "1MiB")
	unmapLargeBlocks()
}

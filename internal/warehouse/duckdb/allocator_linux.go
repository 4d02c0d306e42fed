package duckdb

// #include <malloc.h>
import "C"

// unmapLargeBlocks holds glibc to its first threshold, for the whole process. It would raise that with each large block
// that is freed, and keep later ones in its heap.
func unmapLargeBlocks() { C.mallopt(C.M_MMAP_THRESHOLD, 128<<10) }

//go:build !linux

package duckdb

func unmapLargeBlocks() {}

package main

import (
	"fmt"
	"runtime"
)

const megabyte = 1_000_000

func verdict(figure, must, aim float64) string {
	switch {
	case figure <= aim:
		return fmt.Sprintf("(meets the aim of %g)", aim)
	case figure <= must:
		return fmt.Sprintf("(within the limit of %g; the aim is %g)", must, aim)
	default:
		return fmt.Sprintf("(MISSES the limit of %g)", must)
	}
}

func method(runs int) string {
	return fmt.Sprintf("%d cores, medians of %d runs (a run that repeats some work counts its mean); every result was checked against the source", runtime.NumCPU(), runs)
}

func (b *bench) print(runs int) {
	fmt.Printf("\n%d rows, %s\n\n", b.rows, method(runs))
	fmt.Println("| Work | Time | Against its baseline |\n| --- | --: | --- |")
	for _, row := range []struct {
		name, baseline, short string
		must, aim             float64
	}{
		{name: bare}, {name: rawPipe},
		{toParquet, bare, "bare read", 1.8, 1.3},
		{firstSync, rawPipe, "pipe", 0.9, 0.6},
		{window, bareIn("window"), "bare read", 0.8, 0.5},
		{name: windowSource},
		{name: withoutSums},
		{withSums, withoutSums, "sync", 1.25, 1.1},
		{byValue, bareIn("proof"), "bare read", 4.5, 3},
		{closePeriod, bareIn("proof"), "bare read", 5, 3},
		{xminIdle, bareIn("xmin"), "bare read", 0.3, 0.15},
		{xminChanges, bareIn("xmin"), "bare read", 1.6, 1},
		{quick, bareIn("reconcile"), "bare read", 0.7, 0.4},
		{hashes, bareIn("reconcile"), "bare read", 1.6, 1.2},
		{quickHeavy, bare, "bare read", 1.8, 1.2},
	} {
		took, against := b.median(row.name), ""
		if baseline := b.median(row.baseline); baseline > 0 {
			against = fmt.Sprintf("%.2f x %s of %.2f s %s", took/baseline, row.short, baseline, verdict(took/baseline, row.must, row.aim))
		}
		if took > 0 {
			fmt.Printf("| %s | %.2f s | %s |\n", row.name, took, against)
		}
	}
	b.printResources()
}

func (b *bench) printResources() {
	fmt.Printf("\nPeak memory, with DuckDB and Temporal inside: %d MB %s\nPeak temporary disk: %d MB\n",
		b.memory/megabyte, verdict(float64(b.memory/megabyte), 1500, 750), b.disk/megabyte)
	if b.median(window) > 0 {
		fmt.Printf("Rows that the source scanned sequentially for the syncs of %d changes: %d\n", changes, b.scanned)
	}
}

// printAgainst compares a large table with the usual one.
func (b *bench) printAgainst(usual *bench) {
	fmt.Printf("\n%d rows, against %d\n\n| Work | Time | Ratio |\n| --- | --: | --- |\n", b.rows, usual.rows)
	perRow := func(name string) float64 {
		return b.median(name) / float64(b.rows) / (usual.median(name) / float64(usual.rows))
	}
	fmt.Printf("| %s | %.2f s | %.2f x per row |\n", bare, b.median(bare), perRow(bare))
	fmt.Printf("| %s | %.2f s | %.2f x per row %s |\n", firstSync, b.median(firstSync), perRow(firstSync), verdict(perRow(firstSync), 1.25, 1))
	if usual.median(window) > 0 {
		whole, source := b.median(window)/usual.median(window), b.median(windowSource)/usual.median(windowSource)
		fmt.Printf("| %s | %.2f s | %.2f x (the aim is 1.5) |\n", window, b.median(window), whole)
		fmt.Printf("| %s | %.2f s | %.2f x %s |\n", windowSource, b.median(windowSource), source, verdict(source, 1.5, 1))
	}
	b.printResources()
}

// flatMemory is how many times as much memory ten times the rows may take.
const flatMemory = 1.15

func printGrowth(rows int, scans [2][]float64, memory [2][]int64) {
	fmt.Printf("\n| Growth | %d rows | %d rows | |\n| --- | --: | --: | --- |\n", rows/10, rows)
	for i, name := range scanRows {
		fmt.Printf("| Times that the source was scanned to %s | %.2f | %.2f | %s |\n", name, scans[0][i], scans[1][i], verdict(max(scans[0][i], scans[1][i]), 5, 5))
	}
	for i, limit := range tenantLimits {
		growth := float64(memory[1][i]) / float64(memory[0][i])
		setting, judged := "duckdb_memory: "+limit, verdict(growth, flatMemory, 1)
		if limit == "" {
			setting, judged = "DuckDB's default limit", "(its cache grows up to that)"
		}
		fmt.Printf("| Peak memory when all of one tenant's rows differ, with %s | %d MB | %d MB | %.2f x %s |\n",
			setting, memory[0][i]/megabyte, memory[1][i]/megabyte, growth, judged)
	}
}

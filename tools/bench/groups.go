package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// The measurements of many tables.
const (
	firstOfMany = "First sync"
	idleOfMany  = "Idle sync"
)

// idleRuns is how many idle syncs follow each first sync of a group.
const idleRuns = 3

// measureGroups compares a group with the release's separate tables, and a large group with a small one.
func measureGroups(ctx context.Context, cluster *pgtest.Cluster, runs int) error {
	var sets []*manyTables
	for _, tables := range []int{200, 100, 1000} {
		m, err := newManyTables(ctx, cluster, tables)
		if err != nil {
			return err
		}
		defer m.close()
		m.runs, sets = runs, append(sets, m)
	}
	usual, small, large := sets[0], sets[1], sets[2]
	release, err := usual.onRelease()
	if err != nil {
		return err
	}
	for run := range runs {
		// The release takes minutes, so it runs once, between the others.
		if run == runs/2 {
			if err := release.measure(false, 1, nil); err != nil {
				return err
			}
		}
		for _, m := range append(slices.Repeat([]*manyTables{small}, repeats), large, usual) {
			if err := m.measure(true, idleRuns, nil); err != nil {
				return err
			}
		}
	}
	fmt.Printf("\nTables of %d rows into DuckDB, worker running, %s\n", rowsPerTable, method(runs))
	fmt.Println("\n| 200 tables | The release, ungrouped, once | One group | Ratio |\n| --- | --: | --: | --- |")
	printRatio(firstOfMany, release, usual, 0.25, 0.1)
	printRatio(idleOfMany, release, usual, 0.04, 0.01)
	fmt.Println("\n| One group | 100 tables | 1,000 tables | Ratio |\n| --- | --: | --: | --- |")
	printRatio(firstOfMany, small, large, 10, 10)
	printRatio(idleOfMany, small, large, 10, 10)
	_, err = usual.onSnowflake(func(settings string) error { return usual.configure(true, settings) }, usual.billCuts)
	return err
}

func printRatio(name string, baseline, measured *manyTables, must, aim float64) {
	was, is := baseline.median(name), measured.median(name)
	fmt.Printf("| %s | %.2f s | %.2f s | %.3f %s |\n", name, was, is, is/was, verdict(is/was, must, aim))
}

// billCuts prints what a cut asks of Snowflake, by the number of members that have changed.
func (m *manyTables) billCuts(server *snowtest.Server, _ *exec.Cmd) error {
	fmt.Printf("\n| Cut of %d members on the Snowflake test server | Statements | That need a warehouse | Transactions | Files staged |\n", len(m.names))
	fmt.Println("| --- | --: | --: | --: | --: |")
	bill := func(name string, changed int, want written) error {
		server.ResetUsage()
		if _, err := m.sync(changed, want); err != nil {
			return err
		}
		u := server.Usage()
		fmt.Printf("| %s | %d | %d | %d | %d |\n", name, u.Statements, u.WarehouseStatements, u.Transactions, u.StagedFiles)
		return nil
	}
	if err := bill("The first", len(m.names), written{Inserted: rowsPerTable}); err != nil {
		return err
	}
	for _, changed := range []int{0, 3, len(m.names)} {
		if err := m.changeFirst(changed); err != nil {
			return err
		}
		if err := bill(fmt.Sprint(changed, " changed"), changed, written{Updated: 1}); err != nil {
			return err
		}
	}
	return m.verifyAll(server.Query)
}

// measureOneGroup times a group of any size, and shows how near it comes to Temporal's limits.
func measureOneGroup(ctx context.Context, cluster *pgtest.Cluster, tables int) error {
	m, err := newManyTables(ctx, cluster, tables)
	if err != nil {
		return err
	}
	defer m.close()
	var largest historySizes
	if err := m.measure(true, idleRuns, func() error { return largest.read(ctx, m.temporal) }); err != nil {
		return err
	}
	fmt.Println("\n| Tables | First sync | Idle sync | Worker's peak memory | Longest history | Largest history | Largest event |\n| --: | --: | --: | --: | --: | --: | --: |")
	fmt.Printf("| %d | %.2f s | %.2f s | %d MB | %d events | %d KiB | %d KiB |\n",
		tables, m.median(firstOfMany), m.median(idleOfMany), m.memory/megabyte, largest.events, largest.history>>10, largest.event>>10)
	return nil
}

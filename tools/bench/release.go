package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// addRelease makes every whole command run on the last release too, with a replica of its own of the same table.
func (b *bench) addRelease() error {
	build := exec.CommandContext(b.ctx, filepath.Join("scripts", "build-release"))
	build.Stderr = os.Stderr
	binary, err := build.Output()
	if err != nil {
		return fmt.Errorf("build the release: %w", err)
	}
	b.release = &bench{
		ctx: b.ctx, url: b.url, conn: b.conn, rows: b.rows, runs: b.runs, dir: filepath.Join(b.dir, "release"),
		binary: strings.TrimSpace(string(binary)), label: " (release)", times: map[string][]time.Duration{},
	}
	return nil
}

// eachBuild takes one measurement with each build. They take turns to go first, because the first warms
// the cache for the second.
func (b *bench) eachBuild(name string, measure func(*bench) error) error {
	builds := []*bench{b}
	if b.release != nil {
		builds = append(builds, b.release)
	}
	if len(b.times[name])%2 == 1 {
		slices.Reverse(builds)
	}
	for _, build := range builds {
		if err := measure(build); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) printAgainstRelease() {
	fmt.Println("\n| Work | Release | Today | Today's ratio to the release |\n| --- | --: | --: | --: |")
	for _, name := range []string{firstSync, window, quick, hashes, quickHeavy} {
		if today, release := b.median(name), b.release.median(name); release > 0 {
			fmt.Printf("| %s | %.2f s | %.2f s | %.2f |\n", name, release, today, today/release)
		}
	}
	fmt.Printf("| Peak memory | %d MB | %d MB | %.2f |\n", b.release.memory/megabyte, b.memory/megabyte, float64(b.memory)/float64(b.release.memory))
}

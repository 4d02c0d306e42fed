//go:build linux

package main

import (
	"fmt"
	"io"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// The checks, and the work that they cover.
const (
	noLoss       = "no lost change, before any repair (rows)"
	equalBefore  = "equal before any repair (billing's tables)"
	equalAfter   = "equal after a repair (tables)"
	membersAgree = "members agree (samples of a group)"
	claimsTrue   = "claims are true (keys, in each sample)"
	idleClaims   = "claims of idle ticks are true (tables)"
	noRemainder  = "movements leave no remainder (samples of a table)"
	closes       = "closes that matched, with no remainder"
	hooksRan     = "loads that had their hook"
	uploads      = "uploads to S3"
	sampled      = "no duplicate, stale overwrite or wrong delete (samples)"
	noFullRead   = "no unrequested full read (source reads watched)"
	heldOnWipe   = "held with no rows read after lost state"
	noLeftovers  = "nothing left in TMPDIR or the bucket"
	backfills    = "backfills under faults"
	largeSyncs   = "syncs of more than one chunk's rows"
	longCommits  = "transactions that outlasted the overlap"
)

var checks = []string{
	noLoss, equalBefore, equalAfter, sampled, membersAgree, claimsTrue, idleClaims, noRemainder, closes, hooksRan, noFullRead, heldOnWipe, noLeftovers,
}

// tally counts faults and checks, and shares out the faults that are left among the targets.
type tally struct {
	options
	started time.Time

	mu     sync.Mutex
	counts map[entry]int
	// claimed counts the faults that took effect or are being tried.
	claimed  int
	cutShort bool
}

type entry struct {
	target rig.Target
	what   string
}

func newTally(o options) *tally {
	return &tally{options: o, started: time.Now(), counts: map[entry]int{}}
}

func (t *tally) add(target rig.Target, what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[entry{target, what}] += n
}

// claim takes one fault from the budget, if there is one and time for it.
func (t *tally) claim() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.faults > 0 && t.claimed >= t.faults {
		return false
	}
	if t.cutShort = time.Since(t.started) > t.limit; t.cutShort {
		return false
	}
	t.claimed++
	return true
}

// refund gives back the claim of a fault that missed.
func (t *tally) refund() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claimed--
}

func (t *tally) wantsMore() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.claimed < t.faults && !t.cutShort
}

func (t *tally) tracef(format string, args ...any) { // Printf's signature.
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintf(t.trace, "%6.1fs  %s\n", time.Since(t.started).Seconds(), fmt.Sprintf(format, args...))
}

func (t *tally) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	section := func(title string, lines ...string) (total int) {
		fmt.Fprint(w, title)
		for _, target := range t.targets {
			fmt.Fprintf(w, "\t%s", target)
		}
		for _, what := range lines {
			fmt.Fprint(w, "\n  ", what)
			for _, target := range t.targets {
				n := t.counts[entry{target, what}]
				fmt.Fprintf(w, "\t%d", n)
				total += n
			}
		}
		fmt.Fprint(w, "\n\n")
		return total
	}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	total := section("Faults that took effect", append(names, upgraded)...)
	section("Checks passed", checks...)
	section("Work", backfills, largeSyncs, longCommits, uploads)
	fmt.Fprintf(w, "%d faults in %s, seed %d.\n", total, time.Since(t.started).Round(time.Second), t.seed)
	_ = w.Flush()
}

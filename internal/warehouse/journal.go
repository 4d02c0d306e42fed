package warehouse

import (
	"slices"
	"strconv"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// journal gathers one transaction's movements.
type journal struct {
	// waiting are not yet in lines, so that adding them up can run beside a merge.
	waiting []signedMove
	lines   map[Movement]evidence.Tally
	// movements are rows of _tm_movements.
	movements []schema.Key
	// changes are rows of _tm_changes, and changed counts them by period.
	changes []schema.Key
	changed map[string]int64
}

type signedMove struct {
	move
	repaired bool
	sign     int64
}

// mostWaiting bounds a journal's memory. Moves can far outnumber lines.
const mostWaiting = 20_000

func (j *journal) add(m move, repaired bool, sign int64) {
	if j.waiting = append(j.waiting, signedMove{m, repaired, sign}); len(j.waiting) == mostWaiting {
		j.addUp()
	}
}

func (j *journal) addUp() {
	for _, m := range j.waiting {
		cause := Changed
		switch {
		case m.undoes:
			cause, m.repaired = Undone, false
		case m.old == nil:
			cause = Inserted
		case m.now == nil:
			cause = Deleted
		}
		add := func(e *evidence.Entry, sign int64) {
			if e != nil {
				at := Movement{e.Day, evidence.LabelKey(e.Labels), cause, m.repaired}
				j.lines[at] = j.lines[at].Add(e.Tally(), sign)
			}
		}
		add(m.old, -m.sign)
		add(m.now, m.sign)
	}
	j.waiting = nil
}

// spellMovements turns all that the journal has gathered so far into rows. It uses no session.
func (l *load) spellMovements() {
	var after string
	if last := l.receipt.Ledger.Books.Last; last != nil {
		after = last.Hash
	}
	j := &l.journal
	j.addUp()
	for at, tally := range j.lines {
		if !tally.IsZero() {
			figures := tally.Figures(l.batch.Books.Sum)
			j.movements = append(j.movements, tuple(itoa(ledger.Format), l.id, itoa(l.receipt.Seq), after, at.Day, string(at.Labels), string(at.Cause),
				strconv.FormatBool(at.Repaired), figures.Rows, string(tuple(figures.Sums...))))
		}
	}
	clear(j.lines)
	slices.Sort(j.movements)
}

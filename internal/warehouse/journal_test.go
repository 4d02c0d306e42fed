package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

func TestAJournalSpellsEachMoveOnceAndKeepsFewWaiting(t *testing.T) {
	amount := schema.Column{Type: schema.Type{Kind: schema.Decimal, Scale: 2}}
	l := load{
		Replica: &Replica{id: "t"}, batch: &Batch{Books: &Books{Totals: schema.Totals{Sum: []schema.Column{amount}}}},
		journal: journal{lines: map[Movement]evidence.Tally{}},
	}
	cent := &evidence.Entry{Day: "2026-03-01", Sums: []*string{new("0.01")}, Rows: 1}
	for range mostWaiting + 1 {
		l.journal.add(move{now: cent}, false, 1)
	}
	require.Len(t, l.journal.waiting, 1)
	l.spellMovements()
	l.journal.add(move{old: cent}, true, 1)
	l.spellMovements()
	require.Equal(t, []schema.Key{
		`["2","t","0",null,"2026-03-01","[]","deleted","true","-1","[\"-0.01\"]"]`,
		`["2","t","0",null,"2026-03-01","[]","inserted","false","20001","[\"200.01\"]"]`,
	}, l.journal.movements)
}

package report

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/job"
)

func figures(rows string, sums ...string) evidence.Figures {
	return evidence.Figures{Rows: rows, Sums: sums}
}

// changedClose is a second revision that has every kind of finding.
func changedClose(t *testing.T) evidence.Close {
	c, euro, none := bookingsClose(t), []*string{new("EUR")}, figures("0", "0.00", "0.00")
	first := evidence.Reference{Table: c.Table, Period: "2026-03", Revision: 1, Hash: strings.Repeat("ab", 32), AsOf: c.Period.To}
	c.Revision, c.Origin = 2, &evidence.Origin{Version: "v2", SettingsHash: strings.Repeat("cd", 32), Snapshot: "741:741:", PreparedBy: job.Actor{Client: "ada@laptop"}, Previous: &first, Supersedes: &first}
	c.SinceSigned = &evidence.SinceSigned{Signed: first, Lines: []evidence.Line{{Labels: euro, Figures: figures("1", "10439.00", "0.00")}}}
	c.RollForward = &evidence.RollForward{From: &first, Lines: []evidence.Rolled{{
		Labels: euro, Opening: figures("178296308", "37599459264.70", "4811902214.10"), Inserted: figures("2904713", "612538251.35", "79618264.75"),
		Changed: figures("0", "9939.00", "0.00"), Deleted: figures("-600", "-100000.25", "-13000.00"), Remainder: figures("0", "0.25", "0.00"),
		Closing: figures("181200421", "38211907455.05", "4891507478.85"), Repaired: figures("-600", "-100000.25", "-13000.00"), Undone: figures("0", "-0.25", "0.00"),
	}}}
	c.ChangedPeriods = []evidence.ChangedPeriod{
		{Period: "2026-03", Revision: 1, Rows: 2, Pending: true, Net: c.SinceSigned.Lines, Changes: []evidence.Change{
			{Key: "id=7", Old: entry("2026-03-03", "EUR", new("60.00"), nil), New: entry("2026-03-04", "EUR", new("9999.00"), nil), At: now},
			{Key: "id=8", New: entry("2026-03-30", "EUR", new("500.00"), new("0.00")), At: now, Repaired: true},
		}},
		{Period: "2026-01", Revision: 3, Rows: 600, WatchedFrom: c.Period.From, Accepted: []evidence.Event{{At: now, Actor: "ada", Reason: "retention purge"}},
			Net: []evidence.Line{{Labels: euro, Figures: c.RollForward.Lines[0].Deleted}}, Changes: []evidence.Change{{Key: "id=1", Old: entry("2026-01-02", "EUR", new("-5.00"), new("0.00")), At: now}}},
	}
	c.Bridge = &evidence.Bridge{All: figures("12", "10.004", "1.00"), FilteredOut: figures("2", "3.00", "0.00"), Rounded: figures("0", "-0.004", "0.00"), Nulled: none, Compared: figures("10", "7.00", "1.00")}
	c.Statements = &evidence.Statements{Source: []string{`SELECT "id"::text FROM "public"."bookings"`}, Target: []string{"SELECT ID FROM LANDING.BOOKINGS"}}
	c.Events, c.MoreEvents = []evidence.Event{{At: now, Action: "reseed", Actor: "ada", Reason: "after the restore"}}, 4
	return c
}

func groupOf(members ...evidence.Close) evidence.Close {
	first := members[0]
	for i := range members {
		members[i].Origin = nil
		members[i].SetMatched()
	}
	return evidence.Close{Format: 2, Pipeline: first.Pipeline, Table: "group/sales", Period: first.Period, Revision: first.Revision, AsOf: first.AsOf, Origin: first.Origin, Members: members}
}

func TestAChangedMonthComesBeforeTheDetails(t *testing.T) {
	assertInOrder(t, closeText(t, seal(t, changedClose(t))),
		"The replica matches the source", "are not those that were signed", "do not explain all that moved", "edited in the warehouse", "has changed after it was closed",
		"Difference from the signed revision", "revision 1 of 2026-03", "EUR +1 +10,439.00 0.00",
		"What moved since the last close", "Sum of fare_amount 37,599,459,264.70 +612,538,251.35 +9,939.00 −100,000.25 +0.25 38,211,907,455.05",
		"The remainder is a finding", "a repair brought them", "EUR −600 −100,000.25 −13,000.00", "were undone", "EUR 0 −0.25",
		"Changes to closed periods", "2026-03: 2 rows changed after revision 1 This revision includes the changes",
		"id=7 changed 2026-03-03, EUR → 2026-03-04, EUR 60.00 9,999.00 none none", "id=8 inserted 2026-03-30, EUR – 500.00 – 0.00 1 April 2026, by a repair",
		"Accepted by ada", "retention purge", "599 more rows", "The watch on it began on 1 March 2026",
		"Sign-off", "Details", "Plus rounding 0 −0.004", "reseed ada", "after the restore", `SELECT "id"::text`, "Prepared by ada@laptop")
}

func TestANewBaselineSaysSo(t *testing.T) {
	c := bookingsClose(t)
	c.RollForward = &evidence.RollForward{Baseline: "the table was adopted"}
	text := closeText(t, seal(t, c))
	assert.Contains(t, text, "This close starts a new baseline, because the table was adopted.")
	assert.NotContains(t, text, "Look at this")
}

func TestTieOuts(t *testing.T) {
	group := groupOf(bookingsClose(t))
	group.Checks = []evidence.Check{{Name: "balanced", Result: same("0")}, {Name: "orphans", Result: same("3")}}
	sealed := seal(t, group)
	assertInOrder(t, closeText(t, sealed), "The replica matches", "orphans is 3, not zero, in the source itself", "balanced 0 0 ✓ Matches", "orphans 3 3 ! Not zero",
		"the source's own problem", "tidemark signoff 2026-03 --group sales --evidence "+sealed.Hash[:16])
	group.Checks[0].Result.Target = "1"
	assertInOrder(t, closeText(t, seal(t, group)), "The replica does not match the source Do not rely", "balanced: the source gives 0 and the replica 1", "tidemark close 2026-03 --group sales")
}

func TestAGroupOf200PutsItsFindingsFirst(t *testing.T) {
	members := make([]evidence.Close, 200)
	for i := range members {
		members[i] = changedClose(t)
		if c := &members[i]; i != 150 {
			c.SinceSigned.Lines, c.ChangedPeriods, c.RollForward.Lines = nil, nil, nil
			if i%10 != 0 {
				c.SinceSigned, c.RollForward, c.InPeriod, c.Scope.PeriodColumn = nil, nil, nil, ""
			}
		}
		members[i].Table = fmt.Sprintf("public.table_%03d", i)
	}
	var page strings.Builder
	require.NoError(t, Close(&page, []evidence.Sealed{seal(t, groupOf(members...))}))
	assertInOrder(t, visible(keep(t, page.String())), "in all 200 tables", "The totals of public.table_150 are not", "public.table_040 and 14 more tables are the same now",
		"All 200 tables Table Result Rows in source Remarks public.table_150")
	assert.Equal(t, 1, strings.Count(page.String(), `class="table" open`))
}

func TestMovementsShowMarkupAsText(t *testing.T) {
	c := changedClose(t)
	c.ChangedPeriods[0].Changes[0].Key, c.ChangedPeriods[1].Accepted[0].Reason, c.Statements.Source[0], c.Events[0].Detail = markup, markup, markup, markup
	*c.RollForward.Lines[0].Labels[0] = markup
	group := groupOf(c)
	group.Findings, group.Checks = []string{markup}, []evidence.Check{{Name: markup, SQL: markup, Result: same(markup)}}
	assert.Contains(t, closeText(t, seal(t, group)), markup+" changed 2026-03-03")
}

// `verify` would call every page of the last release edited if the words changed and the edition did not.
func TestTheEditionGoesWithTheWords(t *testing.T) {
	differing := changedClose(t)
	differing.Whole[0].Sums[0].Target, differing.AsOf, differing.BadValueRows = "1.00", differing.Period.From, 1
	group := groupOf(changedClose(t), differing)
	group.Checks = []evidence.Check{{Name: "orphans", Result: same("3")}}
	var pages strings.Builder
	for _, closes := range [][]evidence.Sealed{{seal(t, bookingsClose(t))}, {seal(t, group), seal(t, changedClose(t), job.Actor{Name: "Ada"})}} {
		require.NoError(t, Close(&pages, closes))
	}
	words := sha256.Sum256([]byte(strings.Join(Read([]byte(pages.String())).Words, " ")))
	assert.Equal(t, "2 25c709d352c5", fmt.Sprintf("%d %x", Edition, words[:6]), "if this edition has been released, raise Edition; then put the new value here")
}

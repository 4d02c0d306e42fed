package report

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/job"
)

func seal(t *testing.T, c evidence.Close, signers ...job.Actor) evidence.Sealed {
	t.Helper()
	c.SetMatched()
	sealed, err := evidence.Seal(c)
	require.NoError(t, err)
	for _, signer := range signers {
		sealed.Signatures = append(sealed.Signatures, evidence.Signature{Evidence: sealed.Hash, At: now, Actor: signer, SourceRole: "tidemark", TargetUser: "LOADER"})
	}
	return sealed
}

func closeText(t *testing.T, closes ...evidence.Sealed) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, Close(&page, closes))
	return visible(keep(t, page.String()))
}

func assertInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.Contains(t, text, part)
		_, text, _ = strings.Cut(text, part)
	}
}

func TestCloseThatMatches(t *testing.T) {
	sealed := seal(t, bookingsClose(t))
	text := closeText(t, sealed)
	assertInOrder(t, text,
		"March 2026", "1 March 2026 to 31 March 2026, Europe/Paris", "The replica matches the source",
		"Totals for the period", "EUR Rows 2,904,113 2,904,113 0 ✓ Matches", "Sum of fare_amount 612,448,190.35 612,448,190.35 0.00 ✓ Matches",
		sealed.Hash, "Awaiting signature", "tidemark signoff 2026-03 public.bookings --evidence "+sealed.Hash[:16]+" --by NAME",
		"As of 1 April 2026, 06:00:07 CEST (1 April 2026, 04:00:07 UTC)", "Every row.", "not compared: passenger_name",
		"Totals for the whole table", "(no value) Rows 12", "−1,840.00 −1,840.00 0.00", "none none 0.00",
		"23,844 rows", "14,210 added, 9,034 changed and 600 removed", "For 612 of them", "Values that did not fit None.",
		"order-independent sum of the SHA-256")
	for _, unwanted := range []string{"Differs", "had not ended", "are left out", "did not fit the warehouse"} {
		assert.NotContains(t, text, unwanted)
	}
}

func TestCloseThatDiffers(t *testing.T) {
	c := bookingsClose(t)
	c.InPeriod[0].Sums[0].Target, c.Whole[0].Sums[0].Target = "612448190.34", "38211907455.04"
	c.Rows.Target, c.Whole[1].Rows.Target, c.Whole[1].Sums[0].Target = "260418734", "79218312", "25440120153.66"
	c.Whole[1].Sums[1].Target = "3286775301.58"
	c.Checksum.Target = strings.Repeat("03b7e9a1c4d2f856", 4)
	c.BadValueRows = 3
	c.BadValues = []evidence.BadValue{{Key: "88123", Originals: `{"fare_amount": "NaN"}`}, {Key: "90417", Originals: `{"tax_amount": "12.005"}`}}
	text := closeText(t, seal(t, c))
	assertInOrder(t, text,
		"The replica does not match the source",
		"Sum of fare_amount (in the period, currency EUR): the replica has 0.01 less than the source.",
		"Rows (whole table): the replica has 1 more than the source.", "1 more figure",
		"tidemark reconcile public.bookings --level values", "tidemark close 2026-03 public.bookings",
		"3 rows of public.bookings have a value that did not fit",
		"612,448,190.35 612,448,190.34 −0.01 ✗ Differs", "cannot be signed", "+1,250.00 ✗ Differs", "Some of them", "88123 fare_amount NaN")
	assert.NotContains(t, text, "tidemark signoff")
}

func TestCloseOfSeveralTables(t *testing.T) {
	signed, refunds := bookingsClose(t), bookingsClose(t)
	signed.Revision, signed.Kept = 2, "LANDING._TM_CLOSE_BOOKINGS_2026_03_R2"
	refunds.Table, refunds.Replica, refunds.Checksum.Target = `public."Refund lines"`, "LANDING.REFUND_LINES", strings.Repeat("0a", 32)
	refunds.By, refunds.Sum, refunds.InPeriod, refunds.Repaired = nil, nil, nil, evidence.Repaired{}
	refunds.Whole = []evidence.Group{{Rows: refunds.Rows}}
	refunds.Scope = evidence.Scope{Columns: []string{"id"}, Where: "region = 'EU'", RowSecurity: true, Since: refunds.Period.From.AddDate(0, 0, 9)}
	assertInOrder(t, closeText(t, seal(t, signed, job.Actor{Name: "Controller", Client: "finance@laptop", Reason: "Agreed to the ledger"}), seal(t, refunds)),
		"does not match the source in 1 of 2 tables", "the checksum does not", `tidemark reconcile 'public."Refund lines"' --level values`,
		`Older rows of public."Refund lines" are left out`, "1 Cannot be signed", "2 Signed",
		"Signed by Controller on 1 April 2026, 08:30:00 CEST", "Agreed to the ledger", "is not verified",
		"Every row from 10 March 2026, 00:00:00 CET on that meets the condition region = 'EU'.", "no totals for the period alone", "wrote no rows")
}

func TestCloseBeforeThePeriodEndsSaysSo(t *testing.T) {
	c := bookingsClose(t)
	c.AsOf = c.Period.To.Add(-time.Second)
	assert.Contains(t, closeText(t, seal(t, c)), "The period had not ended when it was closed.")
}

func TestCloseShowsMarkupAsText(t *testing.T) {
	c := bookingsClose(t)
	c.Pipeline, c.Table, c.Scope.Where, c.Sum[0], c.Whole[0].Labels[0] = markup, markup, markup, markup, new(markup)
	c.BadValueRows, c.BadValues = 1, []evidence.BadValue{{Key: markup, Originals: markup}}
	assert.Contains(t, closeText(t, seal(t, c, job.Actor{Name: markup, Reason: markup})), "Signed by "+markup)
}

func TestCloseRefusesWhatItCannotShow(t *testing.T) {
	april, misshapen := bookingsClose(t), bookingsClose(t)
	april.Period.Name, misshapen.Sum = "2026-04", nil
	assert.ErrorContains(t, Close(io.Discard, nil), "no close")
	assert.ErrorContains(t, Close(io.Discard, []evidence.Sealed{seal(t, bookingsClose(t)), seal(t, april)}), "2026-03 and 2026-04")
	assert.ErrorContains(t, Close(io.Discard, []evidence.Sealed{seal(t, misshapen)}), "close the period again")
}

func TestPeriodsAreNamedInWords(t *testing.T) {
	for name, want := range map[string][2]string{
		"2026-Q4":    {"Q4 2026", "1 October 2026 to 31 December 2026"},
		"2026":       {"2026", "1 January 2026 to 31 December 2026"},
		"2026-03-29": {"29 March 2026", "29 March 2026"},
	} {
		period, err := evidence.ParsePeriod(name, "Europe/Paris")
		require.NoError(t, err)
		zone := period.From.Location()
		period.From, period.To = period.From.UTC(), period.To.UTC()
		assert.Equal(t, want, [2]string{periodTitle(period, zone), days(period, zone)})
	}
}

func TestDifferencesAreExact(t *testing.T) {
	for _, c := range [][3]string{
		{"999999999999999999999999999999999999.98", "999999999999999999999999999999999999.99", "+0.01"},
		{"0.3", "0.299999999999999999", "−0.000000000000000001"},
		{"-100.50", "1100.50", "+1,201.00"},
		{".50", "", "−0.50"},
		{"NaN", "1", "n/a"},
	} {
		p := evidence.Pair{Source: c[0], Target: c[1]}
		assert.Equal(t, c[2], numberFormat{scaleOf(p), scaleOf(p)}.difference(p).Text)
	}
}

func TestDecimalPointsLineUp(t *testing.T) {
	assert.Equal(t, amount{"1,200", ".0000"}, numberFormat{0, 4}.side("1200"))
	assert.Equal(t, amount{"1,200.50", "00"}, numberFormat{2, 4}.side("1200.5"))
}

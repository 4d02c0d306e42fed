package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

func entry(day, currency string, sums ...*string) *evidence.Entry {
	return &evidence.Entry{Day: day, Labels: []*string{&currency}, Sums: sums, Rows: 1}
}

func TestChangesAsCSV(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Changes(&out, []evidence.TableChanges{{Table: "=invoices", By: []string{"currency"}, Sum: []string{"amount"}, ChangedPeriod: evidence.ChangedPeriod{
		Period: "2025-11", Revision: 1, Rows: 5, Changes: []evidence.Change{
			{Key: "id=7", Old: entry("2025-11-03", "EUR", new("60.00")), New: entry("2025-11-03", "EUR", new("-9999.00")), At: now},
			{Key: "@id=8", New: entry("2025-11-30", "a;=1+1", nil), At: now, Repaired: true},
			{Key: "id=9", Old: entry("", "x,\"y\"", new("=1")), At: now},
		},
	}}}))
	assert.Equal(t, `table,period,revision,key,change,column,old_amount,new_amount,old_day,new_day,old_group,new_group,old_rows,new_rows,loaded_at,found_by
'=invoices,2025-11,1,id=7,changed,amount,60.00,-9999.00,2025-11-03,2025-11-03,currency=EUR,currency=EUR,1,1,2026-04-01T06:30:00Z,sync
'=invoices,2025-11,1,'@id=8,inserted,amount,,,,2025-11-30,,currency=a;'=1+1,0,1,2026-04-01T06:30:00Z,repair
'=invoices,2025-11,1,id=9,deleted,amount,'=1,,,,"currency=x,""y""",,1,0,2026-04-01T06:30:00Z,sync
'=invoices,2025-11,1,,2 more not listed,,,,,,,,,,,
`, out.String())
}

func TestTotalsAsCSV(t *testing.T) {
	c := bookingsClose(t)
	c.InPeriod[0].Sums[0].Target = "612448190.34"
	group := evidence.Close{Table: "group/sales", Period: c.Period, Revision: 1, Members: []evidence.Close{c}, Checks: []evidence.Check{{Name: "+orphans", Result: same("3")}}}
	var out strings.Builder
	require.NoError(t, Totals(&out, seal(t, group)))
	assertInOrder(t, out.String(),
		"group/sales,2026-03,1,close,,verdict,,,,differs,",
		"public.bookings,2026-03,1,period,currency=EUR,sum of fare_amount,612448190.35,612448190.34,-0.01,differs,",
		"whole table,currency is null,sum of fare_amount,-1840.00,-1840.00,0.00,matches,", "control,,checksum,", "tie-out,,'+orphans,3,3,0,matches,")
}

package books

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// row is one of the source's, as the oracle reads it. An absent one is the zero value.
type row struct{ day, currency, amount string }

func (r row) exists() bool { return r != row{} }

func (r row) in(period string) bool { return strings.HasPrefix(r.day, period) }

// total is a count and a sum in cents.
type total [2]int64

func (r row) total() total {
	cents, _ := strconv.ParseInt(strings.Replace(r.amount, ".", "", 1), 10, 64) // NULL adds nothing.
	return total{1, cents}
}

func (t total) String() string {
	sign, cents := "", t[1]
	if cents < 0 {
		sign, cents = "-", -cents
	}
	return fmt.Sprintf("%d %s%d.%02d", t[0], sign, cents/100, cents%100)
}

// totals are by currency.
type totals map[string]total

func (t totals) add(r row, sign int64) {
	if r.exists() {
		t[r.currency] = total{t[r.currency][0] + sign, t[r.currency][1] + sign*r.total()[1]}
	}
}

// oracle works out what has moved from nothing but the source's rows after each round of writes.
type oracle struct {
	rows map[string]row
	// causes are the movements since the last close.
	causes map[string]totals
	// moved has, for each closed period, each row's state before its first move and after its last. net is their effect.
	moved map[string]map[string][2]row
	net   map[string]totals
}

func (o *oracle) closed(period string) {
	o.causes = map[string]totals{"inserted": {}, "changed": {}, "deleted": {}}
	o.moved[period], o.net[period] = map[string][2]row{}, totals{}
}

func (o *oracle) look(r *rig.Rig, table string) {
	now := map[string]row{}
	for _, cells := range r.DB.Rows(r.T, "SELECT id, (booked AT TIME ZONE 'Europe/Paris')::date::text, currency, amount::text FROM "+table) {
		now["id="+cells[0]] = row{cells[1], cells[2], cells[3]}
	}
	require.NotEmpty(r.T, now)
	keys := maps.Clone(now)
	maps.Copy(keys, o.rows)
	for key := range keys {
		o.note(key, o.rows[key], now[key])
	}
	o.rows = now
}

func (o *oracle) note(key string, was, is row) {
	cause := "changed"
	if !was.exists() {
		cause = "inserted"
	} else if !is.exists() {
		cause = "deleted"
	}
	if o.causes != nil {
		o.causes[cause].add(was, -1)
		o.causes[cause].add(is, 1)
	}
	for period, moved := range o.moved {
		if !was.in(period) && !is.in(period) || was.in(period) && is.in(period) && was.currency == is.currency && was.total() == is.total() {
			continue
		}
		first, seen := moved[key]
		if !seen {
			first[0] = was
		}
		moved[key] = [2]row{first[0], is}
		for sign, r := range map[int64]row{-1: was, 1: is} {
			if r.in(period) {
				o.net[period].add(r, sign)
			}
		}
	}
}

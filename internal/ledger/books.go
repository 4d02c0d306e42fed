package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Books is what loads must know of a table's closes.
type Books struct {
	// Last is the close that movements are recorded after. Broken says why they no longer lead from it.
	Last   *LastClose `json:"last,omitempty"`
	Broken string     `json:"broken,omitempty"`
	// Periods are those that are watched.
	Periods []ClosedPeriod `json:"periods,omitempty"`
	// Stored names the latest evidence that was stored under this ledger's replica, so that its removal shows.
	Stored []job.Closed `json:"stored,omitempty"`
}

// LastClose is the latest close of any period.
type LastClose struct {
	job.Closed
	// Replica is the one whose evidence has it: the table's own, or its group's.
	Replica string `json:"replica"`
	// Table is the table's name in that evidence.
	Table string `json:"table,omitempty"`
	// Basis fingerprints the settings that decide a close's totals.
	Basis string `json:"basis,omitempty"`
	// Columns are those that it grouped by and added up.
	Columns []string `json:"columns,omitempty"`
	Seq     int64    `json:"seq"`
}

// ClosedPeriod is a period that had ended when a close of it matched.
type ClosedPeriod struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	// Seq is that close's receipt. Revisions alone repeat, when a table joins or leaves a group.
	Seq int64 `json:"seq,omitempty"`
	// Lapsed says that a load has written rows without looking for changes to the period.
	Lapsed bool `json:"lapsed,omitempty"`
	// Changed counts the rows that loads have moved in it since Accepted, which is a receipt, or zero.
	Changed  int64 `json:"changed,omitempty"`
	Accepted int64 `json:"accepted,omitempty"`
	// WatchedFrom is set if the first release closed it.
	WatchedFrom time.Time `json:"watched_from,omitzero"`
}

// Pending reports whether the period awaits a decision.
func (p ClosedPeriod) Pending() bool { return p.Changed > 0 || p.Lapsed }

// Every receipt has both lists, so they are bounded. Past WatchedPeriods, the earliest close is no longer watched.
const (
	WatchedPeriods = 400
	storedCloses   = 24
)

// Period finds a period that is watched.
func (b Books) Period(name string) (ClosedPeriod, bool) {
	if at := slices.IndexFunc(b.Periods, func(p ClosedPeriod) bool { return p.Name == name }); at >= 0 {
		return b.Periods[at], true
	}
	return ClosedPeriod{}, false
}

// Changed lists the periods whose changes await a decision.
func (b Books) Changed() (changed []job.ChangedPeriod) {
	for _, p := range b.Periods {
		if p.Pending() {
			changed = append(changed, job.ChangedPeriod{Period: p.Name, Rows: p.Changed, Lapsed: p.Lapsed})
		}
	}
	return changed
}

func (b *Books) breakOff(cause string) {
	if b.Last != nil {
		b.Broken = cmp.Or(b.Broken, cause)
	}
}

func (b *Books) watch(period ClosedPeriod) {
	b.Periods = append(slices.DeleteFunc(b.Periods, func(p ClosedPeriod) bool { return p.Name == period.Name }), period)
	b.Periods = b.Periods[max(0, len(b.Periods)-WatchedPeriods):]
}

// OtherBasis is why a roll-forward starts anew after a change to the settings.
const OtherBasis = "the table's scope, the time zone or the close's settings have changed since the last close"

// MoveRows is the target's own part of a commit that writes or deletes rows.
type MoveRows struct {
	// Basis is the one that its movements were recorded by, or empty if none were.
	Basis string
	// Changed counts the rows that it has moved in closed periods, unless it is Blind to those.
	Changed map[string]int64
	Blind   bool
}

func (t MoveRows) apply(r *Receipt) {
	b := &r.Ledger.Books
	if b.Last != nil && b.Last.Basis != t.Basis {
		b.breakOff(OtherBasis)
	}
	for i, p := range b.Periods {
		b.Periods[i].Changed, b.Periods[i].Lapsed = p.Changed+t.Changed[p.Name], p.Lapsed || t.Blind
	}
}

// RecordClose makes a close the one that movements follow.
type RecordClose struct {
	Close LastClose
	// Stores says that the commit stores its evidence, and Watches that the period is watched from now on.
	Stores, Watches bool
}

func (t RecordClose) apply(r *Receipt) {
	b := &r.Ledger.Books
	t.Close.Seq = r.Seq
	if b.Last, b.Broken = &t.Close, ""; t.Watches {
		b.watch(ClosedPeriod{Name: t.Close.Period, Revision: t.Close.Revision, Seq: r.Seq})
	}
	if t.Stores {
		b.Stored = append(b.Stored[max(0, len(b.Stored)+1-storedCloses):], t.Close.Closed)
	}
}

// WatchOldCloses starts the watch on periods that the first release closed.
type WatchOldCloses struct{ Periods []ClosedPeriod }

func (t WatchOldCloses) apply(r *Receipt) {
	for _, period := range t.Periods {
		r.Ledger.Books.watch(period)
	}
}

// AcceptChanges records the decision that a closed period may stay as loads have left it. A watch that has lapsed
// ends, since it could give no true answer until the period is closed again.
type AcceptChanges struct{ Period string }

func (t AcceptChanges) apply(r *Receipt) {
	b := &r.Ledger.Books
	b.Periods = slices.DeleteFunc(b.Periods, func(p ClosedPeriod) bool { return p.Name == t.Period && p.Lapsed })
	for i, p := range b.Periods {
		if p.Name == t.Period {
			b.Periods[i].Changed, b.Periods[i].Accepted = 0, r.Seq
		}
	}
}

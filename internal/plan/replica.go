package plan

import (
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// AnotherName is how to leave alone a table that has the replica's name.
const AnotherName = "set `as` to another name in the config"

func holdWithoutReceipts(f TableFacts) *job.Hold {
	r := f.Replica
	switch loaded := f.Job.Position.Seq > 0; {
	case f.FormerName != "" && !loaded:
		return new(RenamedHold(f.FormerName, f.table().ID()))
	case r.Foreign != nil:
		return foreignHold(f, *r.Foreign)
	case loaded && r.Rows > 0:
		return hold(job.StateAhead, fmt.Sprintf("it has been loaded before, but the target has no receipts for %s.", r.Name), adoptWay(f.Job), reloadWay(f.Job))
	case loaded:
		return hold(job.ReplicaGone, fmt.Sprintf("it has been loaded before, but the target has neither rows nor receipts for %s. Is it the right target, and the right `as`?", r.Name), reloadWay(f.Job))
	case r.Rows > 0:
		return foreignHold(f, Foreign{Adoptable: true})
	}
	return nil
}

func replicaHold(f TableFacts) *job.Hold {
	switch r := f.Replica; {
	case r.Foreign != nil:
		return foreignHold(f, *r.Foreign)
	case !r.Exists:
		return hold(job.ReplicaGone, fmt.Sprintf("its replica %s no longer exists.", r.Name), reloadWay(f.Job))
	}
	return nil
}

// countHold comes last, because the reconciliation that ends it needs every other hold resolved.
func countHold(f TableFacts) *job.Hold {
	r := f.Replica
	if !r.Exists || r.Foreign != nil || r.Rows == f.Ledger.Rows {
		return nil
	}
	ways := []job.Way{way(f.Job, "repair what differs", "reconcile", "--level", "values"), reloadWay(f.Job)}
	if f.NeedsBackfill() {
		ways = ways[1:]
	}
	return hold(job.RowCount, fmt.Sprintf("its replica has %d rows, but the receipts say %d: something else has written to it.", r.Rows, f.Ledger.Rows), ways...)
}

func foreignHold(f TableFacts, foreign Foreign) *job.Hold {
	if !foreign.Adoptable {
		return hold(job.ForeignTable, foreign.Cause+".", job.Way{To: "leave it alone", Command: foreign.Leave}, job.Way{To: "or, if nothing uses it", Command: foreign.Free})
	}
	cause := fmt.Sprintf("%s already has %s that Tidemark did not load.", f.Replica.Name, words.Rows(f.Replica.Rows))
	if f.Replica.Rows == 0 {
		cause = fmt.Sprintf("%s already exists. It is empty, but Tidemark did not make it.", f.Replica.Name)
	}
	return hold(job.ForeignTable, cause, adoptWay(f.Job), job.Way{To: "or leave it alone", Command: AnotherName})
}

func adoptWay(j job.Job) job.Way { return way(j, "compare it by value and take it over", "adopt") }

// unadoptable reports whether something is in the way that no command may take over.
func (r Replica) unadoptable() bool { return r.Foreign != nil && !r.Foreign.Adoptable }

// RefuseAdoption says why the replica's table cannot be taken over, as far as its columns show.
func RefuseAdoption(f TableFacts) error {
	r, id := f.Replica, f.table().ID()
	switch {
	case r.unadoptable():
		return fault.New(fault.Usage, fmt.Sprintf("%s cannot be adopted: %s. Nothing was changed", id, r.Foreign.Cause), r.Foreign.Leave+"; or, if nothing uses it, "+r.Foreign.Free)
	case f.Seq > 0 && r.Foreign == nil:
		return fault.New(fault.Usage, r.Name+" is Tidemark's already", "use `tidemark reconcile --level values` to compare it")
	case !r.Exists:
		return fault.New(fault.Usage, fmt.Sprintf("the target has no table %s to adopt", r.Name), "set target.schema and `as` to where the table is; or run `tidemark sync` to load it")
	case len(f.Relation.Layout.Key) == 0 && r.Rows > 0:
		return fault.New(fault.Usage, id+" has no key, so its rows cannot be matched with the copy's", "set `key`; or drop the copy and run `tidemark sync`")
	}
	for _, column := range f.Relation.Layout.KeyColumns() {
		if _, ok := r.Fields[column.Name]; !ok {
			return fault.New(fault.Usage, fmt.Sprintf("%s has no column %s, which is in the key", r.Name, column.Name), "map it with columns: {NAME: {as: ITS_NAME_THERE}}")
		}
	}
	return nil
}

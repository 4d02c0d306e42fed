package verify

import "path/filepath"

type tablePeriod struct{ table, period string }

type revisionName struct {
	tablePeriod
	revision int
}

func (c *Close) name() revisionName { return revisionName{tablePeriod{c.Table, c.Period}, c.Revision} }

// catalog answers what the checks ask about the other closes, without a search.
type catalog struct {
	// copies has each file of a close, by its hash. A renamed table's close is there under both names, and a restored
	// target's with other signatures. byHash has the copy with the most signatures.
	copies map[string][]*Close
	byHash map[string]*Close
	byFile map[string]*Close
	// byFolder keeps the order of the files.
	byFolder map[string][]*Close
	hashes   map[revisionName]map[string]bool
	latest   map[tablePeriod]int
	// wholePeriods are those whose folder was read.
	wholePeriods map[string]bool
}

func catalogOf(closes []*Close) catalog {
	all := catalog{
		copies: map[string][]*Close{}, byHash: map[string]*Close{}, byFile: map[string]*Close{}, byFolder: map[string][]*Close{},
		hashes: map[revisionName]map[string]bool{}, latest: map[tablePeriod]int{}, wholePeriods: map[string]bool{},
	}
	for _, c := range closes {
		name, dir := c.name(), filepath.Dir(c.File)
		all.copies[c.Hash] = append(all.copies[c.Hash], c)
		if other := all.byHash[c.Hash]; other == nil || len(other.sealed.Signatures) < len(c.sealed.Signatures) {
			all.byHash[c.Hash] = c
		}
		all.byFile[c.File], all.byFolder[dir] = c, append(all.byFolder[dir], c)
		if all.hashes[name] == nil {
			all.hashes[name] = map[string]bool{}
		}
		all.hashes[name][c.Hash] = true
		all.latest[name.tablePeriod] = max(all.latest[name.tablePeriod], c.Revision)
		all.wholePeriods[c.Period] = all.wholePeriods[c.Period] || !c.alone
	}
	return all
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// filing says where a command's evidence goes, and how many tables it was asked about.
type filing struct {
	period, out string
	tables      int
}

// history is the revisions of a table's or a group's close of one period, the oldest first.
type history struct {
	table     config.Table
	revisions []evidence.Sealed
}

func (h history) closed() bool { return len(h.revisions) > 0 }

func (h history) find(hash string) int {
	return slices.IndexFunc(h.revisions, func(s evidence.Sealed) bool { return s.Hash == hash })
}

// historiesOf reads each table's or group's history once. A member has one of its own if it was closed before it
// joined its group.
func (a *app) historiesOf(ctx context.Context, tables []config.Table, period string) (histories []history, err error) {
	err = a.withStore(ctx, func(ctx context.Context, store *warehouse.Store) error {
		closed := map[string]bool{}
		for _, table := range tables {
			for _, t := range []config.Table{a.config.UnitOf(table), table} {
				if _, read := closed[t.ID()]; !read {
					revisions, err := closing.Closes(ctx, store, t, period)
					if err != nil {
						return err
					}
					if closed[t.ID()] = len(revisions) > 0; closed[t.ID()] || !t.IsMember() {
						histories = append(histories, history{t, revisions})
					}
				}
				if closed[t.ID()] {
					break
				}
			}
		}
		return nil
	})
	return histories, err
}

// performOnCloses runs closes or sign-offs, and writes out the evidence as it then stands.
func (a *app) performOnCloses(ctx context.Context, submissions []*submission, f filing, describe func(result) string) error {
	if err := a.submit(ctx, submissions, nil); err != nil {
		return err
	}
	results, tables := resultsOf(submissions), make([]config.Table, len(submissions))
	for i, e := range submissions {
		tables[i] = e.table
	}
	if err := a.writeEvidence(ctx, tables, results, f); err != nil {
		return fmt.Errorf("the evidence is stored in the target, and `close --show` writes it out, but: %w", err)
	}
	return a.report(results, withEvidence(results, describe))
}

// withEvidence adds the hash and the files of a close after its last table, since a group's members share them.
func withEvidence(results []result, describe func(result) string) func(result) string {
	last := map[string]string{}
	for _, r := range results {
		if r.Close != nil && r.Outcome == job.Succeeded {
			last[r.Close.Hash] = r.Table
		}
	}
	return func(r result) string {
		if last[r.Close.Hash] != r.Table {
			return describe(r)
		}
		return describe(r) + "\n  evidence " + r.Close.Hash + "\n  " + strings.Join(r.Files, "\n  ")
	}
}

// writeEvidence fetches the evidence from the target, since totals do not pass through Temporal.
func (a *app) writeEvidence(ctx context.Context, tables []config.Table, results []result, f filing) error {
	if !slices.ContainsFunc(results, func(r result) bool { return r.Close != nil }) {
		return nil
	}
	histories, err := a.historiesOf(ctx, tables, f.period)
	if err != nil {
		return err
	}
	dir := filepath.Join(cmp.Or(f.out, filepath.Join(filepath.Dir(a.config.Path), "closes")), f.period)
	for _, h := range histories {
		asked := func(hash string) bool {
			return slices.ContainsFunc(results, func(r result) bool { return r.Close != nil && r.Close.Hash == hash })
		}
		paths, err := a.writeHistory(dir, h, asked)
		if err != nil {
			return err
		}
		for i, r := range results {
			if r.Close != nil && paths[r.Close.Hash] != nil {
				results[i].Files = paths[r.Close.Hash]
			}
		}
	}
	complete := len(results) >= f.tables && !slices.ContainsFunc(results, func(r result) bool { return r.Close == nil })
	return a.writeIndex(ctx, dir, f.period, histories, complete)
}

// writeHistory writes the revisions that were asked for, and any other that the folder lacks or has without its
// signatures: a scheduled close writes no files, and `verify` needs every revision. It returns the paths by hash.
func (a *app) writeHistory(dir string, h history, asked func(hash string) bool) (map[string][]string, error) {
	paths := map[string][]string{}
	for _, sealed := range h.revisions {
		place := folder.Find(dir, h.table, sealed)
		if place.Current && !asked(sealed.Hash) {
			continue
		}
		if place.Taken != "" {
			a.say("warning: " + place.Taken + " has other evidence or signatures than the target, and is kept; the new files have a longer name")
		}
		for _, file := range folder.Files(place.Stem, sealed) {
			if err := writeFile(file.Path, file.Write); err != nil {
				return nil, err
			}
			paths[sealed.Hash] = append(paths[sealed.Hash], file.Path)
		}
	}
	return paths, nil
}

// writeIndex keeps index.html at the latest revision of each close on it, and adds the command's. It begins one only
// if no table lacks its close, since the page would say that everything matches.
func (a *app) writeIndex(ctx context.Context, dir, period string, histories []history, complete bool) error {
	index := filepath.Join(dir, folder.Index)
	page, err := folder.Read(index)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	shown := report.Read(page)
	if shown.Closes == nil && !complete {
		return nil
	}
	if shown.Closes != nil {
		if histories, err = a.withShown(ctx, period, histories, shown.Closes); err != nil {
			a.say("warning: " + index + " is left as it was: " + err.Error())
			return nil
		}
		if !allStored(shown, histories) {
			aside := folder.Aside(index, page)
			a.say("warning: " + index + " shows closes or sign-offs that this target or config no longer has, and is kept as " + aside)
			if err := os.Rename(index, aside); err != nil {
				return err
			}
		}
	}
	var latest []evidence.Sealed
	for _, h := range histories {
		if h.closed() {
			latest = append(latest, h.revisions[len(h.revisions)-1])
		}
	}
	if len(latest) < 2 {
		return nil
	}
	if shown.Closes == nil && len(page) > 0 {
		a.say("warning: " + index + " is not a page of closes, and is left as it was; to get one page for all tables, move it and run `tidemark close " + period + " --show`")
		return nil
	}
	for _, h := range histories {
		if _, err := a.writeHistory(dir, h, func(string) bool { return false }); err != nil {
			return err
		}
	}
	a.say("one page for all tables: " + index)
	return writeFile(index, func(w io.Writer) error { return report.Close(w, latest) })
}

// withShown adds the histories that have one of the hashes, and returns all in the config's order.
func (a *app) withShown(ctx context.Context, period string, histories []history, hashes []string) ([]history, error) {
	all, err := a.historiesOf(ctx, a.config.Tables, period)
	return slices.DeleteFunc(all, func(h history) bool {
		return !slices.ContainsFunc(hashes, func(hash string) bool { return h.find(hash) >= 0 }) &&
			!slices.ContainsFunc(histories, func(asked history) bool { return asked.table.ID() == h.table.ID() })
	}), err
}

// allStored reports whether the histories have every close and every sign-off that a page shows.
func allStored(shown report.Reading, histories []history) bool {
	stored := map[string]evidence.Sealed{}
	for _, h := range histories {
		for _, sealed := range h.revisions {
			stored[sealed.Hash] = sealed
		}
	}
	return !slices.ContainsFunc(shown.Closes, func(hash string) bool {
		sealed, ok := stored[hash]
		return !ok || !shown.SignoffsAreIn(sealed)
	})
}

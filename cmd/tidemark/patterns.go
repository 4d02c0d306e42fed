package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/worker"
)

// withoutSource are the commands that must work while the source is down.
var withoutSource = []string{"status", "runs", "report", "pause", "resume", "cancel", "signoff"}

// expandPatterns asks the source. If that is down, the commands that read no rows go by the groups' last cuts.
func (a *app) expandPatterns(ctx context.Context) error {
	err := worker.ExpandPatterns(ctx, a.config)
	if err == nil || ctx.Err() != nil || fault.ClassOf(err) == fault.Usage || !a.sourceOptional || len(a.config.UngroupedPatterns()) > 0 {
		return err
	}
	var members []string
	failed := a.withTemporal(ctx, func(link *cluster.Link) error {
		members = nil
		for _, unit := range slices.DeleteFunc(a.config.Units(), func(t config.Table) bool { return !t.IsGroup() }) {
			group, err := link.GroupStatus(ctx, unit.Group)
			if err != nil {
				return err
			}
			if group != nil {
				members = slices.AppendSeq(members, maps.Keys(group.Members))
			}
		}
		return nil
	})
	list := func(schema string) (names []string, _ error) {
		for _, id := range members {
			if name, ok := strings.CutPrefix(id, schema+"."); ok {
				names = append(names, name)
			}
		}
		return names, failed
	}
	if a.config.Expand(list) != nil {
		return err
	}
	cause, _, _ := strings.Cut(a.redactor.String(err.Error()), "\n")
	a.say("warning: the tables are those of the last cut, because the source could not list them: " + cause)
	return nil
}

// warnOfExclusions speaks before a table is copied that was probably meant to stay out. `check` lists the lesser doubts.
func (a *app) warnOfExclusions() {
	for _, unused := range a.config.UnusedExclusions() {
		if unused.Mistaken {
			a.say("warning: " + unused.Warning)
		}
	}
}

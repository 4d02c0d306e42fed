package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// OrphanWarning tells of a slot or publication that no receipt names.
func OrphanWarning(log *postgres.Log, slot postgres.Slot) string {
	what := "the publication " + log.Name
	if slot.Exists {
		what = fmt.Sprintf("the replication slot %s, which keeps %d MiB of WAL,", log.Name, slot.Retained>>20)
	}
	return what + " is not named by this config's receipts. If no other pipeline or target uses it, have the DBA run:  " + log.DropSQL()
}

// CheckLogs looks at the slots of a whole config. It warns of those that it does not use, and fails if the
// source has no room for those that the chosen tables still need.
func CheckLogs(ctx context.Context, p *load.Pipeline, all, chosen []job.Settings) (warnings []string, err error) {
	identity, err := p.Source.Identify(ctx)
	if err != nil {
		return nil, err
	}
	orphans, err := p.Source.Logs(ctx)
	if err != nil {
		return nil, err
	}
	var needed int
	for _, settings := range all {
		if !settings.Table.FromLog {
			continue
		}
		if settings.Table.IsMember() {
			// The group's own check covers its slot.
			orphans = slices.DeleteFunc(orphans, func(name string) bool { return name == load.NewLogName(settings, identity) })
		}
		survey, err := p.Store.Replica(settings.Table.As, schema.Layout{}).Survey(ctx)
		if err != nil {
			return nil, err
		}
		own := load.LogOf(survey.Ledger(), settings.Table, identity)
		log := p.Source.Log(cmp.Or(own, load.NewLogName(settings, identity)))
		slot, err := log.Slot(ctx)
		if err != nil {
			return nil, err
		}
		// A publication without a slot is one that the DBA has made for us.
		if own != "" || !slot.Exists {
			orphans = slices.DeleteFunc(orphans, func(name string) bool { return name == log.Name })
		}
		if !slot.Exists && !settings.Table.IsMember() && slices.ContainsFunc(chosen, func(c job.Settings) bool { return c.Table.ID() == settings.Table.ID() }) {
			needed++
		}
	}
	for _, name := range orphans {
		log := p.Source.Log(name)
		slot, err := log.Slot(ctx)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, OrphanWarning(log, slot))
	}
	if needed > 0 {
		err = p.Source.CheckRoom(ctx, needed)
	}
	return warnings, err
}

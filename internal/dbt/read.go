package dbt

import (
	"context"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Table is what the source's catalog and the config say about one replica.
type Table struct {
	Config config.Table
	Layout schema.Layout
	// Comments are by column number. The table's own is under 0.
	Comments map[int]string
}

// Read describes a table, and reads none of its rows.
func Read(ctx context.Context, p *load.Pipeline, settings job.Settings) (t Table, err error) {
	if t.Config, err = chosen(ctx, p, settings); err != nil {
		return t, err
	}
	err = p.Source.Read(ctx, t.Config, func(snapshot *postgres.Snapshot) (err error) {
		t.Layout = snapshot.Layout
		t.Comments, err = snapshot.Comments(ctx)
		return err
	})
	return t, err
}

// chosen resolves `cursor: auto`, which can choose the key too. The choice in the receipts stands, as for a sync.
func chosen(ctx context.Context, p *load.Pipeline, settings job.Settings) (config.Table, error) {
	table := settings.Table
	if !table.ChoosesCursor() {
		return table, nil
	}
	facts, err := load.TargetFacts(ctx, p.Store, job.Job{Settings: settings})
	if err != nil {
		return table, err
	}
	if stored := facts.Ledger.Facts; stored != nil && stored.Choice != nil {
		return stored.Choice.Apply(table), nil
	}
	proposal, err := p.Source.Propose(ctx, table)
	if err != nil {
		return table, err
	}
	return new(proposal.Choice()).Apply(table), nil
}

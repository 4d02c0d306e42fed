package load

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// Catalog is a job's tables as the source's catalog has them before the job reads. None of its methods uses the target.
type Catalog struct {
	pipeline *Pipeline
	job      job.Job
	source   postgres.Identity
	tables   []config.Table
	// log and published are set if the job has a slot.
	log         *postgres.GroupLog
	published   []postgres.Published
	fingerprint string
	// written is how many rows a scan for new xmins has found, if one has found any.
	written int64
}

// ReadCatalog looks up a job's table, or all members of its group, with a few statements.
func (p *Pipeline) ReadCatalog(ctx context.Context, j job.Job) (_ *Catalog, err error) {
	c := &Catalog{pipeline: p, job: j, tables: []config.Table{j.Settings.Table}}
	if c.source, err = p.Source.Identify(ctx); err != nil {
		return nil, err
	}
	var publication string
	if group := j.Settings.Group; group != nil {
		if c.tables, err = p.Members(ctx, *group); err != nil {
			return nil, err
		}
		publication = group.Publication
	}
	entries, err := p.Source.Catalog(ctx, c.tables)
	if err != nil {
		return nil, err
	}
	all, _ := json.Marshal(j.Members) // Plain structs always encode.
	bases := make([]uint32, len(entries))
	for i, entry := range entries {
		all, bases[i] = append(all, Fingerprint(c.tables[i], entry, c.source)...), entry.Base
	}
	if j.Position.Slot != "" {
		c.log = p.Source.GroupLog(j.Position.Slot, publication)
		c.published, err = c.log.Published(ctx, bases)
	}
	for _, published := range c.published {
		all = append(all, published.Version...)
	}
	c.fingerprint = shortHash(all)
	return c, err
}

// Members lists the tables that a group's entries match now.
func (p *Pipeline) Members(ctx context.Context, group config.Group) ([]config.Table, error) {
	return group.Expand(func(schema string) (names []string, err error) {
		found, err := p.Source.Tables(ctx, schema)
		for _, table := range found {
			names = append(names, table.Name)
		}
		return names, err
	})
}

// LastRead records that the job has read its tables, or is nil if they were others than the catalog had.
func (c *Catalog) LastRead(reads ...job.TableRead) *job.LastRead {
	if !slices.EqualFunc(c.tables, reads, func(t config.Table, read job.TableRead) bool { return t.ID() == read.Table }) {
		return nil
	}
	return &job.LastRead{At: c.job.AskedAt, Fingerprint: c.fingerprint, Tables: reads}
}

func (c *Catalog) isAsLastRead() bool {
	last := c.job.Position.LastRead
	return last != nil && last.Fingerprint == c.fingerprint
}

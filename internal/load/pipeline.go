// Package load reads rows from the source and commits them to the target. Every job that writes rows takes the
// same way, after its own first step:
//
//	find rows -> read (binary COPY) -> Parquet -> stage -> one transaction: bronze, replica, receipt
//
// Each step may be retried, or run twice at once, on any worker: it keeps no local state.
package load

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/scratch"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
)

// Pipeline joins one source to one target.
type Pipeline struct {
	Source *postgres.Source
	Store  *warehouse.Store
	// Signers is the config's, so that a worker checks a sign-off against its own file.
	Signers string
	// Version is Tidemark's, for evidence.
	Version string
	// DuckDBMemory is the limit that the user has set, or zero.
	DuckDBMemory int64

	maskKey   []byte
	heartbeat time.Duration
	scratch   *scratch.Space
}

// Access says whether a pipeline may write to its target.
type Access bool

// The kinds of access.
const (
	ReadOnly  Access = false
	ReadWrite Access = true
)

// Open returns a config's pipeline without connecting to either end.
func Open(c *config.Config, access Access) (*Pipeline, error) {
	p := &Pipeline{Signers: c.Signers, DuckDBMemory: c.Target.DuckDBMemory, heartbeat: c.Target.Heartbeat, scratch: &scratch.Space{}}
	// A table that masks without a key fails when it is planned, and says why.
	if key, err := c.MaskKey.Reveal(); err == nil {
		p.maskKey = []byte(key)
	}
	var err error
	if p.Store, err = OpenStore(c, access); err != nil {
		return nil, err
	}
	if p.Source, err = postgres.Open(c.Source, p.maskKey); err != nil {
		return nil, errors.Join(err, p.Store.Close())
	}
	return p, nil
}

// OpenStore returns a config's target without connecting to it.
func OpenStore(c *config.Config, access Access) (*warehouse.Store, error) {
	var target warehouse.Target
	if c.Target.Snowflake == nil {
		target = duckdb.Open(duckdb.Options{Path: c.Target.DuckDB, Memory: c.Target.DuckDBMemory, ReadOnly: access == ReadOnly})
	} else {
		var err error
		if target, err = snowflake.Open(c.Target, c.Name); err != nil {
			return nil, err
		}
	}
	store := warehouse.NewStore(target, c.Target.Schema, c.Target.BronzeSchema)
	store.ReceiptRetention = c.Target.ReceiptRetention
	return store, nil
}

// Within returns the pipeline with a source that reads in a cut's snapshot.
func (p *Pipeline) Within(cut *postgres.Cut) *Pipeline {
	within := *p
	within.Source = cut.Reader()
	return &within
}

// Close closes both ends, and removes temporary files.
func (p *Pipeline) Close() error {
	p.Source.Close()
	if err := errors.Join(p.Store.Close(), p.scratch.Close()); err != nil {
		return fmt.Errorf("close the target: %w", err)
	}
	return nil
}

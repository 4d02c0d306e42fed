package dbt

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

type freshness struct {
	ErrorAfter age `yaml:"error_after,flow"`
}

type age struct {
	Count  int64  `yaml:"count"`
	Period string `yaml:"period"`
}

// loadedAtQuery asks the status view, because the newest row of a table that has no changes is old though the table is
// fresh. It yields NULL, which dbt takes for stale, until the first backfill has finished.
func loadedAtQuery(replica *warehouse.Replica) template {
	id := strings.ReplaceAll(replica.ID(), "'", "''")
	if replica.Dialect().Traits().Name == "snowflake" {
		id = strings.ReplaceAll(id, `\`, `\\`)
	}
	return template(fmt.Sprintf("select max(loaded_through) from {{ this.replace_path(identifier='%s') }} where complete and replica = '%s'",
		replica.StatusView().Table, literal(id)))
}

// freshnessOf returns nil if the table has no max_staleness, or nothing bounds how far the view trails it.
func freshnessOf(maxStaleness, heartbeat time.Duration, target warehouse.Traits) *freshness {
	if maxStaleness == 0 || target.Remote && heartbeat == 0 {
		return nil
	}
	if target.Remote {
		// A sync that finds nothing seldom writes there, so the view trails an idle table by up to this much more.
		maxStaleness += heartbeat
	}
	minutes := int64((maxStaleness-1)/time.Minute) + 1 // dbt has no smaller unit.
	if minutes%60 == 0 {
		return &freshness{age{minutes / 60, "hour"}}
	}
	return &freshness{age{minutes, "minute"}}
}

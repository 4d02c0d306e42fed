package postgres

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// tolerableScans is how many times over key ranges may read a table's pages. Ranges of pages read them twice.
const tolerableScans = 3

// heapPages counts the pages of a plain table that does not fit in shared_buffers, and whose ctid the role may read.
const heapPages = `
	SELECT coalesce(max(pg_relation_size(c.oid) / current_setting('block_size')::int), 0)
	FROM pg_class c JOIN pg_am m ON m.oid = c.relam AND m.amname = 'heap'
	WHERE c.oid = $1 AND c.relkind = 'r' AND has_column_privilege(c.oid, 'ctid', 'SELECT')
	  AND pg_relation_size(c.oid) > pg_size_bytes(current_setting('shared_buffers'))`

// SplitByPages returns ranges of pages to take the place of a pass's key ranges, if the rows of each of those lie
// all over the table, as with random keys. Otherwise it returns none.
func (s *Snapshot) SplitByPages(ctx context.Context, f Filter, pass job.Pass) (job.PageChunks, error) {
	// Rows with the same key could be in different ranges of pages, and nothing would notice.
	if pass.Chunks <= tolerableScans || pass.Baseline.Xmin == 0 || !s.Unique || s.hasChildren {
		return job.PageChunks{}, nil
	}
	var pages float64
	if err := s.conn.QueryRow(ctx, heapPages, s.OID).Scan(&pages); err != nil || pages == 0 {
		return job.PageChunks{}, err
	}
	// With several pages for each key range, few of the ranges end within a page by chance.
	share := min(1, float64(400+4*pass.Chunks)/pages)
	var visits, occupied, rows float64
	err := s.conn.QueryRow(ctx, fmt.Sprintf(`SELECT count(DISTINCT (page, chunk)), count(DISTINCT page), count(*) FROM (
		SELECT (ctid::text::point)[0] AS page, ntile(%d) OVER (ORDER BY %s) AS chunk FROM %s TABLESAMPLE SYSTEM (%g) REPEATABLE (0)%s) AS sample`,
		pass.Chunks, names(s.Layout.KeyColumns()), s.name(), 100*share, s.where(f)), pgx.QueryExecModeExec).Scan(&visits, &occupied, &rows)
	if err != nil || visits <= tolerableScans*share*pages {
		return job.PageChunks{}, err
	}
	// Pages without a selected row do not count, so that a chunk of full pages is not too large.
	chunks := math.Round(float64(pass.Chunks) * max(1, pages*(rows/occupied)/float64(pass.Rows)))
	size := math.Ceil(pages / chunks)
	return job.PageChunks{Count: int(math.Ceil(pages / size)), Size: int64(size)}, nil
}

// UnmovedIn narrows a filter to the rows in one range of pages that were written before a baseline. Until the table
// is rewritten, such a row is in the page where the baseline's snapshot had it.
func (f Filter) UnmovedIn(pages job.PageChunks, chunk int, baseline job.Baseline) Filter {
	first := int64(chunk) * pages.Size
	f.Band = fmt.Sprintf("ctid >= '(%d,0)' AND ctid < '(%d,0)' AND NOT (%s)", first, min(first+pages.Size, math.MaxUint32), writtenSince(baseline))
	return f
}

// SplitWritten is Split for the rows that were written at or after a baseline. It samples a large table.
func (s *Snapshot) SplitWritten(ctx context.Context, f Filter, baseline job.Baseline, chunkRows int64) ([]schema.Key, error) {
	f.Band = writtenSince(baseline)
	bounds, _, err := s.Split(ctx, f, chunkRows)
	return bounds, err
}

// PagesGap says why a row's page and xmin may no longer tell whether it has moved since a baseline, or "" if they do.
func (s *Snapshot) PagesGap(ctx context.Context, from job.Baseline) (string, error) {
	now, err := s.Baseline(ctx)
	if err != nil {
		return "", err
	}
	return SweepGap(from, now, time.Time{}), nil
}

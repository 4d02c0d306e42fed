package duckdb

import (
	"context"
	"log/slog"
	"time"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// mayPutOffCheckpoint is false under a memory limit that the user has set, which may not hold so many rows.
func (s *session) mayPutOffCheckpoint(ctx context.Context) bool {
	return warehouse.IsFollowed(ctx) && s.target.options.Memory == 0
}

// commitToLog lets the write-ahead log grow instead of ending in a checkpoint, each of which compresses bronze and the
// replica's last rows again.
func (s *session) commitToLog(ctx context.Context) error {
	if _, err := s.exec(ctx, "SET GLOBAL checkpoint_threshold = '128MB'"); err != nil {
		return err
	}
	_, err := s.exec(ctx, "COMMIT")
	undo, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if _, err := s.exec(undo, "RESET GLOBAL checkpoint_threshold"); err != nil {
		slog.Debug("DuckDB's checkpoints are rarer until its file is closed", "error", err)
	}
	return err
}

package postgres

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

func TestACutDoesNotWaitForLongReads(t *testing.T) {
	source, err := Open(config.Source{URL: config.NewSecret(pgtest.New(t).ReaderURL), MaxConnections: 5}, nil)
	require.NoError(t, err)
	defer source.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var begun, ended sync.WaitGroup
	defer ended.Wait()
	defer cancel()
	for range 3 {
		begun.Add(1)
		ended.Go(func() {
			_ = source.use(Long(t.Context()), func(*pgx.Conn) error {
				begun.Done()
				<-ctx.Done()
				return nil
			})
		})
	}
	begun.Wait()
	assert.NoError(t, source.Cut(ctx, true, func(c *Cut) error { return c.awaitFlush(ctx) }))
}

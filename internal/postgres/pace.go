package postgres

import (
	"context"
	"io"
	"sync"

	"golang.org/x/time/rate"

	"github.com/tidemark-dev/tidemark/config"
)

// limiters holds the limiter that all of a table's reads in this process share.
type limiters struct {
	mu      sync.Mutex
	byTable map[string]*rate.Limiter
}

func (l *limiters) of(table config.Table) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byTable == nil {
		l.byTable = map[string]*rate.Limiter{}
	}
	limit := rate.Limit(table.MaxRowsPerSecond)
	if limiter, ok := l.byTable[table.ID()]; !ok || limiter.Limit() != limit {
		l.byTable[table.ID()] = rate.NewLimiter(limit, int(min(max(table.MaxRowsPerSecond/20, 1), 4096)))
	}
	return l.byTable[table.ID()]
}

// pacer slows a COPY, whose rows arrive one to a write, to `max_rows_per_second`. The source then waits
// for the socket, so it is spared as well.
type pacer struct {
	io.WriteCloser
	ctx context.Context
	// interrupted spares pacing the rows that are still buffered when the read has given way.
	interrupted context.Context
	limiter     *rate.Limiter
	rows        int
}

func (s *Snapshot) paced(ctx context.Context, stream io.WriteCloser) io.WriteCloser {
	if s.limiter == nil {
		return stream
	}
	return &pacer{WriteCloser: stream, ctx: ctx, interrupted: s.interrupted, limiter: s.limiter}
}

func (p *pacer) Write(row []byte) (int, error) {
	if err := p.count(); err != nil {
		return 0, err
	}
	return p.WriteCloser.Write(row)
}

func (p *pacer) count() error {
	if p.rows++; p.rows == p.limiter.Burst() {
		return p.wait()
	}
	return nil
}

func (p *pacer) wait() error {
	if err := p.interrupted.Err(); err != nil {
		return err
	}
	rows := p.rows
	p.rows = 0
	return p.limiter.WaitN(p.ctx, rows)
}

func (p *pacer) Close() error {
	if err := p.wait(); err != nil {
		return err
	}
	return p.WriteCloser.Close()
}

package load

import (
	"context"
	"io"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/observe"
)

// meter counts a COPY's rows, which arrive one to a write, towards the step's progress.
type meter struct {
	io.WriteCloser
	ctx context.Context
	// every is how many rows are accounted for at once.
	every, rows int64
}

// Meter wraps the stream that a COPY writes to.
func Meter(ctx context.Context, table config.Table, stream io.WriteCloser) io.WriteCloser {
	return newMeter(ctx, table, stream)
}

func newMeter(ctx context.Context, table config.Table, stream io.WriteCloser) *meter {
	m := &meter{WriteCloser: stream, ctx: ctx, every: 4096}
	if table.MaxRowsPerSecond > 0 {
		m.every = 1
	}
	return m
}

func (m *meter) Write(row []byte) (int, error) {
	m.count()
	return m.WriteCloser.Write(row)
}

func (m *meter) count() {
	if m.rows++; m.rows == m.every {
		m.account()
	}
}

func (m *meter) account() {
	observe.Progress(m.ctx, m.rows)
	m.rows = 0
}

func (m *meter) Close() error {
	m.account()
	return m.WriteCloser.Close()
}

package closing

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// earlyChecksum is the target's checksum, taken while the source is scanned. It holds only until the next repair.
// Its zero value has none.
type earlyChecksum struct {
	cancel func()
	done   chan struct{}
	sum    checksum
	err    error
}

// start does nothing for a remote target, which would bill the read that a repair makes useless.
func (e *earlyChecksum) start(ctx context.Context, replica *warehouse.Replica, selection warehouse.Selection) {
	if e.discard(); replica.Dialect().Traits().Remote {
		return
	}
	ctx, e.cancel = context.WithCancel(ctx)
	e.done = make(chan struct{})
	go func() {
		defer close(e.done)
		// One reader keeps ahead of the source, and leaves the other cores to the scan that holds the snapshot.
		e.sum, e.err = checksumOf(ctx, replica, selection, 1)
	}()
}

// take waits for the checksum, and reports whether there is one.
func (e *earlyChecksum) take() (checksum, bool) {
	if e.done == nil {
		return checksum{}, false
	}
	<-e.done
	return e.sum, e.err == nil
}

func (e *earlyChecksum) discard() {
	if e.done != nil {
		e.cancel()
		<-e.done
		e.done = nil
	}
}

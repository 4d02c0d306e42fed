//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"
)

// loads are some loads of one table: the rows that they changed, and when the last one did.
type loads struct {
	rows int64
	last time.Time
}

// webhook receives the hooks.
type webhook struct {
	server *httptest.Server

	mu sync.Mutex
	// told has the loads of each replica that it has heard of since an instant.
	told  map[string]loads
	since time.Time
}

func startWebhook() *webhook {
	h := &webhook{}
	h.forget()
	h.server = httptest.NewServer(h)
	return h
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var load struct {
		At     time.Time
		Tables []struct {
			Replica                    string
			Inserted, Updated, Deleted int64
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&load); err != nil {
		w.WriteHeader(http.StatusServiceUnavailable) // Its worker has died.
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range load.Tables {
		told := h.told[t.Replica]
		if told.rows += t.Inserted + t.Updated + t.Deleted; load.At.After(told.last) {
			told.last = load.At
		}
		h.told[t.Replica] = told
	}
}

func (h *webhook) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.told, h.since = map[string]loads{}, time.Now()
}

// check requires a hook after each replica's last load. Hooks are merged and repeated, so their rows may be more.
func (h *webhook) check(committed map[string]loads) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, want := range committed {
		if told := h.told[name]; told.rows < want.rows || told.last.Before(want.last) {
			return fmt.Errorf("lost hook: loads of %s changed %d rows until %s, and hooks told of %d until %s",
				name, want.rows, want.last.Format(time.StampMicro), told.rows, told.last.Format(time.StampMicro))
		}
	}
	return nil
}

// checkHooks waits for the hooks of the loads since the last check. The writers must have stopped.
func (l *lane) checkHooks() error {
	cells, err := l.query(fmt.Sprintf(`SELECT replica, sum(inserted + updated + deleted), max(epoch_us(committed_at)), count(*) FROM landing._tm_receipts
		WHERE inserted + updated + deleted > 0 AND epoch_us(committed_at) > %d GROUP BY replica`, l.hooks.since.UnixMicro()))
	if err != nil {
		return err
	}
	committed, receipts := map[string]loads{}, 0
	for _, c := range cells {
		if u := l.unitOf(c[0].String); u == nil || !u.hooked {
			continue
		}
		rows, rowsErr := strconv.ParseInt(c[1].String, 10, 64)
		last, lastErr := strconv.ParseInt(c[2].String, 10, 64)
		n, err := strconv.Atoi(c[3].String)
		if err := errors.Join(rowsErr, lastErr, err); err != nil {
			return err
		}
		committed[c[0].String], receipts = loads{rows, time.UnixMicro(last)}, receipts+n
	}
	l.within(patience, func() bool { return l.hooks.check(committed) == nil })
	if err := l.hooks.check(committed); err != nil {
		return err
	}
	l.hooks.forget()
	l.count(hooksRan, receipts)
	return nil
}

// Package localtemporal runs a Temporal server inside the process, on SQLite in a state folder.
// One process hosts a folder at a time, and the others join its server over loopback.
package localtemporal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// namespace is the one that Temporal's own tools assume.
	namespace = "default"

	retryInterval = 20 * time.Millisecond
	watchInterval = 100 * time.Millisecond
	// quietWait is how long a wait goes unmentioned: most last only while another command starts or stops.
	quietWait = 500 * time.Millisecond
)

// Options say which folder to use, and how to host it if nobody else does.
type Options struct {
	// Dir is the state folder. It is created if need be, and made private.
	Dir string
	// Fingerprint identifies the caller's config to the processes that join it.
	Fingerprint string
	// LookOnly hosts without the scheduler, and makes other processes wait rather than join.
	// Schedules can then be listed, but not described, created or changed.
	LookOnly bool
	// NoSchedules says that the caller expects none. The scheduler then starts only when a call needs it.
	NoSchedules bool
	// UI serves the Temporal UI while hosting.
	UI bool
	// UIPort is the UI's loopback port; 0 takes 8233, or else a free one.
	UIPort int
	// Waiting, if set, is told once of each reason for a noticeable wait.
	Waiting func(reason string)
}

// Instance is a running server: this process's own, or the one it joined.
type Instance struct {
	Address   string // host:port of the gRPC frontend
	Namespace string
	UIAddress string // host:port, or empty if the host serves no UI

	Hosting         bool
	HostFingerprint string
	HostPID         int

	gone  chan struct{}
	close func() error
}

// Acquire joins the process that hosts the folder, or else starts the server.
// While the folder's holder cannot be joined, it waits for as long as ctx allows.
func Acquire(ctx context.Context, options Options) (*Instance, error) {
	dir, err := openFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	owner := flock.New(dir.path(ownerLock))
	began, told := time.Now(), ""
	for ctx.Err() == nil {
		won, err := owner.TryLock()
		if err != nil {
			return nil, unusable(err)
		}
		if won {
			instance, err := host(ctx, dir, owner, options)
			if err != nil {
				return nil, errors.Join(err, owner.Unlock())
			}
			return instance, nil
		}
		reason := fmt.Sprintf("another tidemark process is starting or stopping Temporal in %s", dir)
		if card, live := dir.liveHost(); live {
			if !card.LookOnly {
				return join(dir, card), nil
			}
			reason = fmt.Sprintf("process %d is reading the state in %s", card.PID, dir)
		}
		if options.Waiting != nil && reason != told && time.Since(began) > quietWait {
			options.Waiting(reason)
			told = reason
		}
		time.Sleep(retryInterval)
	}
	return nil, fmt.Errorf("wait for Temporal in %s: %w", dir, context.Cause(ctx))
}

// HostGone is closed when the joined host has stopped or been killed: Acquire again to carry on.
// It is never closed for the host itself, nor after Close.
func (i *Instance) HostGone() <-chan struct{} {
	return i.gone
}

// Close stops the server if this process hosts it. Stop workers first. It is safe to repeat.
func (i *Instance) Close() error {
	return i.close()
}

func newInstance(card hostCard, closeInstance func() error) *Instance {
	return &Instance{
		Address:         card.Address,
		Namespace:       namespace,
		UIAddress:       card.UIAddress,
		HostFingerprint: card.Fingerprint,
		HostPID:         card.PID,
		gone:            make(chan struct{}),
		close:           sync.OnceValue(closeInstance),
	}
}

func join(dir folder, card hostCard) *Instance {
	left := make(chan struct{})
	instance := newInstance(card, func() error {
		close(left)
		return nil
	})
	go func() {
		for {
			select {
			case <-left:
				return
			case <-time.After(watchInterval):
			}
			if current, live := dir.liveHost(); !live || current != card {
				close(instance.gone)
				return
			}
		}
	}()
	return instance
}

func host(ctx context.Context, dir folder, owner *flock.Flock, options Options) (*Instance, error) {
	if err := dir.prepareDatabase(options.LookOnly); err != nil {
		return nil, err
	}
	// The server works without this, as on a disk that is nearly full, and says better if the file is damaged.
	if !options.LookOnly {
		if err := dir.compact(ctx); err != nil {
			(&errorLog{path: dir.path(logFile)}).Error("the database was not compacted: " + err.Error())
		}
	}
	server, err := startServer(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	card := hostCard{
		PID:         os.Getpid(),
		Address:     server.address,
		Fingerprint: options.Fingerprint,
		LookOnly:    options.LookOnly,
	}
	stopUI := func() {}
	if options.UI {
		if card.UIAddress, stopUI, err = startUI(ctx, server.address, options.UIPort); err != nil {
			return nil, errors.Join(err, server.stop())
		}
	}
	withdraw, err := dir.publish(card)
	if err != nil {
		stopUI()
		return nil, errors.Join(err, server.stop())
	}
	instance := newInstance(card, func() error {
		// Nobody may join a server that is stopping, nor start another before it has stopped.
		withdrawn := withdraw()
		stopUI()
		return errors.Join(withdrawn, server.stop(), owner.Unlock())
	})
	instance.Hosting = true
	// Were the caller to drop the instance, the garbage collector would release its locks under a running server.
	context.AfterFunc(server.running, func() { runtime.KeepAlive(instance) })
	return instance, nil
}

// Package cluster connects a command to Temporal: to the cluster that the settings name, or else to the
// embedded server, which the command joins or hosts.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/localtemporal"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/worker"
)

// Purpose says what a command needs of Temporal.
type Purpose int

// The purposes.
const (
	// Look reads state. It never resumes a load or fires a schedule.
	Look Purpose = iota
	// Work needs a worker, and runs one if it hosts the embedded server.
	Work
	// Serve runs a worker, and the embedded server with its UI.
	Serve
)

const (
	dialTimeout = 5 * time.Second
	// embeddedTaskTimeout is how long a command may wait after its predecessor was killed in a workflow task.
	embeddedTaskTimeout = 4 * time.Second
	settleTimeout       = time.Second
	// embeddedHeartbeat keeps progress and cancel quick where nobody bills a heartbeat.
	embeddedHeartbeat = 500 * time.Millisecond
)

// Options say how to connect.
type Options struct {
	Purpose Purpose
	Version string
	// Say tells the person at the terminal what is going on.
	Say func(string)
	// WorkerFailed, if set, is told when this process's worker has stopped polling for good.
	WorkerFailed func(error)
}

// Link is a connection to Temporal. Its Client is nil if there is no embedded state to look at.
type Link struct {
	*starter.Starter
	// Embedded is nil for a cluster.
	Embedded *localtemporal.Instance
	worker   *worker.Worker
	// stopRetention is set if this process deletes the embedded server's old runs.
	stopRetention func()
}

// Connect connects.
func Connect(ctx context.Context, c *config.Config, o Options) (*Link, error) {
	settings, err := clientOptions(c)
	if err != nil {
		return nil, err
	}
	link := &Link{Starter: &starter.Starter{Config: c}}
	if settings.HostPort == "" {
		err = link.embed(ctx, o)
	} else {
		link.Starter = starter.New(nil, settings, c)
		// Only a cluster needs this: a command joins an embedded server only if their fingerprints are equal.
		link.Ends = worker.Ends(ctx, c)
		err = link.dial(ctx, settings)
		if err == nil && o.Purpose != Look {
			link.FindAttributes(ctx, true)
		}
	}
	if err == nil && (o.Purpose == Serve || o.Purpose == Work && link.Hosting()) {
		options := worker.Options{Version: o.Version, Grace: grace(o.Purpose), Failed: o.WorkerFailed}
		if link.Embedded != nil {
			options.HeartbeatEvery = embeddedHeartbeat
		}
		link.worker, err = worker.Start(link.Client, c, options)
	}
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	return link, nil
}

// grace lets a service finish its batches. A command stops at once, for the person who pressed Ctrl-C.
func grace(purpose Purpose) time.Duration {
	if purpose == Serve {
		return 20 * time.Second
	}
	return 0
}

// clientOptions follows Temporal's own environment variables and profiles, under the config's settings.
func clientOptions(c *config.Config) (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, fault.Wrap(fault.Usage, fmt.Errorf("read Temporal's settings: %w", err), "correct the TEMPORAL_* variables or the profile that they name")
	}
	options.HostPort = cmp.Or(c.Temporal.Address, options.HostPort)
	options.Namespace = cmp.Or(c.Temporal.Namespace, options.Namespace, client.DefaultNamespace)
	return options, nil
}

func (l *Link) dial(ctx context.Context, options client.Options) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options.Logger = log.NewStructuredLogger(slog.New(sdkHandler{slog.Default().Handler()}))
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, worker.PatientHeartbeats(), worker.ASCIIHeaders())
	// The server's own warning is at 2 kB, which the members' statuses of any group pass. Its limit is 2 MB.
	options.PayloadLimits.MemoSizeWarning = 1 << 20
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return fault.Wrap(fault.Setup, fmt.Errorf("cannot reach Temporal at %s: %w", options.HostPort, err),
			"check temporal.address and TEMPORAL_ADDRESS; with neither, Tidemark runs its own")
	}
	l.Client, l.Namespace = c, options.Namespace
	return nil
}

func (l *Link) embed(ctx context.Context, o Options) error {
	c, dir := l.Config, l.Config.StateDir()
	host, _ := os.Hostname() // The folder alone still tells owners apart.
	l.Owner = fmt.Sprintf("the one embedded in %s:%s (pipeline %s)", host, dir, c.Name)
	if o.Purpose == Look && !localtemporal.Exists(dir) {
		return nil
	}
	options := localtemporal.Options{Dir: dir, LookOnly: o.Purpose == Look, Waiting: o.Say, UI: o.Purpose == Serve, UIPort: c.Worker.UIPort}
	options.NoSchedules = o.Purpose == Work && len(starter.ChangesFrom(c, nil)) == 0
	var err error
	if o.Purpose != Look {
		if options.Fingerprint, err = c.Fingerprint(); err != nil {
			return err
		}
	}
	if l.Embedded, err = acquire(ctx, options, o); err != nil {
		return err
	}
	loopback := client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}}
	if err := l.dial(ctx, client.Options{HostPort: l.Embedded.Address, Namespace: l.Embedded.Namespace, ConnectionOptions: loopback}); err != nil {
		return err
	}
	if o.Purpose != Look {
		l.FindAttributes(ctx, true) // A folder that the first release made lacks one.
	}
	l.Searchable, l.TaskTimeout = true, embeddedTaskTimeout
	if l.Hosting() && o.Purpose != Look {
		for _, table := range c.Units() {
			l.Reclaim(ctx, table)
		}
		l.stopRetention = l.keepRetention(ctx, cmp.Or(c.Temporal.Retention, config.DefaultTemporalRetention))
	}
	return nil
}

// CheckHost fails if a job would be refused, because the embedded server's host has another config.
func (l *Link) CheckHost() error {
	// A host that only looks has no fingerprint, and soon exits.
	if l.Embedded == nil || l.Hosting() || l.Embedded.HostFingerprint == "" {
		return nil
	}
	own, err := l.Config.Fingerprint()
	if err != nil || own == l.Embedded.HostFingerprint {
		return err
	}
	return otherHost(l.Embedded, l.Config.StateDir())
}

func otherHost(instance *localtemporal.Instance, dir string) error {
	return fault.New(fault.Usage,
		fmt.Sprintf("process %d is using %s with another name, task queue, source, target or time zone than this config has", instance.HostPID, dir),
		"stop it or wait for it, so that the job does not run under its settings")
}

// acquire joins or hosts. A worker must host, so it waits for a host that is there already.
func acquire(ctx context.Context, options localtemporal.Options, o Options) (*localtemporal.Instance, error) {
	for {
		instance, err := localtemporal.Acquire(ctx, options)
		switch {
		case err != nil || instance.Hosting || o.Purpose == Look:
			return instance, err
		case instance.HostFingerprint != options.Fingerprint:
			return nil, errors.Join(otherHost(instance, options.Dir), instance.Close())
		case o.Purpose == Work:
			return instance, nil
		}
		o.Say(fmt.Sprintf("process %d is using %s; this worker takes over when it exits", instance.HostPID, options.Dir))
		select {
		case <-instance.HostGone():
		case <-ctx.Done():
		}
		if err := errors.Join(instance.Close(), ctx.Err()); err != nil {
			return nil, err
		}
	}
}

// Hosting reports whether Temporal runs in this process, and so ends with it.
func (l *Link) Hosting() bool { return l.Embedded != nil && l.Embedded.Hosting }

// HostGone is closed when a host that was joined has exited.
func (l *Link) HostGone() <-chan struct{} {
	if l.Embedded == nil {
		return nil
	}
	return l.Embedded.HostGone()
}

// LostHost reports, after a call has failed, whether that is because the host that was joined has exited.
func (l *Link) LostHost(ctx context.Context) bool {
	if l.Embedded == nil || l.Hosting() {
		return false
	}
	// A host that is exiting refuses calls a moment before it is seen to be gone.
	select {
	case <-l.HostGone():
		return true
	case <-ctx.Done():
	case <-time.After(5 * time.Second):
	}
	return false
}

// Close stops whatever this process runs. Unfinished jobs carry on with the next worker.
func (l *Link) Close() (err error) {
	if l.stopRetention != nil {
		l.stopRetention()
	}
	if l.worker != nil && l.Hosting() {
		ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
		defer cancel()
		for _, table := range l.Config.Units() {
			l.Settle(ctx, table)
		}
	}
	if l.worker != nil {
		err = l.worker.Stop()
	}
	if l.Client != nil {
		l.Client.Close()
	}
	if l.Embedded != nil {
		err = errors.Join(err, l.Embedded.Close())
	}
	return err
}

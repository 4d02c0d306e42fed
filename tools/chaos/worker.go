//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/netfault"
	"github.com/tidemark-dev/tidemark/internal/testenv/s3test"
)

// worker is a place for a `tidemark worker`, with its own way to the source: proxy, tap, PostgreSQL.
// That tells which worker a read belongs to.
type worker struct {
	lane  *lane
	tap   *tap
	proxy *netfault.Proxy
	log   *logFile
	*process
}

// process is one life of a worker.
type process struct {
	*os.Process
	exited chan struct{}
	// doomed says that it is meant to end.
	doomed atomic.Bool

	mu      sync.Mutex
	freezes int
}

// logFile keeps output, and counts the lines that the run waits for. The worker itself writes to a
// pipe, which no size limit applies to.
type logFile struct {
	file              *os.File
	starts, diskFulls atomic.Int64
	// temporal is where the embedded server last listened.
	temporal atomic.Pointer[string]
}

var embeddedAt = regexp.MustCompile(`worker started.* temporal=(\S+)`)

func (f *logFile) Write(p []byte) (int, error) {
	if match := embeddedAt.FindSubmatch(p); match != nil {
		f.temporal.Store(new(string(match[1])))
	}
	f.starts.Add(int64(bytes.Count(p, []byte("worker started"))))
	f.diskFulls.Add(int64(bytes.Count(p, []byte(syscall.EFBIG.Error()))))
	return f.file.Write(p)
}

func (l *lane) addWorker() error {
	file, err := os.Create(l.path(fmt.Sprintf("worker%d.log", len(l.workers)+1)))
	if err != nil {
		return err
	}
	l.onClose(func() { _ = file.Close() })
	w := &worker{lane: l, log: &logFile{file: file}}
	w.tap = &tap{
		server: func() string { return freeport.Address(l.db.Load().Cluster.Port) },
		onCold: l.sawCold, onCopy: func(table string, ended <-chan struct{}) { l.sawCopy(w, table, ended) },
	}
	if err := w.tap.start(); err != nil {
		return err
	}
	l.onClose(func() { _ = w.tap.Close() })
	if w.proxy, err = netfault.Start(w.tap.Addr().String()); err != nil {
		return err
	}
	l.onClose(w.proxy.Close)
	l.onClose(func() { w.kill() })
	l.workers = append(l.workers, w)
	return nil
}

// command prepares a tidemark command that reaches the source this worker's way, and sees none of the
// user's settings.
func (w *worker) command(ctx context.Context, args ...string) *exec.Cmd {
	l := w.lane
	source, _ := url.Parse(l.db.Load().ReaderURL) // It was made from a URL.
	source.Host = w.proxy.Address
	cmd := exec.CommandContext(ctx, l.binary, args...)
	cmd.Dir, cmd.Env = l.dir, []string{"HOME=" + l.dir, "TMPDIR=" + l.path("tmp"), "SOURCE_URL=" + source.String()}
	if l.snow != nil {
		cmd.Env = append(append(cmd.Env, s3test.Isolation...), "SNOWFLAKE_DSN="+l.snow.DSN())
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start starts the worker. It waits only for one that embeds Temporal, since nothing runs without that.
func (w *worker) start() error {
	l, starts := w.lane, w.log.starts.Load()
	cmd := w.command(l.ctx, "worker")
	cmd.Stderr = w.log
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	w.process = p
	go func() {
		defer close(p.exited)
		if err := cmd.Wait(); !p.doomed.Load() {
			l.fail(errors.Join(fmt.Errorf("a worker ended by itself; see %s", w.log.file.Name()), err))
		}
	}()
	if l.temporal == nil {
		return w.awaitStart(starts)
	}
	return nil
}

func (w *worker) awaitStart(before int64) error {
	if !w.lane.within(patience, func() bool { return w.log.starts.Load() > before }) {
		return errors.New("a worker did not start")
	}
	return nil
}

// kill sends SIGKILL, and reports whether that ended it.
func (p *process) kill() bool {
	if p == nil {
		return true
	}
	p.doomed.Store(true)
	_ = p.Signal(syscall.SIGKILL)
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

// freeze returns once every thread has stopped. Freezes nest.
func (p *process) freeze() (thaw func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freezes++
	for p.Signal(syscall.SIGSTOP) == nil && p.running() {
		time.Sleep(time.Millisecond)
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.freezes--; p.freezes == 0 {
			_ = p.Signal(syscall.SIGCONT)
		}
	}
}

func (p *process) running() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.Pid))
	for _, path := range threads {
		if stat, err := os.ReadFile(path); err == nil && !bytes.Contains(stat, []byte(") T ")) {
			return true
		}
	}
	return false
}

// limitFiles bounds the size of the files that the process writes. Moving a soft limit needs no privilege.
func (p *process) limitFiles(size uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	limit.Cur = min(size, limit.Cur)
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(p.Pid), syscall.RLIMIT_FSIZE, uintptr(unsafe.Pointer(&limit)), 0, 0, 0); errno != 0 {
		return fmt.Errorf("limit a worker's files: %w", errno)
	}
	return nil
}

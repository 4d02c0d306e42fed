package rig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Output is both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Table is a table in a command's JSON. It is written out here, so that a renamed field fails a test.
type Table struct {
	Table         string     `json:"table"`
	State         string     `json:"state"`
	Watermark     *time.Time `json:"watermark"`
	LoadedThrough *time.Time `json:"loaded_through"`
	Outcome       string     `json:"outcome"`
	RowsRead      int64      `json:"rows_read"`
	Inserted      int64      `json:"inserted"`
	Updated       int64      `json:"updated"`
	Deleted       int64      `json:"deleted"`
	Drift         int64      `json:"drift"`
	BadValues     int64      `json:"bad_values"`
	NextRows      int64      `json:"next_sync_rows"`
	Error         string     `json:"error"`
	Warnings      []string   `json:"warnings"`
	Refused       string     `json:"refused"`
	PinnedBy      string     `json:"pinned_by"`
	Since         time.Time  `json:"since"`
	Files         []string   `json:"files"`
	Queued        int        `json:"queued"`
	Hold          struct {
		Reason, Cause string
	} `json:"hold"`
	Verified struct {
		Deletes, Writes, Values time.Time
		Level, Unverified       string
		Drift                   int64
	} `json:"verified"`
	Running struct {
		Name, Stage string
		Steps, Done int
	} `json:"running"`
	LastRun struct {
		Name, Outcome, Error string
	} `json:"last_run"`
	Samples []struct {
		Key, Difference string
		Columns         []string
	} `json:"samples"`
	Close struct {
		Period, Hash string
		Revision     int
		Matched      bool
	} `json:"close"`
}

// Wrote returns the inserted, updated and deleted rows.
func (t Table) Wrote() [3]int64 { return [3]int64{t.Inserted, t.Updated, t.Deleted} }

// Process is a running command. It is killed when the test ends.
type Process struct {
	rig            *Rig
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
	signalled      atomic.Bool
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// Start starts a command in the rig's folder. Nothing of the user's own settings reaches it.
func (r *Rig) Start(args ...string) *Process {
	r.T.Helper()
	return r.start(nil, args)
}

// start gives the command a terminal, if there is one, as its standard input and standard error.
func (r *Rig) start(terminal *os.File, args []string) *Process {
	r.T.Helper()
	binary, err := Binary()
	require.NoError(r.T, err)
	p := &Process{rig: r, cmd: exec.Command(cmp.Or(r.binary, binary), args...), done: make(chan struct{})}
	// A short command need not collect garbage, which saves a fifth of its time.
	env := []string{"GOGC=off", "GOMEMLIMIT=384MiB", "HOME=" + r.Dir, "TMPDIR=" + r.Path("tmp"), "SOURCE_URL=" + r.SourceURL}
	if r.binary == "" {
		// Other tests fill the other processors, so further threads would only spin and wake each other.
		env = append(env, "GOMAXPROCS=1")
	}
	if r.Snow != nil {
		env = append(env, "SNOWFLAKE_DSN="+r.Snow.DSN())
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = r.Dir, append(env, r.Env...), &p.stdout, &p.stderr
	if terminal != nil {
		p.cmd.Stdin, p.cmd.Stderr = terminal, terminal
	}
	require.NoError(r.T, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit code is in the Result.
		close(p.done)
	}()
	r.T.Cleanup(func() {
		p.Kill()
		assert.NotContains(r.T, p.Stderr(), "DATA RACE")
		if r.T.Failed() {
			r.T.Logf("tidemark %s\n%s", strings.Join(args, " "), p.Stderr())
		}
	})
	return p
}

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// AwaitStderr waits until the process has said something.
func (p *Process) AwaitStderr(text string) {
	p.rig.T.Helper()
	p.rig.Eventually("the command says "+text, func() bool {
		exited, said := p.Exited(), strings.Contains(p.Stderr(), text)
		require.True(p.rig.T, said || !exited, "the command ended without saying %q", text)
		return said
	})
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal, if the process still runs.
func (p *Process) Signal(signal os.Signal) {
	p.signalled.Store(true)
	_ = p.cmd.Process.Signal(signal)
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop asks the process to end, and waits for it.
func (p *Process) Stop() Result {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.rig.T.Helper()
	select {
	case <-p.done:
	case <-time.After(4 * patience):
		require.FailNow(p.rig.T, "the command did not end", "%v", p.cmd.Args)
	}
	result := Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Stderr()}
	require.NotContains(p.rig.T, result.Stderr, "goroutine ", "a stack trace reached the user")
	if !p.signalled.Load() && len(p.cmd.Args) > 1 {
		p.rig.requireCheckPredicted(p.cmd.Args[1:], result)
	}
	return result
}

// Tables waits for a command that was given --json, and requires its exit code.
func (p *Process) Tables(code int) []Table {
	p.rig.T.Helper()
	result := p.Wait()
	require.Equal(p.rig.T, code, result.Code, "%v\n%s", p.cmd.Args[1:], result.Output())
	var out struct{ Tables []Table }
	require.NoError(p.rig.T, json.Unmarshal([]byte(result.Stdout), &out), result.Output())
	return out.Tables
}

// Run runs a command, and requires its exit code.
func (r *Rig) Run(code int, args ...string) Result {
	r.T.Helper()
	result := r.Start(args...).Wait()
	require.Equal(r.T, code, result.Code, "%v\n%s", args, result.Output())
	return result
}

// Tables runs a command with --json, and requires its exit code.
func (r *Rig) Tables(code int, args ...string) []Table {
	r.T.Helper()
	return r.Start(slices.Concat(args, []string{"--json"})...).Tables(code)
}

// ByName is Tables, keyed by each table's name without "public.".
func (r *Rig) ByName(code int, args ...string) map[string]Table {
	r.T.Helper()
	return Named(r.Tables(code, args...))
}

// Named keys tables by their names without "public.".
func Named(list []Table) map[string]Table {
	tables := map[string]Table{}
	for _, table := range list {
		tables[strings.TrimPrefix(table.Table, "public.")] = table
	}
	return tables
}

// One is Tables, for a command on one table.
func (r *Rig) One(code int, args ...string) Table {
	r.T.Helper()
	tables := r.Tables(code, args...)
	require.Len(r.T, tables, 1)
	return tables[0]
}

// Sync is One, for a sync that succeeds.
func (r *Rig) Sync(args ...string) Table {
	r.T.Helper()
	return r.One(0, append([]string{"sync"}, args...)...)
}

// Reconcile is One, for a reconciliation that succeeds.
func (r *Rig) Reconcile(level string, args ...string) Table {
	r.T.Helper()
	return r.One(0, append([]string{"reconcile", "--level", level}, args...)...)
}

// Worker is a running `tidemark worker`.
type Worker struct {
	*Process
	// Temporal (host:port) and UI (a URL) are empty for a cluster's worker. Metrics is a URL.
	Temporal, UI, Metrics string
}

// Worker starts a worker, and waits until it is ready.
func (r *Rig) Worker() *Worker {
	r.T.Helper()
	p := r.Start("worker")
	p.AwaitStderr("worker started")
	field := func(name string) string {
		if m := regexp.MustCompile(`worker started.* ` + name + `=(\S+)`).FindStringSubmatch(p.Stderr()); m != nil {
			return m[1]
		}
		return ""
	}
	return &Worker{Process: p, Temporal: field("temporal"), UI: field("ui"), Metrics: field("metrics")}
}

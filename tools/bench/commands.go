package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// byCursor has no overlap, so that a sync reads one round of changes.
const byCursor = "cursor: last_modified_ts, overlap: 0s"

const intoDuckDB = "target: {duckdb: warehouse.duckdb}"

// project starts an empty folder with a config for the bookings.
func (b *bench) project(method, settings string) error {
	return b.projectOf("{name: bookings, "+method+"}", settings)
}

func (b *bench) projectOf(tables, settings string) error {
	dir := filepath.Join(b.dir, "project")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "tmp"), 0o700); err != nil {
		return err
	}
	return b.writeConfig(tables, settings)
}

func (b *bench) writeConfig(tables, settings string) error {
	text := "name: bench\nsource: {url: '${SOURCE_URL}'}\ntables: [" + tables + "]\n" + settings + "\n"
	return os.WriteFile(filepath.Join(b.dir, "project", "tidemark.yaml"), []byte(text), 0o600)
}

// trusted is the project's file of certificates, if it needs any.
const trusted = "trusted.pem"

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, b.binary, args...)
	cmd.Dir = filepath.Join(b.dir, "project")
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + filepath.Join(cmd.Dir, "tmp"), "SOURCE_URL=" + b.url, "SSL_CERT_FILE=" + trusted}
	return cmd
}

// written is what a command says that it did.
type written struct {
	Inserted, Updated, Deleted int64
}

// tidemark times a whole command, and fails unless it wrote exactly the rows that it should.
func (b *bench) tidemark(want written, args ...string) (time.Duration, error) {
	cmd := b.command(append(args, "--json")...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	stop, peak := b.watchDisk(), watchMemory(cmd)
	err := cmd.Wait()
	took := time.Since(started)
	left := stop()
	if err != nil {
		return 0, fmt.Errorf("tidemark %s: %w\n%s", args[0], err, &stderr)
	}
	b.memory = max(b.memory, peak())
	var result struct{ Tables []written }
	if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
		return 0, err
	}
	var got written
	for _, table := range result.Tables {
		got = written{got.Inserted + table.Inserted, got.Updated + table.Updated, got.Deleted + table.Deleted}
	}
	if got != want || left > 0 {
		return 0, fmt.Errorf("tidemark %s wrote %+v, not %+v, and left %d bytes of temporary files", args[0], got, want, left)
	}
	return took, nil
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakSoFar is a running command's greatest resident size, or zero once it has ended.
func peakSoFar(cmd *exec.Cmd) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	m := highWaterMark.FindSubmatch(status)
	if m == nil {
		return 0
	}
	kilobytes, _ := strconv.ParseInt(string(m[1]), 10, 64)
	return kilobytes << 10
}

// watchMemory follows a started command. Once it has ended, the result returns its peak resident size.
// Linux's own account at exit would include the size of this process, from which it was forked.
func watchMemory(cmd *exec.Cmd) (peak func() int64) {
	result := make(chan int64, 1)
	go func() {
		var last int64
		for now := peakSoFar(cmd); now > 0; now = peakSoFar(cmd) {
			last = now
			time.Sleep(50 * time.Millisecond)
		}
		result <- last
	}()
	return func() int64 {
		if runtime.GOOS == "darwin" {
			return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		}
		return <-result
	}
}

// watchDisk samples the size of the temporary files. Stopping it returns the size that is left.
func (b *bench) watchDisk() (stop func() int64) {
	size := func() (total int64) {
		for _, folder := range []string{"tmp", "warehouse.duckdb.tmp"} {
			_ = filepath.WalkDir(filepath.Join(b.dir, "project", folder), func(_ string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					if info, err := entry.Info(); err == nil {
						total += info.Size()
					}
				}
				return nil // Files come and go.
			})
		}
		return total
	}
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		var most int64
		for {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(100 * time.Millisecond):
				most = max(most, size())
			}
		}
	}()
	return func() int64 {
		close(done)
		b.disk = max(b.disk, <-peak)
		return size()
	}
}

var temporalField = regexp.MustCompile(`worker started.* temporal=(\S+)`)

// worker starts a worker. Stopping it returns its peak memory.
func (b *bench) worker() (cmd *exec.Cmd, stop func() int64, err error) {
	cmd = b.command("worker")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(log); !strings.Contains(said.String(), "worker started"); said.WriteString(lines.Text() + "\n") {
		if !lines.Scan() {
			return nil, nil, fmt.Errorf("the worker ended: %w\n%s", cmd.Wait(), said.String())
		}
	}
	if address := temporalField.FindStringSubmatch(said.String()); address != nil {
		b.temporal = address[1]
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	peak := watchMemory(cmd)
	return cmd, func() int64 {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		return peak()
	}, nil
}

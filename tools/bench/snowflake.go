package main

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/temporaltest"
)

// billed is a job whose use of Snowflake is counted. prepare changes the source, and says what the job must write.
type billed struct {
	name    string
	prepare func() (written, error)
	args    []string
}

func (b *bench) billedBackfill() billed {
	everything := func() (want written, err error) {
		want.Inserted, err = b.count()
		return want, err
	}
	return billed{"Backfill", everything, []string{"sync"}}
}

func (b *bench) billedJobs() []billed {
	nothing := func() (written, error) { return written{}, nil }
	return []billed{
		b.billedBackfill(),
		{"Sync of scattered changes", b.change, []string{"sync"}},
		{"Idle sync", nothing, []string{"sync"}},
		{"reconcile --level quick, no drift", nothing, []string{"reconcile", "--level", "quick"}},
		{quick, b.drift, []string{"reconcile", "--level", "quick"}},
		{hashes, b.drift, []string{"reconcile", "--level", "hashes"}},
		{"reconcile --level values", b.drift, []string{"reconcile", "--level", "values"}},
	}
}

// largeJobs update no row: the test server's MERGE copies 2,048 rows for each one that it changes, and
// in a large table does not finish.
func (b *bench) largeJobs() []billed {
	return []billed{
		b.billedBackfill(),
		{quick + ", deletes only", b.purge, []string{"reconcile", "--level", "quick"}},
		{hashes + ", deletes only", b.purge, []string{"reconcile", "--level", "hashes"}},
	}
}

// snowflake prints what each job asks of Snowflake, and the worker's peak memory.
func (b *bench) snowflake(jobs []billed) error {
	b.disk = 0
	peak, err := b.onSnowflake(
		func(settings string) error { return b.project(byCursor, settings) },
		func(server *snowtest.Server, worker *exec.Cmd) error { return b.bill(server, worker, jobs) })
	if err == nil {
		fmt.Printf("\nPeak memory of the Snowflake worker at %d rows: %d MB %s\nIts peak temporary disk: %d MB\n",
			b.rows, peak/megabyte, verdict(float64(peak/megabyte), 400, 200), b.disk/megabyte)
	}
	return err
}

// onSnowflake runs work with a worker of its own, against the test server and a separate Temporal. It returns the
// worker's peak memory. The test server's times say nothing of Snowflake's.
func (b *bench) onSnowflake(configure func(settings string) error, work func(*snowtest.Server, *exec.Cmd) error) (peak int64, _ error) {
	dir := filepath.Join(b.dir, "snowflake")
	defer os.RemoveAll(dir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return 0, err
	}
	server, err := snowtest.Start(dir)
	if err != nil {
		return 0, err
	}
	defer server.Close()
	temporal, err := temporaltest.Start(filepath.Join(dir, "temporal"))
	if err != nil {
		return 0, err
	}
	defer temporal.Stop()
	if err := configure(fmt.Sprintf("temporal: {address: %q}\ntarget: {snowflake: {dsn: %q}}", temporal.Address, server.DSN())); err != nil {
		return 0, err
	}
	// The driver copies to a local stage through one buffer of the file's size, which it never does in production.
	if runtime.GOOS == "linux" {
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.ServeBucket().Raw})
		if err := os.WriteFile(filepath.Join(b.dir, "project", trusted), certificate, 0o600); err != nil {
			return 0, err
		}
	}
	worker, stop, err := b.worker()
	if err != nil {
		return 0, err
	}
	err = work(server, worker)
	return stop(), err
}

func (b *bench) bill(server *snowtest.Server, worker *exec.Cmd, jobs []billed) error {
	fmt.Println("\n| Job on the Snowflake test server | Statements | That need a warehouse | Transactions | COPYs | Files staged | MB staged | Rows fetched | Peak MB so far |")
	fmt.Println("| --- | --: | --: | --: | --: | --: | --: | --: | --: |")
	for _, job := range jobs {
		want, err := job.prepare()
		if err != nil {
			return err
		}
		server.ResetUsage()
		if _, err := b.tidemark(want, job.args...); err != nil {
			return err
		}
		u := server.Usage()
		copies := slices.DeleteFunc(server.Statements(), func(statement string) bool { return !strings.HasPrefix(statement, "COPY") })
		fmt.Printf("| %s | %d | %d | %d | %d | %d | %.1f | %d | %d |\n",
			job.name, u.Statements, u.WarehouseStatements, u.Transactions, len(copies), u.StagedFiles, float64(u.StagedBytes)/megabyte, u.RowsFetched, peakSoFar(worker)/megabyte)
	}
	return b.verify(server.Query, "landing.bookings")
}

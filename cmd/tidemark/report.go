package main

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/verify"
)

const reportedRuns = 200

func reportCommand(a *app) *cobra.Command {
	var out string
	c := a.command(&cobra.Command{Use: "report [TABLE...]", Short: "Write one HTML page of status, runs and charts"},
		func(ctx context.Context, names []string) error {
			tables, err := a.tables(ctx, names)
			if err != nil {
				return err
			}
			if what := a.neededAs(out); what != "" {
				return usage(out+" is "+what+"; it is unchanged", "choose another file with --out")
			}
			statuses, err := a.statuses(ctx, tables)
			if err != nil {
				return err
			}
			runs, err := a.runs(ctx, tables, reportedRuns)
			if err != nil {
				return err
			}
			page := report.Page{Pipeline: a.config.Name, Timezone: a.config.Timezone, At: time.Now(), Brief: !a.all}
			assessed := make([]tableStatus, len(tables))
			for i, table := range tables {
				assessed[i] = assess(table, statuses[i])
				page.Tables = append(page.Tables, report.Table{Status: assessed[i].Status, Stale: assessed[i].Stale, Runs: runs[i]})
			}
			for _, l := range a.leftOut {
				page.Tables = append(page.Tables, report.Table{Status: leftOutStatus(l)})
			}
			if page.Problems, err = a.problems(ctx, tables, assessed); err != nil {
				return err
			}
			if err := writeFile(out, func(w io.Writer) error { return report.Runs(w, page) }); err != nil {
				return err
			}
			a.print("wrote " + out)
			return nil
		})
	c.Flags().StringVar(&out, "out", "report.html", "the `FILE` to write")
	return a.summarising(c)
}

// neededAs says what a file is, if a report must not replace it. The first release replaced any file, so scripts may
// rely on that for all others.
func (a *app) neededAs(path string) string {
	c := a.config
	needed := map[string]string{c.Path: "the config", c.Signers: "the list of signers"}
	if c.Target.DuckDB != "" {
		needed[c.Target.DuckDB], needed[c.Target.DuckDB+".wal"] = "the DuckDB file", "the DuckDB file's log"
	}
	if target := c.Target.Snowflake; target != nil {
		needed[target.PrivateKeyFile] = "the key for Snowflake"
	}
	if bastion := c.Source.SSH; bastion != nil {
		needed[bastion.KeyFile], needed[bastion.KnownHosts] = "the SSH key", "the list of known SSH hosts"
	}
	absolute, _ := filepath.Abs(path) // Writing reports a bad path.
	for other, what := range needed {
		if other != "" && (absolute == other || folder.Same(path, other)) {
			return what
		}
	}
	if verify.IsEvidence(path) {
		return "a file of a close"
	}
	return ""
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/dbt"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/textfile"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/starter"
)

func dbtSourcesCommand(a *app) *cobra.Command {
	var out, name string
	c := a.command(&cobra.Command{
		Use:   "dbt-sources [TABLE...]",
		Short: "Print a sources.yml for dbt, with columns, comments, keys and freshness",
	}, func(ctx context.Context, names []string) error {
		if name != "" && !dbt.IsPlain(name) {
			return usage(fmt.Sprintf("--name %q cannot name a source", name), "use only ASCII letters, digits and _")
		}
		file, err := a.dbtSources(ctx, name, names)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error {
			_, err := w.Write(file)
			return err
		}
		if out == "" {
			a.display.Clear()
			return write(os.Stdout)
		}
		if err := refuseOthersFile(out); err != nil {
			return err
		}
		if err := writeFile(out, write); err != nil {
			return err
		}
		a.say("wrote " + out)
		return nil
	})
	c.Flags().StringVar(&out, "out", "", "write this `FILE`, unless it holds what this command did not write")
	c.Flags().StringVar(&name, "name", "", "the source's `NAME` in dbt (default: target.schema)")
	return c
}

// dbtSources describes all the tables or fails, because a file that lacked one would break its models.
func (a *app) dbtSources(ctx context.Context, name string, names []string) (file []byte, err error) {
	tables, err := a.tables(ctx, names)
	if err != nil {
		return nil, err
	}
	if len(a.leftOut) > 0 {
		return nil, a.leftOut[0].Err
	}
	source := dbt.Source{Name: cmp.Or(name, dbt.PlainName(a.config.Target.Schema)), Heartbeat: a.config.Target.Heartbeat}
	if target := a.config.Target.Snowflake; target != nil {
		_, source.Database = snowflake.Locate(*target)
	}
	var unlimited int64
	err = a.withPipeline(ctx, load.ReadOnly, func(ctx context.Context, p *load.Pipeline) error {
		for _, table := range tables {
			described, err := dbt.Read(ctx, p, starter.SettingsOf(a.config, table))
			if err != nil {
				return err
			}
			source.Tables = append(source.Tables, described)
			if table.MaxStaleness == 0 {
				unlimited++
			}
		}
		file, err = dbt.Render(p.Store, source)
		return err
	})
	if err == nil && unlimited > 0 {
		a.say("the file has no freshness limit for " + words.Plural(unlimited, "table") + "; set max_staleness to get one")
	}
	return file, err
}

// refuseOthersFile keeps what a person wrote or edited from being replaced.
func refuseOthersFile(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // There is nothing to lose, and writing reports a bad path.
	}
	content, err := textfile.Read(path)
	if err != nil {
		return fault.Wrap(fault.Setup, err, "choose another place with --out")
	}
	if !dbt.IsUnedited(content) {
		return usage(path+" was not written by dbt-sources, or has been edited since; it is unchanged",
			"choose another file with --out, or delete this one")
	}
	return nil
}

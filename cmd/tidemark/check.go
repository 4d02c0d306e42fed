package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/bill"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/contract"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

// checklist is what check finds, printed as it goes.
type checklist struct {
	app  *app
	code exitCode
	// kept has the lines, if they must wait for a summary.
	kept []string
	many bool
	// members have been examined with their groups.
	members map[string]examined
	Checks  []checked      `json:"checks"`
	Tables  []checkedTable `json:"tables"`
	// Bill is set if the target is Snowflake, and something is scheduled.
	Bill *bill.Estimate `json:"bill,omitempty"`
	// Warnings are those that are about no one table.
	Warnings []string `json:"warnings,omitempty"`
}

type checked struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

type checkedTable struct {
	Table string `json:"table"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	inspect.Checkup
}

func checkCommand(a *app) *cobra.Command {
	var writeTest bool
	c := a.reporting(&cobra.Command{
		Use:   "check [TABLE...]",
		Short: "Test the config, connections, privileges, indexes and types; change nothing",
	}, func(ctx context.Context, names []string) error {
		tables, err := a.tables(ctx, names)
		if err != nil {
			return err
		}
		list := &checklist{app: a, Tables: []checkedTable{}, many: a.many(len(tables) + len(a.leftOut))}
		if list.many {
			a.say("checking " + words.Plural(int64(len(tables)+len(a.leftOut)), "table"))
		}
		list.add("config", a.config.Path, a.checkUnattended(ctx))
		for _, unused := range a.config.UnusedExclusions() {
			list.warn(unused.Warning)
		}
		list.estimateBill()
		positions := list.temporal(ctx, tables)
		err = a.withPipeline(ctx, load.Access(writeTest), func(ctx context.Context, p *load.Pipeline) error {
			sourceOK, targetOK := list.ends(ctx, p)
			stageOK := targetOK && list.stage(ctx, p.Store)
			if sourceOK && targetOK {
				list.groups(ctx, p, tables, positions)
				for _, table := range tables {
					list.table(ctx, p, table, positions[table.ID()])
				}
			}
			list.leftOut()
			if sourceOK && targetOK {
				list.wholeSource(ctx, p, tables)
			}
			if writeTest && stageOK {
				for _, proof := range contract.Proofs() {
					list.add("write test", proof.Name, proof.Run(ctx, p.Store))
				}
			}
			return ctx.Err()
		})
		if list.many {
			summary, trouble := list.summary(len(tables) + len(a.leftOut))
			a.printSummary(summary, trouble, list.kept)
		}
		if err == nil && a.json {
			err = printJSON(a, list)
		}
		return cmp.Or(err, list.code.orNil())
	})
	c.Flags().BoolVar(&writeTest, "write-test", false, "also prove loading, rollback, fencing and every type in scratch tables of the target")
	return a.summarising(c)
}

func (l *checklist) show(mark, text string) {
	if l.many {
		l.kept = append(l.kept, marked(mark, text))
	} else if !l.app.json {
		l.app.print(marked(mark, text))
	}
}

func marked(mark, text string) string {
	return fmt.Sprintf("%-5s %s", mark, strings.ReplaceAll(text, "\n", "\n      "))
}

func (l *checklist) leftOut() {
	for _, out := range l.app.leftOut {
		l.code = worse(l.code, codeOf(fault.ClassOf(out.Err)))
		l.Tables = append(l.Tables, checkedTable{Table: out.Table.ID(), Error: out.Err.Error()})
		l.show("FAIL", out.Err.Error())
	}
}

func (l *checklist) add(name, detail string, err error) bool {
	mark := "ok"
	if err != nil {
		mark, l.code = "FAIL", worse(l.code, codeOf(fault.ClassOf(err)))
		detail = l.app.redactor.String(strings.TrimPrefix(detail+": ", ": ") + err.Error())
	}
	l.Checks = append(l.Checks, checked{Name: name, OK: err == nil, Detail: detail})
	l.show(mark, name+": "+detail)
	return err == nil
}

// temporal returns the position of each table and group by its id, or none if Temporal cannot be reached.
func (l *checklist) temporal(ctx context.Context, tables []config.Table) map[string]*job.Position {
	positions := map[string]*job.Position{}
	var detail string
	err := l.app.withTemporal(ctx, func(link *cluster.Link) error {
		for _, table := range append(slices.DeleteFunc(l.app.config.Units(), func(t config.Table) bool { return !t.IsGroup() }), tables...) {
			position := job.Position{Owner: link.Owner}
			if link.Client != nil {
				var err error
				if position, err = link.Position(ctx, table); err != nil {
					return err
				}
			}
			positions[table.ID()] = &position
		}
		if link.Client == nil || link.Embedded != nil {
			detail = "embedded, in " + l.app.config.StateDir()
			return link.CheckHost()
		}
		present, err := link.HasWorker(ctx)
		if detail = link.Owner; !present {
			detail += "; no worker is polling, so nothing runs until `tidemark worker` does"
		}
		return err
	})
	l.add("Temporal", detail, err)
	return positions
}

func (l *checklist) ends(ctx context.Context, p *load.Pipeline) (sourceOK, targetOK bool) {
	var detail string
	identity, err := p.Source.Identify(ctx)
	if err == nil {
		detail = fmt.Sprintf("PostgreSQL %s, database %s, as %s", strings.Fields(identity.Version)[0], identity.Database, identity.Role)
	}
	sourceOK = l.add("source", detail, err)
	l.warn(load.Undetectable(identity)...)
	user, err := p.Store.User(ctx)
	if err == nil && user != "" {
		err = p.Store.CheckSchemas(ctx)
	}
	detail = strings.TrimSuffix("Snowflake, as "+user, ", as ")
	if path := l.app.config.Target.DuckDB; path != "" {
		detail, err = "DuckDB, "+path, p.Store.Use(ctx, func(warehouse.Session) error { return nil })
	}
	return sourceOK, l.add("target", detail, err)
}

// stage checks an external stage. An internal one is Tidemark's own, and may not exist yet.
func (l *checklist) stage(ctx context.Context, store *warehouse.Store) bool {
	if !store.Dialect().Traits().ExternalStage {
		return true
	}
	place, err := store.CheckStage(ctx)
	return l.add("stage", place, err)
}

func (l *checklist) table(ctx context.Context, p *load.Pipeline, table config.Table, position *job.Position) {
	checkup, err := l.members[table.ID()].Checkup, l.members[table.ID()].err
	if !table.IsMember() {
		checkup, err = inspect.Check(ctx, p, starter.SettingsOf(l.app.config, table), position)
	}
	entry := checkedTable{Table: table.ID(), OK: err == nil && checkup.Hold == nil, Checkup: checkup}
	switch {
	case err != nil:
		entry.Error, l.code = l.app.redactor.String(err.Error()), worse(l.code, codeOf(fault.ClassOf(err)))
		l.show("FAIL", table.ID()+": "+entry.Error)
	case checkup.Hold != nil:
		l.code = worse(l.code, exitHeld)
		l.show("HELD", checkup.Hold.Describe(table.ID()))
	default:
		l.show("ok", fmt.Sprintf("%s: the next sync reads %s (about %s)", table.ID(), checkup.Next, words.Rows(checkup.NextRows)))
	}
	if checkup.Chosen != "" {
		l.show("", "cursor: auto stands for "+checkup.Chosen)
	}
	if scan := checkup.Scan; scan != nil {
		l.show("", fmt.Sprintf("each sync scans the table (%.1f MiB), which took %s just now; with changes it takes three scans, and with deletes it also reads every key",
			float64(scan.Bytes)/(1<<20), words.Duration(time.Duration(scan.Seconds*float64(time.Second)))))
	}
	if checkup.Reload != nil {
		l.show("", describeReload(checkup))
	}
	for _, warning := range checkup.Warnings {
		l.show("warn", table.ID()+": "+warning)
	}
	if checkup.SQL != "" {
		l.show("", "deletes.log needs this in the source; Tidemark never runs it:\n"+checkup.SQL)
	}
	l.Tables = append(l.Tables, entry)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/scaffold"
)

func initCommand(a *app) *cobra.Command {
	var url string
	var force bool
	var bastion sshFlags
	c := a.command(&cobra.Command{
		Use:     "init --source URL [TABLE...]",
		Short:   "Inspect a database, and write a config that runs as it is",
		Example: "  tidemark init --source postgres://reader@localhost/airline",
	}, func(ctx context.Context, names []string) error {
		if url == "" {
			return usage("init needs the database to inspect", "give it as --source postgres://user@host:5432/database")
		}
		if _, err := os.Stat(a.configPath); !errors.Is(err, fs.ErrNotExist) && !force {
			return usage(a.configPath+" exists already, and was left as it is", "choose another file with --config, or replace it with --force")
		}
		settings := config.Source{URL: config.NewSecret(url), MaxConnections: 1, LockTimeout: time.Minute}
		var err error
		if settings.SSH, err = bastion.settings(); err != nil {
			return err
		}
		found, err := propose(ctx, settings, names)
		if err != nil {
			return err
		}
		proposals, notes := scaffold.Nameable(found.Tables)
		written, hint, err := urlToWrite(settings, url)
		if err != nil {
			return err
		}
		if err := os.WriteFile(a.configPath, []byte(scaffold.Config(written, settings.SSH, found)), 0o666); err != nil {
			return fault.Wrap(fault.Setup, err, "choose another file with --config")
		}
		noun := "tables"
		if len(proposals) == 1 {
			noun = "table"
		}
		for _, note := range slices.Concat(scaffold.LeftOut(found.Omitted), notes, scaffold.Warnings(proposals), scaffold.Secrets(proposals)) {
			a.print(note)
		}
		a.print(fmt.Sprintf("wrote %s, with %d %s%s\nnext: tidemark check, then tidemark sync", a.configPath, len(proposals), noun, hint))
		return nil
	})
	c.Flags().StringVar(&url, "source", "", "the PostgreSQL `URL`; its password is not written to the config")
	c.Flags().BoolVar(&force, "force", false, "replace an existing config")
	bastion.register(c)
	return c
}

func propose(ctx context.Context, settings config.Source, names []string) (found scaffold.Found, _ error) {
	source, err := postgres.Open(settings, nil)
	if err != nil {
		return found, err
	}
	defer source.Close()
	identity, err := source.Identify(ctx)
	if err != nil {
		return found, err
	}
	found.Database = identity.Database
	tables, err := tablesNamed(ctx, source, names, &found)
	if err != nil {
		return found, err
	}
	if len(tables) == 0 {
		return found, usage(fmt.Sprintf("the role %s can read no such table in the database %s", identity.Role, identity.Database),
			"check the database in --source, and grant the role SELECT on its tables")
	}
	for _, table := range tables {
		if slices.ContainsFunc(found.Tables, func(p postgres.Proposal) bool { return p.TableName == table }) {
			continue
		}
		proposal, err := source.Propose(ctx, config.Table{Schema: table.Schema, Name: table.Name})
		if err != nil {
			return found, err
		}
		found.Tables = append(found.Tables, proposal)
	}
	return found, nil
}

// tablesNamed returns the tables to propose. It notes in found what the patterns match besides, and the schemas that they match whole.
func tablesNamed(ctx context.Context, source *postgres.Source, names []string, found *scaffold.Found) (tables []postgres.TableName, _ error) {
	found.Whole = map[string]bool{}
	if len(names) == 0 {
		names = []string{"*.*"}
	}
	for _, name := range names {
		glob, err := config.ParseGlob(name)
		if err != nil {
			return nil, err
		}
		matched, others := make([]postgres.TableName, 1), []postgres.Omitted{}
		if glob.IsPattern() {
			matched, others, err = source.Matching(ctx, glob)
		} else {
			matched[0].Schema, matched[0].Name, err = config.SplitName(name)
		}
		if err != nil {
			return nil, err
		}
		tables, found.Omitted = append(tables, matched...), append(found.Omitted, others...)
		for _, table := range matched {
			// Only * matches the empty name.
			found.Whole[table.Schema] = found.Whole[table.Schema] || glob.Matches(table.Schema, "")
		}
	}
	found.Omitted = slices.DeleteFunc(found.Omitted, func(o postgres.Omitted) bool { return slices.Contains(tables, o.TableName) })
	return tables, nil
}

// urlToWrite keeps a password out of the config: by naming the variable that holds the URL, or by
// leaving the password out.
func urlToWrite(settings config.Source, given string) (url, hint string, err error) {
	normal, err := settings.ConnString()
	if err != nil {
		return "", "", err
	}
	stripped, hadPassword := scaffold.WithoutPassword(normal)
	if !hadPassword {
		return stripped, "", nil
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == given && name != "_" {
			return "${" + name + "}", "; it takes the URL from $" + name, nil
		}
	}
	return stripped, "; the password was left out, so put it in PGPASSWORD or ~/.pgpass", nil
}

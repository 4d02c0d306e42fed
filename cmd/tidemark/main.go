// Command tidemark keeps PostgreSQL tables replicated in Snowflake or DuckDB, and proves that the copy matches.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// exitCode is an error that has been reported already.
type exitCode int

const (
	exitDone exitCode = iota
	exitFailed
	exitUsage
	exitHeld
	exitDifferent
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// worse picks the code that needs attention first.
func worse(a, b exitCode) exitCode {
	if a == exitDone || b != exitDone && b < a {
		return b
	}
	return a
}

func (c exitCode) orNil() error {
	if c == exitDone {
		return nil
	}
	return c
}

func codeOf(class fault.Class) exitCode {
	if class == fault.Usage {
		return exitUsage
	}
	return exitFailed
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the process at once, which is just as safe.
	context.AfterFunc(ctx, stop)
	os.Exit(int(run(ctx, newApp())))
}

func run(ctx context.Context, a *app) exitCode {
	root := rootCommand(a)
	command, err := root.ExecuteContextC(ctx)
	a.display.Clear()
	if code, reported := errors.AsType[exitCode](err); reported || err == nil {
		return code
	}
	if !a.started {
		a.say(fmt.Sprintf("tidemark: %v\n  see `%s --help`", err, command.CommandPath()))
		return exitUsage
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	a.say("tidemark: " + err.Error())
	return codeOf(fault.ClassOf(err))
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "tidemark",
		Short: "Keep PostgreSQL tables replicated in Snowflake or DuckDB, and prove that the copy matches",
		Long: `Tidemark keeps PostgreSQL tables replicated in Snowflake or DuckDB, and proves that the copy matches.

To begin:  tidemark init --source postgres://user@host/database && tidemark sync

Exit codes: 0 done; 1 failed; 2 bad usage or config; 3 a table is held; 4 differences remain.`,
		Version: versionName(), SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", "tidemark.yaml", "the config `FILE`")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "log each job and each retried step")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Replicate:", []*cobra.Command{initCommand(a), checkCommand(a), syncCommand(a), reconcileCommand(a), adoptCommand(a)}},
		{"Prove:", []*cobra.Command{closeCommand(a), signoffCommand(a), verifyCommand(a)}},
		{"Run unattended:", []*cobra.Command{applyCommand(a), workerCommand(a), statusCommand(a), runsCommand(a), reportCommand(a), dbtSourcesCommand(a)}},
		{"Step in:", append(orderCommands(a), reseedCommand(a), reloadCommand(a), renameCommand(a), removeCommand(a))},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
			if words := strings.Fields(command.Use); strings.Contains(command.Use, "TABLE") && command.Name() != "init" {
				a.grouped(command, strings.Count(words[1], "PERIOD"))
			}
		}
	}
	root.AddCommand(versionCommand(a))
	cobra.EnableCommandSorting = false
	return root
}

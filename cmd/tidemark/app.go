package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/progress"
	"github.com/tidemark-dev/tidemark/internal/redact"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// app is what every command shares. Results go to standard output, and all else to standard error.
type app struct {
	configPath    string
	json, verbose bool
	// started is false while an error can only be a mistake in the command line.
	started bool
	// sourceOptional says that the command reads nothing from the source.
	sourceOptional bool
	// summarises says that the command takes --all.
	summarises, all bool
	// group is --group.
	group string
	// unlisted and unlistedStatuses are of the members that a group has and the config does not list.
	mu               sync.Mutex
	unlisted         []result
	unlistedStatuses []job.Status
	// leftOut are the tables that the command names, and whose names in the target are taken.
	leftOut []config.LeftOut

	config   *config.Config
	redactor *redact.Redactor
	display  *progress.Display
}

func newApp() *app {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		width = 0
	}
	return &app{display: progress.New(os.Stderr, width)}
}

// command sets what a command does.
func (a *app) command(c *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	c.RunE = func(c *cobra.Command, args []string) error {
		a.started, a.sourceOptional = true, slices.Contains(withoutSource, c.Name())
		if err := a.checkEmptyFlags(c); err != nil {
			return err
		}
		return run(c.Context(), args)
	}
	c.ValidArgsFunction = a.completeTables
	return c
}

// reporting is command, for one that takes --json.
func (a *app) reporting(c *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	c.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
	return a.command(c, run)
}

func (a *app) completeTables(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if c, err := config.Load(a.configPath); err == nil {
		for _, table := range c.Tables {
			names = append(names, table.ID())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// tables loads the config, and returns the named tables, or all of them.
func (a *app) tables(ctx context.Context, names []string) (_ []config.Table, err error) {
	if a.config, err = config.Load(a.configPath); err != nil {
		return nil, err
	}
	a.redactor = redact.New(a.config.SecretValues())
	level := slog.LevelError
	if a.verbose {
		level = slog.LevelInfo
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, a.logOptions(level))))
	ctx, stop := a.tellWaits(ctx)
	defer stop()
	if err := a.expandPatterns(ctx); err != nil {
		return nil, err
	}
	if a.leftOut = a.config.LeftOutOf(names); a.group != "" {
		a.leftOut = slices.DeleteFunc(a.leftOut, func(l config.LeftOut) bool { return l.Table.Group != a.group })
		return a.config.SelectGroup(a.group)
	}
	return a.config.Select(names)
}

func (a *app) logOptions(level slog.Level) *slog.HandlerOptions {
	return &slog.HandlerOptions{Level: level, ReplaceAttr: a.redactor.Attr}
}

func (a *app) connect(ctx context.Context, purpose cluster.Purpose) (*cluster.Link, error) {
	return cluster.Connect(ctx, a.config, cluster.Options{Purpose: purpose, Version: versionName(), Say: a.say})
}

// withTemporal runs work with a link that resumes nothing, and again if the host that it joined exits meanwhile.
func (a *app) withTemporal(ctx context.Context, work func(*cluster.Link) error) error {
	for {
		link, err := a.connect(ctx, cluster.Look)
		if err != nil {
			return err
		}
		err = work(link)
		if err == nil || !link.LostHost(ctx) {
			return errors.Join(err, link.Close())
		}
		if err := link.Close(); err != nil {
			return err
		}
	}
}

// withPipeline runs work on the source and the target, in this process.
func (a *app) withPipeline(ctx context.Context, access load.Access, work func(context.Context, *load.Pipeline) error) error {
	p, err := load.Open(a.config, access)
	if err != nil {
		return err
	}
	ctx, stop := a.tellWaits(ctx)
	defer stop()
	return errors.Join(work(ctx, p), p.Close())
}

// withStore runs work that only reads the target.
func (a *app) withStore(ctx context.Context, work func(context.Context, *warehouse.Store) error) error {
	store, err := load.OpenStore(a.config, load.ReadOnly)
	if err != nil {
		return err
	}
	ctx, stop := a.tellWaits(ctx)
	defer stop()
	return errors.Join(work(ctx, store), store.Close())
}

// tellWaits says what the work in this process is waiting for, such as a DuckDB file that is open elsewhere.
func (a *app) tellWaits(ctx context.Context) (_ context.Context, stop func()) {
	ctx, pulse := observe.WithPulse(ctx)
	ctx, stop = context.WithCancel(ctx)
	go func() {
		var told string
		for ticks := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if _, waiting := pulse.Read(); waiting != "" && waiting != told {
				told = waiting
				a.say("waiting: " + waiting)
			}
		}
	}()
	return ctx, stop
}

func (a *app) say(text string) { a.display.Say(a.redactor.String(text)) }

func (a *app) print(text string) {
	a.display.Clear()
	fmt.Println(a.redactor.String(text))
}

func printJSON[T any](a *app, value T) error {
	a.display.Clear()
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// tablesJSON is the one object that a command prints.
type tablesJSON[T any] struct {
	Tables []T `json:"tables"`
}

func usage(cause, remedy string) error { return fault.New(fault.Usage, cause, remedy) }

// actor is who is running the command, as this machine has it.
func actor(reason string) job.Actor {
	name := fmt.Sprintf("uid %d", os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // The account alone still says something.
	return job.Actor{Client: name + "@" + host, Reason: reason}
}

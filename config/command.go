package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/program"
)

const (
	commandKey            = "source.password_command"
	defaultCommandTimeout = 30 * time.Second
)

// Command is a program that prints a secret, or a hook's. It runs without a shell.
type Command struct {
	// Args are the program and its arguments. They are secrets, so that they are neither shown nor stored.
	Args []Secret
	// Dir is the folder in which it runs.
	Dir string
	// Timeout is how long it may run. Zero is 30 seconds.
	Timeout time.Duration
}

// command binds a list of arguments.
func command(into *Command, example string) setting {
	return setting{form: argumentsForm, secret: true, read: func(d *decoder, path string, n *node) {
		if n.kind == mapNode || n.kind == scalarNode && strings.ContainsAny(n.text, " \t\n") || len(n.asList()) == 0 {
			d.add(n.at, path+" must list a program and its arguments, because no shell splits it",
				"write it like "+example+", or [sh, -c, 'COMMAND'] to use a shell")
			return
		}
		into.Dir, into.Args = d.dir, make([]Secret, len(n.asList()))
		for i, item := range n.asList() {
			if emptyArgument := i > 0 && item.kind == scalarNode && item.text == ""; !emptyArgument {
				secret(&into.Args[i], nil).read(d, path, item)
			}
		}
	}}
}

// IsSet reports whether the config gives a command.
func (c Command) IsSet() bool { return len(c.Args) > 0 }

// Reveal returns the program and its arguments.
func (c Command) Reveal() (args []string, err error) {
	args = make([]string, len(c.Args))
	for i, arg := range c.Args {
		if args[i], err = arg.Reveal(); err != nil {
			return nil, err
		}
	}
	if c.IsSet() && strings.HasPrefix(args[0], "~/") {
		if args[0], err = absolutePath(c.Dir, args[0]); err != nil {
			return nil, c.Args[0].explain(err)
		}
	}
	return args, nil
}

// Output runs the command, and returns the line that it printed. No error quotes what it printed.
func (c Command) Output(ctx context.Context) (string, error) {
	args, err := c.Reveal()
	if err != nil || !c.IsSet() {
		return "", err
	}
	printed, err := c.run(ctx, args)
	if err != nil {
		return "", err
	}
	text, err := secretText("the output of "+commandKey, printed)
	if err != nil {
		return "", fault.Wrap(fault.Transient, err, "")
	}
	return text, nil
}

func (c Command) run(ctx context.Context, args []string) ([]byte, error) {
	timeout := cmp.Or(c.Timeout, defaultCommandTimeout)
	limited, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	output := &boundedOutput{full: stop}
	cmd := exec.CommandContext(limited, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout = c.Dir, output
	// In a session of its own it cannot prompt on our terminal, and one signal reaches its children too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// It may have started an agent that keeps the output open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay), len(output.data) > maxSecretBytes:
		return output.data, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fault.New(fault.Transient, fmt.Sprintf("%s did not finish within %s, and was killed", commandKey, timeout),
			"check that it asks for no input, or raise source.password_timeout")
	case cmd.Process == nil:
		return nil, fault.New(fault.Setup, commandKey+" cannot start: "+program.WhyNotStarted(err),
			"its first item must be a program on the worker's PATH, or a path that starts at the config's folder, such as ./password.sh")
	default:
		return nil, fault.New(fault.Transient, fmt.Sprintf("%s failed: %v", commandKey, err),
			"run it yourself, as the worker's user and in the config's folder; its messages are not shown, because they may hold a secret")
	}
}

// boundedOutput stops a command that prints more than a secret can be.
type boundedOutput struct {
	data []byte
	full func()
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	if len(b.data) <= maxSecretBytes {
		b.data = append(b.data, p...)
	}
	if len(b.data) > maxSecretBytes {
		b.full()
	}
	return len(p), nil
}

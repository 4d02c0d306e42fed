package hook

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/program"
	"github.com/tidemark-dev/tidemark/job"
)

// stopGrace is how long a command has between SIGTERM and SIGKILL. It also bounds the wait for output from
// processes that the command has left behind.
const stopGrace = 3 * time.Second

func (r *Runner) runCommand(ctx context.Context, h config.Hook, call job.HookCall) error {
	args, err := h.Command.Reveal()
	if err != nil {
		return err
	}
	release, err := r.takeTurn(ctx, args...)
	if err != nil {
		return err
	}
	defer release()
	if h.OpensTarget {
		takeBack, err := r.store.Lend(ctx)
		if err != nil {
			return err
		}
		defer takeBack()
	}
	group, err := newProcessGroup()
	if err != nil {
		return fault.Wrap(fault.Transient, fmt.Errorf("start the process that ends a command with its worker: %w", err), "the worker needs /bin/sh")
	}
	defer group.kill()

	limited, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	cmd, output, load := exec.CommandContext(limited, args[0], args[1:]...), &tail{}, call.Load
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = h.Command.Dir, strings.NewReader(messageOf(load).encode()+"\n"), output, output
	cmd.Env = append(cmd.Environ(), "TIDEMARK_LOAD_ID="+load.ID, "TIDEMARK_PIPELINE="+load.Pipeline, "TIDEMARK_TABLE="+load.Table)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	cmd.Cancel, cmd.WaitDelay = func() error { return group.signal(syscall.SIGTERM) }, stopGrace
	if err := cmd.Start(); err != nil {
		return fault.New(fault.Setup, program.WhyNotStarted(err),
			"its first item must be a program on the worker's PATH, or a path that starts at the config's folder, such as ./after.sh")
	}
	err = cmd.Wait()
	seeOutput := r.keep(call, "its output", output.bytes())
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fault.New(fault.Transient, fmt.Sprintf("it did not finish within %s, and was killed", h.Timeout), "raise its timeout; "+seeOutput)
	default:
		return fault.New(fault.Transient, "it ended with "+cmd.ProcessState.String(), seeOutput)
	}
}

//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// tidemark runs a command. One that was killed counts as failed.
func (l *lane) tidemark(ctx context.Context, args ...string) (code int, _ []outcome) {
	var stdout, stderr bytes.Buffer
	cmd := l.workers[0].command(ctx, append(args, "--json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	started, err := time.Now(), cmd.Run()
	var compact bytes.Buffer
	_ = json.Compact(&compact, stdout.Bytes()) // A command that fails early prints none.
	l.logJob(started, fmt.Sprintf("%s: %v\n%s%s", strings.Join(args, " "), cmd.ProcessState, &stderr, &compact))
	if ctx.Err() != nil {
		return exitFailed, nil
	}
	if cmd.ProcessState == nil {
		l.fail(err)
		return exitFailed, nil
	}
	var report struct{ Tables []outcome }
	_ = json.Unmarshal(stdout.Bytes(), &report)
	return cmd.ProcessState.ExitCode(), report.Tables
}

func (l *lane) logJob(started time.Time, text string) {
	fmt.Fprintf(l.commands, "%s to %s  %s\n", started.Format(time.StampMilli), time.Now().Format(time.StampMilli), text)
}

// noWorkflow stands in for the exit code of a tick that found none.
const noWorkflow = -2

// tick starts the workflow that a schedule would, and answers as a command does.
func (l *lane) tick(ctx context.Context, u *unit) (code int, outcomes []outcome) {
	started := time.Now()
	ask := workflows.Ask{Pipeline: pipeline, Table: u.id(), Request: job.Request{Kind: job.Sync}, Scheduled: true}
	var answer workflows.Outcome
	run, err := l.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "tick-" + rand.Text(), TaskQueue: "tidemark-" + pipeline}, workflows.RequestWorkflow, ask)
	if err == nil {
		err = run.Get(ctx, &answer)
	}
	if err != nil {
		answer, _ = workflows.OutcomeOf(err)
	}
	if ctx.Err() != nil {
		return exitFailed, nil
	}
	if answer.NoWorkflow {
		return noWorkflow, nil
	}
	statuses := []job.Status{answer.Status}
	if u.group != "" {
		members := l.members(ctx, u)
		// A tick does not wait for a member that has a job of its own.
		if answer.Ending == job.Succeeded && !inOneCut(members, len(u.tables)) {
			answer.Ending = job.Unfinished
		}
		statuses = append(statuses, members...)
	}
	for _, s := range statuses {
		o := outcome{Table: s.Table, LoadedThrough: s.LoadedThrough}
		if s.Hold != nil {
			o.Hold.Reason, o.Hold.Cause = string(s.Hold.Reason), s.Hold.Cause
		}
		outcomes = append(outcomes, o)
	}
	outcomes[0].RowsRead, outcomes[0].Warnings = answer.Counts.RowsRead, answer.Warnings
	if code = exitFailed; answer.Ending == job.Succeeded {
		code = 0
	} else if answer.Ending == job.Held && merge(outcomes).Hold.Reason != "" {
		code = exitHeld
	}
	text, _ := json.Marshal(outcomes) // Plain structs always encode.
	l.logJob(started, fmt.Sprintf("tick %s: %s %s\n%s", u.id(), answer.Ending, answer.Error, text))
	return code, outcomes
}

// members returns what `status` would show of a group's, since a tick's answer leaves them out. It is nil after an error.
func (l *lane) members(ctx context.Context, u *unit) []job.Status {
	var members packed.List[job.Status]
	described, err := l.client.DescribeWorkflowExecution(ctx, u.workflowID(), "")
	if err != nil || json.Unmarshal(described.GetWorkflowExecutionInfo().GetMemo().GetFields()[workflows.MembersMemo].GetData(), &members) != nil {
		return nil
	}
	return members
}

func inOneCut(members []job.Status, n int) bool {
	return len(members) == n && !slices.ContainsFunc(members, func(m job.Status) bool {
		return m.State != job.Live || m.CutAt == nil || !m.CutAt.Equal(*members[0].CutAt)
	})
}

// connect replaces the client after Temporal has started: an embedded one has a new port, and an old client backs off.
func (l *lane) connect() (err error) {
	address := l.workers[0].log.temporal.Load()
	if l.temporal != nil {
		address = &l.temporal.Address
	}
	if address == nil {
		return fmt.Errorf("%s does not say where Temporal listens", l.workers[0].log.file.Name())
	}
	l.disconnect()
	l.client, err = client.NewLazyClient(client.Options{HostPort: *address, Logger: slog.New(slog.DiscardHandler)})
	return err
}

func (l *lane) disconnect() {
	if l.client != nil {
		l.client.Close()
	}
}

package config

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

func (f folder) command(keys string) Command {
	f.t.Helper()
	return f.parse("url: 'host=db', password_command: " + keys).Source.PasswordCommand
}

func TestACommandRunsInTheConfigsFolderWithoutAShell(t *testing.T) {
	f := newFolder(t)
	f.write("print", "#!/bin/sh\nprintf '<%s>' \"$@\" \"$(cat beside)\"; printf '\\r\\n'; echo a warning >&2")
	f.write("beside", "here")
	command := f.command(`[./print, 'a b; $(c) *', 5432, '', '${TM_LATE}', '${file:beside}']`)
	_, err := command.Output(t.Context())
	requireUsage(t, err, "source.password_command", "TM_LATE is not set")
	t.Setenv("TM_LATE", "set")
	output, err := command.Output(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "<a b; $(c) *><5432><><set><here><here>", output)

	for _, written := range []string{"vault read hunter2", "[]", "{a: hunter2}"} {
		said := refused(t, "name: a\nsource: {url: 'host=db', password_command: "+written+"}", "must list a program and its arguments")
		assert.NotContains(t, said, "hunter2")
	}
}

func TestAFailedCommandShowsNothingThatItPrinted(t *testing.T) {
	f := newFolder(t)
	t.Setenv("TM_PASSWORD", "hunter2")
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "hunter2.txt"), nil, 0o600))
	for keys, want := range map[string]struct {
		class fault.Class
		says  string
	}{
		"[sh, -c, 'echo hunter2; echo hunter2 >&2; exit 3']": {fault.Transient, "exit status 3"},
		"[sh, -c, 'echo hunter2; echo more']":                {fault.Transient, "not one line"},
		"[sh, -c, 'echo hunter2 >&2']":                       {fault.Transient, "is empty"},
		"[yes, hunter2]":                                     {fault.Transient, "larger than 64 KiB"},
		`["get-pw --key hunter2"]`:                           {fault.Setup, "its program was not found"},
		"['./${TM_PASSWORD}']":                               {fault.Setup, "its program was not found"},
		"[./hunter2.txt]":                                    {fault.Setup, "permission denied"},
		"[./missing, hunter2]":                               {fault.Setup, "cannot start"},
	} {
		_, err := f.command(keys).Output(t.Context())
		require.ErrorContains(t, err, want.says)
		assert.Equal(t, want.class, fault.ClassOf(err), keys)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestACommandIsKilledWithItsChildren(t *testing.T) {
	f := newFolder(t)
	_, err := f.command("[sleep, 3600], password_timeout: 50ms").Output(t.Context())
	require.ErrorContains(t, err, "did not finish within 50ms")

	// The pipe ends when the child, which alone holds it open, has died.
	require.NoError(t, syscall.Mkfifo(filepath.Join(f.dir, "pipe"), 0o600))
	command := f.command("[sh, -c, '(sleep 20; echo survived) >pipe & wait']")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := command.Output(ctx)
		ended <- err
	}()
	pipe, err := os.Open(filepath.Join(f.dir, "pipe"))
	require.NoError(t, err)
	defer pipe.Close()
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	said, err := io.ReadAll(pipe)
	require.NoError(t, err)
	assert.Empty(t, string(said))
}

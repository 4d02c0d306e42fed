package rig

import (
	"io"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// StartOnTerminal is Start for a person at a terminal, whose typing goes to keyboard. Stderr is what the screen shows.
func (r *Rig) StartOnTerminal(args ...string) (_ *Process, keyboard io.Writer) {
	r.T.Helper()
	person, terminal, err := pty.Open()
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = person.Close() })
	p := r.start(terminal, args)
	require.NoError(r.T, terminal.Close())
	go func() { _, _ = io.Copy(&p.stderr, person) }() // It ends with an error once the command has.
	return p, person
}

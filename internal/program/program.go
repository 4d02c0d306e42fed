// Package program describes the failures of programs that the config names.
package program

import (
	"errors"
	"io/fs"
	"os/exec"
	"syscall"
)

// WhyNotStarted leaves out the program's name, which the error quotes and which may hold a secret.
func WhyNotStarted(err error) string {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "its program was not found"
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return "its program cannot be started: " + number.Error()
	}
	return "its program cannot be started"
}

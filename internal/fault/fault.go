// Package fault gives errors a class, which decides whether to retry, and a remedy for the operator.
package fault

import "errors"

// Class says who or what can cure an error. The names are stored in workflow histories.
type Class string

// The classes. An error that has none counts as Transient.
const (
	// Transient errors may pass on their own, so they are retried a bounded number of times.
	Transient Class = "transient"
	// Usage errors are mistakes in the command line or the config, such as a column that does not exist.
	Usage Class = "usage"
	// Setup errors need a change in the surroundings: an address, a password, a grant.
	Setup Class = "setup"
	// Data errors come from the rows themselves, so a retry would meet them again.
	Data Class = "data"
	// Fenced means that a newer job has claimed the table.
	Fenced Class = "fenced"
	// Reshaped means that the source's columns changed under a running job, which must plan again.
	Reshaped Class = "reshaped"
	// Crowded means that a wide range has too many differences, so the job must compare narrow ones.
	Crowded Class = "crowded"
)

// Error is a cause with its class and remedy.
type Error struct {
	Class  Class
	Cause  error
	Remedy string
}

// New returns an error that states its cause and, on a second line, its remedy.
func New(class Class, cause, remedy string) error {
	return Wrap(class, errors.New(cause), remedy)
}

// Wrap gives an existing error a class and a remedy.
func Wrap(class Class, cause error, remedy string) error {
	return &Error{Class: class, Cause: cause, Remedy: remedy}
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Cause.Error()
	}
	return e.Cause.Error() + "\n  " + e.Remedy
}

func (e *Error) Unwrap() error { return e.Cause }

// ClassOf returns the outermost class in err's chain.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Transient
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// A flag with an empty value counts as not given, and a shell's unset variable makes one. These are the flags, by
// command, without which the command does more or checks less.
var (
	refusedIfEmpty = map[string][]string{
		"verify": {"signers"}, "signoff": {"key"}, "init": {"ssh", "ssh-key-file", "ssh-known-hosts"}, "dbt-sources": {"out", "name"},
	}
	// The first release took these empty, so scripts may rely on that.
	warnedIfEmpty = map[string][]string{
		"signoff": {"evidence"}, "pause": {"for"}, "reconcile": {"where"}, "sync": {"from", "to"},
	}
)

func (a *app) checkEmptyFlags(c *cobra.Command) error {
	isEmpty := func(name string) bool { return c.Flags().Changed(name) && c.Flag(name).Value.String() == "" }
	for _, name := range refusedIfEmpty[c.Name()] {
		if isEmpty(name) {
			return usage(fmt.Sprintf("--%s is empty, so nothing was done", name), "give it a value, or leave it out")
		}
	}
	for _, name := range warnedIfEmpty[c.Name()] {
		if isEmpty(name) {
			a.say(fmt.Sprintf("warning: --%s is empty, so the command runs as it does without that flag", name))
		}
	}
	return nil
}

package job

import (
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
)

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

// Command writes a command line that can be pasted into a shell.
func Command(verb, table string, flags ...string) string {
	if group, ok := config.GroupOfID(table); ok {
		table = "--group " + group
	} else {
		table = Word(table)
	}
	return strings.Join(append([]string{"tidemark", verb, table}, flags...), " ")
}

// Word quotes a name for a shell, if it needs that.
func Word(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

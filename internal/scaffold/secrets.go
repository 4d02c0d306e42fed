package scaffold

import (
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/postgres"
)

var (
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	secretName = regexp.MustCompile(`(?i)(^|_)(password|passwd|pwd|passphrase|secret|token|credential|(api|access|private|secret|signing|encryption)_?key)s?(_(hash|digest|salt|encrypted))?$`)
)

func soundsSecret(name string) bool {
	return secretName.MatchString(wordStart.ReplaceAllString(name, "${1}_$2"))
}

// secretHint is the config's comment for a table whose name, or a column's, suggests secrets. matched says that
// a pattern has the table too.
func secretHint(t postgres.Proposal, matched bool) string {
	if soundsSecret(t.Name) && matched {
		return "# Its name suggests secrets. To keep them out of the target, remove this entry and list the table in exclude_tables."
	}
	if soundsSecret(t.Name) {
		return "# Its name suggests secrets. To keep them out of the target, remove this table."
	}
	var columns []string
	for _, a := range t.Attributes {
		if soundsSecret(a.Name) {
			columns = append(columns, a.Name)
		}
	}
	if columns == nil {
		return ""
	}
	return "# exclude: " + list(columns) + "   # likely secrets; uncomment to keep them out of the target"
}

// Secrets has a line that names the tables that are likely to hold secrets, if any are.
func Secrets(tables []postgres.Proposal) []string {
	var names []string
	for _, t := range tables {
		if secretHint(t, false) != "" {
			names = append(names, t.Schema+"."+t.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []string{"likely secrets, judging by names, in " + strings.Join(names, ", ") + "; they will be copied unless you follow the comments in the config"}
}

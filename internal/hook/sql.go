package hook

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const sharedTokens = `"[^"]*"|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$|\{\w+\}`

// tokens match each {name}, and the quotes and comments in which it is only text. They are keyed by Traits.Name.
var tokens = map[string]*regexp.Regexp{
	"duckdb":    regexp.MustCompile(`(?s)\b[Ee]'(?:\\.|''|[^\\'])*'|'[^']*'|` + sharedTokens),
	"snowflake": regexp.MustCompile(`(?s)'(?:\\.|[^\\'])*'|//[^\n]*|` + sharedTokens),
}

// bind turns each {name} of a fact into a parameter, so that no fact becomes part of the statement.
func bind(target, statement string, load job.Load) (_ string, args []string) {
	facts := map[string]string{"{load_id}": load.ID, "{pipeline}": load.Pipeline, "{table}": load.Table, "{load}": messageOf(load).encode()}
	statement = tokens[target].ReplaceAllStringFunc(statement, func(token string) string {
		value, isFact := facts[token]
		if !isFact {
			return token
		}
		args = append(args, value)
		return "?"
	})
	return statement, args
}

func (r *Runner) runSQL(ctx context.Context, h config.Hook, call job.HookCall) error {
	text, err := h.SQL.Reveal()
	if err != nil {
		return err
	}
	release, err := r.takeTurn(ctx, text)
	if err != nil {
		return err
	}
	defer release()
	statement, args := bind(r.store.Dialect().Traits().Name, text, call.Load)
	return r.store.UseOnce(ctx, func(session warehouse.Session) error {
		limited, cancel := context.WithTimeout(ctx, h.Timeout)
		defer cancel()
		switch _, err := session.Exec(limited, statement, args...); {
		case err == nil || ctx.Err() != nil:
			return err
		case limited.Err() != nil:
			return fault.New(fault.Transient, fmt.Sprintf("it did not finish within %s, and was cancelled", h.Timeout), "raise its timeout")
		default:
			// The error may quote the statement or a row. Its remedy is for Tidemark's own SQL.
			return fault.New(fault.Transient, "the target did not carry it out", r.keep(call, "the error", []byte(causeOf(err).Error()+"\n")))
		}
	})
}

func causeOf(err error) error {
	if classified, ok := errors.AsType[*fault.Error](err); ok {
		return classified.Cause
	}
	return err
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

func (s *Source) connectError(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	c := s.pool.Config().ConnConfig
	address := net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port)))
	e, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case refused && strings.HasPrefix(e.Code, "28"):
		return fault.New(fault.Setup, fmt.Sprintf("the source at %s refused the sign-in: %s", address, e.Message),
			"check the user in source.url, the password (there, in PGPASSWORD or in ~/.pgpass) and pg_hba.conf; if a worker is running, its environment counts")
	case refused && (e.Code == "3D000" || e.Code == "42501"):
		return fault.New(fault.Setup, fmt.Sprintf("the source at %s says: %s", address, e.Message),
			"check the database in source.url, and that the user may connect to it")
	}
	// The driver reports each address and TLS mode that it tried; the last is the telling one.
	lines := strings.Split(err.Error(), "\n")
	return fault.New(fault.Transient, fmt.Sprintf("cannot reach the source at %s: %s", address, strings.TrimSpace(lines[len(lines)-1])),
		"check that PostgreSQL is running, and the host, port and sslmode in source.url")
}

var quotedValue = regexp.MustCompile(`(?s)".*"`)

// classify gives PostgreSQL's own errors a class and a remedy, and leaves all others alone.
func classify(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if _, classified := errors.AsType[*fault.Error](err); !ok || classified {
		return err
	}
	err = fmt.Errorf("the source says: %w", err)
	switch {
	case e.Code == "42501" && strings.Contains(e.Message, "row-level security"):
		return fault.Wrap(fault.Setup, err,
			"give the role BYPASSRLS; or set `row_security: accept` to replicate only what it sees, and never delete")
	case e.Code == "42501":
		return fault.Wrap(fault.Setup, err, "grant the role in source.url USAGE on the schema and SELECT on the whole table")
	case e.Code == "55P03":
		return fault.Wrap(fault.Transient, err, "another session has locked the table; let it finish, or raise source.lock_timeout")
	case e.Code == "55000":
		return fault.Wrap(fault.Setup, err, strings.TrimSpace(e.Hint+" Then run the command again."))
	case strings.HasPrefix(e.Code, "42"), e.Code == "25006", e.Code == "0A000":
		return fault.Wrap(fault.Usage, err, "check the SQL in `where`, `deletes.when`, `wait_for` or --where; it may only read")
	case strings.HasPrefix(e.Code, "22"), strings.HasPrefix(e.Code, "P0"), strings.HasPrefix(e.Code, "21"):
		// These quote the row's value, and errors are stored in Temporal.
		return fault.New(fault.Data, quotedValue.ReplaceAllString(err.Error(), `"..."`),
			"fix the value, the view or the filter in the source, whose log has the whole message; the watermark has not moved")
	default:
		return err
	}
}

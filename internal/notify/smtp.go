package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// client has not connected yet. Its connection ends with ctx, which the library itself heeds only while it dials.
func (e email) client(ctx context.Context) (*mail.Client, error) {
	password, err := e.Password.Reveal()
	if err != nil {
		return nil, fault.Wrap(fault.Setup, err, "")
	}
	security, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	dial, policy := new(net.Dialer).DialContext, mail.TLSMandatory
	if e.ImplicitTLS {
		// The policy is only about STARTTLS.
		dial, policy = (&tls.Dialer{Config: security}).DialContext, mail.NoTLS
	}
	options := []mail.Option{
		mail.WithPort(e.Port), mail.WithTLSPolicy(policy), mail.WithTLSConfig(security), mail.WithTimeout(attemptTimeout),
		mail.WithDialContextFunc(func(dialing context.Context, network, _ string) (net.Conn, error) {
			conn, err := dial(dialing, network, net.JoinHostPort(e.Host, fmt.Sprint(e.Port)))
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}),
	}
	if e.User != "" {
		options = append(options, mail.WithSMTPAuthCustom(&passwordAuth{
			Auth: smtp.PlainAuth("", e.User, password, e.Host, false), login: smtp.LoginAuth(e.User, password, e.Host, false),
		}))
	}
	client, err := mail.NewClient(e.Host, options...)
	if err != nil {
		return nil, fault.Wrap(fault.Setup, fmt.Errorf("notify.email: %w", err), "write host like smtp.example.com:587")
	}
	return client, nil
}

func (e email) tlsConfig() (*tls.Config, error) {
	security := &tls.Config{ServerName: e.Host, MinVersion: tls.VersionTLS12}
	if e.CAFile == "" {
		return security, nil
	}
	authorities, err := textfile.Read(e.CAFile)
	if err != nil {
		return nil, fault.Wrap(fault.Setup, fmt.Errorf("notify.email.ca_file cannot be read: %w", err), "check the path, which starts at the config's folder")
	}
	security.RootCAs = x509.NewCertPool()
	if !security.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fault.New(fault.Setup, "notify.email.ca_file holds no certificate", "give a file in PEM format")
	}
	return security, nil
}

// passwordAuth is PLAIN, or LOGIN where only that is offered. The library's own choice leaves both out after our dialer's TLS.
type passwordAuth struct {
	smtp.Auth
	login smtp.Auth
}

func (p *passwordAuth) Start(server *smtp.ServerInfo) (string, []byte, error) {
	if !slices.Contains(server.Auth, "PLAIN") && slices.Contains(server.Auth, "LOGIN") {
		p.Auth = p.login
	}
	return p.Auth.Start(server)
}

// smtpFailure gives a reply's code but not its text, which might echo the password. remedy is for a refusal that will last.
func smtpFailure(ctx context.Context, err error, remedy string) error {
	const prefix = "send an alert to notify.email: "
	code := 0
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		code = reply.Code
	} else if refused, ok := errors.AsType[*mail.SendError](err); ok {
		code = refused.ErrorCode()
	}
	answered := fmt.Sprintf("%sit answered %d", prefix, code)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case code == 530, code == 534, code == 535:
		return fault.New(fault.Setup, answered, "check user and password, and that the account may sign in to SMTP with a password")
	case code >= 500:
		return fault.New(fault.Setup, answered, remedy)
	case code >= 400:
		return fault.New(fault.Transient, answered, "if this lasts, check the mail server")
	case notTLS:
		return fault.New(fault.Setup, prefix+"its port does not begin with TLS", "write tls: starttls, or use port 465")
	case strings.Contains(err.Error(), "does not support STARTTLS"):
		return fault.New(fault.Setup, prefix+"it does not offer STARTTLS, so nothing was sent", "use a port that has TLS, such as 587 or 465")
	default:
		return unreachable("notify.email", cmp.Or(ctx.Err(), err), "if this lasts, check host, tls and ca_file, and that the worker can reach the server")
	}
}

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func signoffCommand(a *app) *cobra.Command {
	var by, note, keyFile, hash, out string
	c := a.reporting(&cobra.Command{
		Use:   "signoff PERIOD [TABLE...] (--by NAME | --key FILE)",
		Short: "Sign the latest revision of a close that matched",
		Args:  periodFirst,
	}, func(ctx context.Context, args []string) error {
		if by = strings.TrimSpace(by); by == "" && keyFile == "" {
			return usage("a sign-off needs a name", "give it with --by, or sign with --key if the config has signers")
		}
		tables, period, err := a.period(ctx, args)
		if err != nil {
			return err
		}
		s, err := a.signerOf(ctx, by, note, keyFile)
		if err != nil {
			return err
		}
		histories, err := a.historiesOf(ctx, tables, period)
		if err != nil {
			return err
		}
		// A group's workflow signs only the group's own close.
		histories = slices.DeleteFunc(histories, func(h history) bool { return h.table.IsMember() })
		if len(args) == 1 && !slices.ContainsFunc(histories, history.closed) {
			return noClose(period)
		}
		var submissions []*submission
		for _, h := range histories {
			if !h.closed() && len(args) == 1 {
				a.warnUnclosed(h.table, period)
				continue
			}
			// Every table is vetted before any is signed, and each signature is bound to the revision seen here.
			latest, err := closing.Signable(h.table, period, h.revisions, hash)
			if err != nil {
				return err
			}
			request, err := s.request(latest)
			if err != nil {
				return err
			}
			submissions = append(submissions, &submission{table: h.table, ask: workflows.Ask{Request: request}})
		}
		return a.performOnCloses(ctx, submissions, filing{period, out, len(histories)}, func(r result) string {
			return fmt.Sprintf("%s, revision %d, signed by %s", period, r.Close.Revision, s.actor.Name)
		})
	})
	c.Flags().StringVar(&by, "by", "", "the signer's `NAME`; with signers in the config, it comes from there")
	c.Flags().StringVar(&keyFile, "key", "", "sign with the SSH private key in `FILE`")
	c.Flags().StringVar(&note, "note", "", "`TEXT` to keep with the signature")
	c.Flags().StringVar(&hash, "evidence", "", "sign only if the latest evidence's hash starts with `HASH`")
	outFlag(c, &out)
	return c
}

// signer is who runs `signoff`. The key is nil for a name alone, and never leaves this process.
type signer struct {
	actor job.Actor
	key   ssh.Signer
}

func (a *app) signerOf(ctx context.Context, name, note, keyFile string) (s signer, err error) {
	s.actor = actor(note)
	s.actor.Name = name
	switch listed := a.config.Signers != ""; {
	case listed && keyFile == "":
		return s, usage("the config has signers, so a sign-off needs a key", "give your SSH private key with --key FILE")
	case !listed && name == "":
		return s, usage("the config has no signers to take the key's name from", "give the name with --by")
	case keyFile == "":
		return s, nil
	}
	if s.key, err = signing.ReadKey(keyFile, func() ([]byte, error) { return askPassphrase(ctx, keyFile) }); err != nil {
		return s, fault.Wrap(fault.Usage, err, "nothing was signed")
	}
	if a.config.Signers == "" {
		return s, nil
	}
	signers, err := signing.ReadSigners(a.config.Signers)
	if err == nil {
		s.actor.Name, err = signers.NameOf(s.key.PublicKey(), name, time.Now())
	}
	if err != nil {
		return s, fault.Wrap(fault.Setup, err, "nothing was signed; use a listed key, or have the signers file corrected")
	}
	return s, nil
}

func (s signer) request(sealed evidence.Sealed) (r job.Request, err error) {
	r = job.Request{Kind: job.Signoff, Period: sealed.Close.Period.Name, Evidence: sealed.Hash, Actor: s.actor}
	if s.key != nil {
		r.Statement, r.Signature, err = signing.StatementOn(sealed, s.actor.Name, s.actor.Reason, time.Now().Truncate(time.Second)).Sign(s.key)
	}
	return r, err
}

func askPassphrase(ctx context.Context, keyFile string) ([]byte, error) {
	input := int(os.Stdin.Fd())
	state, err := term.GetState(input)
	if err != nil {
		return nil, fmt.Errorf("%s has a passphrase, and there is no terminal to ask for it: run the command in one", keyFile)
	}
	fmt.Fprintf(os.Stderr, "Passphrase for %s: ", keyFile)
	defer fmt.Fprintln(os.Stderr)
	var phrase []byte
	read := make(chan error, 1)
	go func() {
		var err error
		phrase, err = term.ReadPassword(input)
		read <- err
	}()
	select {
	case err := <-read:
		return phrase, err
	case <-ctx.Done():
		_ = term.Restore(input, state) // Ctrl-C must not leave the terminal without echo.
		return nil, ctx.Err()
	}
}

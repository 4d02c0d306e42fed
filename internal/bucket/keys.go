package bucket

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

// keys remembers the credentials in use, which may never have been in the config, to keep them out of errors.
type keys struct {
	source aws.CredentialsProvider
	latest atomic.Pointer[aws.Credentials]
}

// configured reads the secrets for each request, so that a file may be rotated.
func configured(s config.Stage) aws.CredentialsProviderFunc {
	return func(context.Context) (aws.Credentials, error) {
		id, idErr := s.AccessKeyID.Reveal()
		secret, secretErr := s.SecretAccessKey.Reveal()
		token, tokenErr := s.SessionToken.Reveal()
		return aws.Credentials{AccessKeyID: id, SecretAccessKey: secret, SessionToken: token}, cmp.Or(idErr, secretErr, tokenErr)
	}
}

func (k *keys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := k.source.Retrieve(ctx)
	if err == nil {
		k.latest.Store(&found)
		return found, nil
	}
	if _, classified := errors.AsType[*fault.Error](err); classified {
		return aws.Credentials{}, err
	}
	cause := err.Error()
	if _, quotesOutput := errors.AsType[*processcreds.ProviderError](err); quotesOutput {
		cause = "credential_process failed, or printed something other than credentials"
	}
	// A metadata service or STS may be away for a moment.
	return aws.Credentials{}, fault.New(fault.Transient, "the AWS SDK found no credentials: "+cause,
		"give the worker an AWS role or profile, or set access_key_id and secret_access_key under target.snowflake.stage")
}

func (k *keys) redact(text string) string {
	if latest := k.latest.Load(); latest != nil {
		for _, secret := range []string{latest.SessionToken, latest.SecretAccessKey, latest.AccessKeyID} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "****")
			}
		}
	}
	return strings.Join(strings.Fields(text), " ")
}

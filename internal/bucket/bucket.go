// Package bucket uploads, lists and deletes files in S3, or in a store with the same API.
package bucket

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

// requestLimit bounds a listing or a deletion, with the SDK's retries.
const requestLimit = 2 * time.Minute

// Bucket is one bucket. Its methods are safe for concurrent use, and their errors hold no key.
type Bucket struct {
	name   string
	client *s3.Client
	keys   *keys
}

// Open makes no request.
func Open(ctx context.Context, name string, settings config.Stage) (*Bucket, error) {
	b := &Bucket{name: name, keys: &keys{}}
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(settings.Region), awsconfig.WithLogger(logging.Nop{}),
		// The mode "auto" would ask the metadata service, even with keys in the config.
		awsconfig.WithDefaultsMode(aws.DefaultsModeLegacy),
	}
	if settings.AccessKeyID.IsSet() {
		b.keys.source = configured(settings)
		options = append(options, awsconfig.WithCredentialsProvider(b.keys.source))
	}
	if settings.Endpoint != "" {
		// A request must be signed for some region, though most other stores ignore it.
		options = append(options, awsconfig.WithDefaultRegion("us-east-1"))
	}
	loaded, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fault.New(fault.Setup, "read the AWS settings: "+err.Error(), "check the AWS_ variables and the files in ~/.aws")
	}
	if loaded.Region == "" {
		return nil, fault.New(fault.Setup, fmt.Sprintf("the region of the bucket %s is not known", name), setRegion)
	}
	if b.keys.source == nil {
		b.keys.source = loaded.Credentials
	}
	b.client = s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.Credentials = b.keys
		// Not every store takes the SDK's newer checksums. Put sends an MD5, which all of them check.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		if settings.Endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &settings.Endpoint, true
		}
	})
	return b, nil
}

// Put streams a file of up to 5 GB in one request. Unlike an upload in parts, it leaves nothing if it is killed.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReadSeeker, limit time.Duration) error {
	sum := md5.New()
	_, err := io.Copy(sum, content)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return fmt.Errorf("read the file for %s: %w", b.URL(key), err)
	}
	return b.request(ctx, "upload", "s3:PutObject", key, limit, func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &b.name, Key: &key, Body: content, ContentMD5: new(base64.StdEncoding.EncodeToString(sum.Sum(nil))),
		})
		return err
	})
}

// List returns the keys that begin with a prefix.
func (b *Bucket) List(ctx context.Context, prefix string) (keys []string, err error) {
	err = b.request(ctx, "list", "s3:ListBucket", prefix, requestLimit, func(ctx context.Context) error {
		for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, object := range page.Contents {
				keys = append(keys, aws.ToString(object.Key))
			}
		}
		return nil
	})
	return keys, err
}

// Delete succeeds if the file is already gone.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return b.request(ctx, "delete", "s3:DeleteObject", key, requestLimit, func(ctx context.Context) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
		if codeOf(err) == "NoSuchKey" {
			return nil
		}
		return err
	})
}

// URL spells a key for people.
func (b *Bucket) URL(key string) string { return "s3://" + b.name + "/" + key }

func (b *Bucket) request(ctx context.Context, verb, permission, key string, limit time.Duration, send func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := send(limited)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fault.New(fault.Transient, fmt.Sprintf("%s %s: it did not end within %s", verb, b.URL(key), limit),
			checkNetwork+"; for slow uploads, raise cloudStorageTimeout in target.snowflake.dsn")
	default:
		class, cause, remedy := classify(err, permission)
		// The error itself is dropped, as it could be unwrapped.
		return fault.New(class, fmt.Sprintf("%s %s: %s", verb, b.URL(key), b.keys.redact(cause)), remedy)
	}
}

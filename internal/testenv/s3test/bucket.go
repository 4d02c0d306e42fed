package s3test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"
)

// Bucket is a bucket as one user sees it. It shares no code with the product's client.
type Bucket struct {
	Name   string
	server *Server
	client *s3.Client
}

// NewBucket creates a bucket, and returns it as its administrator sees it.
func (s *Server) NewBucket(t testing.TB, name string) Bucket {
	t.Helper()
	b, err := s.CreateBucket(t.Context(), name)
	require.NoError(t, err)
	return b
}

// CreateBucket is NewBucket, outside a test.
func (s *Server) CreateBucket(ctx context.Context, name string) (Bucket, error) {
	b := Bucket{Name: name, server: s}.As(admin)
	_, err := b.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return b, err
}

// As returns the bucket as another user sees it.
func (b Bucket) As(user Keys) Bucket {
	b.client = b.server.client(user)
	return b
}

// Write stores a small file.
func (b Bucket) Write(t testing.TB, key string) {
	t.Helper()
	_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: &key, Body: strings.NewReader(key)})
	require.NoError(t, err)
}

// Keys lists every file.
func (b Bucket) Keys(t testing.TB) []string {
	t.Helper()
	keys, err := b.List(t.Context(), "")
	require.NoError(t, err)
	return keys
}

// List returns the keys that begin with a prefix.
func (b Bucket) List(ctx context.Context, prefix string) (keys []string, _ error) {
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.Name, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys, nil
}

// Download copies a file to a path. It returns fs.ErrNotExist for a missing key.
func (b Bucket) Download(ctx context.Context, key, path string) error {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Name, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return fs.ErrNotExist
	}
	if err != nil {
		return err
	}
	defer object.Body.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, object.Body)
	return errors.Join(err, file.Close())
}

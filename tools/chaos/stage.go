//go:build linux

package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"

	"github.com/tidemark-dev/tidemark/internal/testenv/s3test"
)

// stage is an external stage. The workers reach its bucket through a proxy.
type stage struct {
	bucket s3test.Bucket
	proxy  *httptest.Server
	// While cutting is set, an upload is stored and gets no reply. cuts counts those.
	cutting atomic.Bool
	cuts    atomic.Int64
}

func (l *lane) openStage() error {
	if err := os.Mkdir(l.path("s3"), 0o700); err != nil {
		return err
	}
	server, err := s3test.Start(l.path("s3"))
	if err != nil {
		return err
	}
	l.onClose(server.Stop)
	s := &stage{}
	if s.bucket, err = server.CreateBucket(l.ctx, pipeline); err != nil {
		return err
	}
	endpoint, err := url.Parse(server.Endpoint)
	if err != nil {
		return err
	}
	forward := httputil.NewSingleHostReverseProxy(endpoint)
	forward.ErrorLog = log.New(io.Discard, "", 0) // Workers die in the middle of requests.
	forward.ModifyResponse = func(reply *http.Response) error {
		if reply.Request.Method != http.MethodPut || reply.StatusCode != http.StatusOK {
			return nil
		}
		if l.count(uploads, 1); s.cutting.Load() {
			s.cuts.Add(1)
			_ = reply.Body.Close()
			panic(http.ErrAbortHandler) // The server drops the connection.
		}
		return nil
	}
	s.proxy, l.stage = httptest.NewServer(forward), s
	l.onClose(s.proxy.Close)
	l.snow.SetExternalStage("RAW", "LAKE", "s3://"+pipeline+"/in/", s.bucket.As(s3test.Reader))
	return nil
}

// settings are keys under target.snowflake. A nil stage is the internal one.
func (s *stage) settings() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf(", stage: {name: raw.lake, endpoint: %q, access_key_id: %s, secret_access_key: %s}", s.proxy.URL, s3test.Worker.ID, s3test.Worker.Secret)
}

func loseUploadReply(l *lane) (bool, error) {
	before := l.stage.cuts.Load()
	l.stage.cutting.Store(true)
	defer l.stage.cutting.Store(false)
	return l.within(effectWait, func() bool { return l.stage.cuts.Load() > before }), nil
}

// checkNoFiles fails if a bucket has any key.
func checkNoFiles(keys []string, err error) error {
	if len(keys) > 0 {
		return fmt.Errorf("left in the bucket: %q", keys)
	}
	return err
}

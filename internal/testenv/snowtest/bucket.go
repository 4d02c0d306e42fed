package snowtest

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
)

// bucketName starts as those of Snowflake's own stages do, which the driver asks nothing further about.
const bucketName = "sfc-snowtest"

// ServeBucket makes later PUTs go to an S3 endpoint on loopback, so that the driver uploads as it does
// on AWS, but unencrypted. The client must trust the certificate.
func (s *Server) ServeBucket() *x509.Certificate {
	mux := http.NewServeMux()
	mux.HandleFunc("/"+bucketName+"/{key...}", func(w http.ResponseWriter, r *http.Request) {
		if err := s.upload(w, r, filepath.Join(s.stages.root, r.PathValue("key"))); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	bucket := httptest.NewTLSServer(mux)
	s.bucket.Store(bucket)
	return bucket.Certificate()
}

// stageAt tells the driver how to reach a folder of a stage.
func (s *Server) stageAt(dir string) *stageInfo {
	bucket := s.bucket.Load()
	if bucket == nil {
		return &stageInfo{Type: "LOCAL_FS", Location: dir}
	}
	return &stageInfo{
		Type: "S3", Location: bucketName + dir[len(s.stages.root):] + "/", Endpoint: bucket.Listener.Addr().String(),
		Region: "snowtest", Credentials: map[string]string{"AWS_KEY_ID": "snowtest", "AWS_SECRET_KEY": "snowtest"},
	}
}

// upload serves a whole object, or one of the three steps of a multipart upload.
func (s *Server) upload(w http.ResponseWriter, r *http.Request, path string) (err error) {
	switch query := r.URL.Query(); {
	case r.Method == http.MethodPut && query.Has("partNumber"):
		err = s.receive(r, path+"."+query.Get("partNumber"))
	case r.Method == http.MethodPut:
		err = s.receive(r, path)
	case query.Has("uploads"):
		_, err = fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case r.Method == http.MethodPost:
		if err = joinParts(path); err == nil {
			_, err = fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
		}
	}
	return err
}

func (s *Server) receive(r *http.Request, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "aws-chunked" {
		body = httputil.NewChunkedReader(body)
	}
	n, err := io.Copy(file, body)
	s.count(func(u *Usage) { u.LargestUpload = max(u.LargestUpload, n) })
	return errors.Join(err, file.Close())
}

func joinParts(path string) error {
	whole, err := os.Create(path)
	if err != nil {
		return err
	}
	for n := 1; err == nil; n++ {
		name := path + "." + strconv.Itoa(n)
		var part []byte
		if part, err = os.ReadFile(name); errors.Is(err, os.ErrNotExist) {
			return whole.Close()
		}
		if err == nil {
			_, err = whole.Write(part)
		}
		err = errors.Join(err, os.Remove(name))
	}
	return errors.Join(err, whole.Close())
}

// Package s3test runs SeaweedFS on loopback, as an S3 server that checks signatures and permissions.
package s3test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/tether"
	"github.com/tidemark-dev/tidemark/internal/testenv/toolbox"
)

// Keys sign in to the server.
type Keys struct{ ID, Secret string }

// The server's users.
var (
	// Worker may list, upload and delete, but not download.
	Worker = Keys{"WORKERKEYID", "worker-s3cr3t"}
	// Reader may list and download.
	Reader = Keys{"READERKEYID", "reader-s3cr3t"}
	admin  = Keys{"ADMINKEYID", "admin-s3cr3t"}
)

// Isolation is the environment that keeps the AWS SDK from the metadata service, and from the user's own settings.
var Isolation = []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull}

// Isolate replaces this process's AWS variables with Isolation, for good.
func Isolate(t testing.TB) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") && !slices.Contains(Isolation, variable) {
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, variable := range Isolation {
		name, value, _ := strings.Cut(variable, "=")
		require.NoError(t, os.Setenv(name, value))
	}
}

// Server is a running server.
type Server struct {
	// Endpoint is its URL.
	Endpoint string
	// Stop ends it, and leaves its folder to the caller.
	Stop func()
}

// New starts a server, which ends with the test. It calls Isolate.
func New(t testing.TB) *Server {
	t.Helper()
	Isolate(t)
	dir := t.TempDir()
	t.Cleanup(func() {
		if said, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("the end of SeaweedFS's log:\n%s", said[max(0, len(said)-2000):])
		}
	})
	s, err := Start(dir)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

// Start runs a server in a folder, and waits until it answers.
func Start(dir string) (*Server, error) {
	program := toolbox.Path("bin", "weed")
	if _, err := os.Stat(program); err != nil {
		if program, err = exec.LookPath("weed"); err != nil {
			return nil, fmt.Errorf("SeaweedFS is not installed; run `make tools`: %w", err)
		}
	}
	user := func(k Keys, actions string) string {
		return fmt.Sprintf(`{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], "actions": [%s]}`, k.ID, k.Secret, actions)
	}
	users := fmt.Sprintf(`{"identities": [%s, %s, %s]}`, user(admin, `"Admin"`), user(Worker, `"List", "Write"`), user(Reader, `"List", "Read"`))
	if err := os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600); err != nil {
		return nil, err
	}

	args := []string{
		"server", "-dir=.", "-ip=" + freeport.Host, "-ip.bind=" + freeport.Host, "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=users.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.iam=false",
	}
	services := []string{"s3", "master", "volume", "filer"}
	ports, err := freeport.Find(2 * len(services))
	if err != nil {
		return nil, err
	}
	for i, service := range services {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	// A variable, or a file in the user's home, could make it report errors or metrics elsewhere.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append([]string{"HOME=" + dir, "TMPDIR=" + dir}, Isolation...), log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard, err := tether.New(nil, `kill -9 "$1"`, strconv.Itoa(cmd.Process.Pid))
	s := &Server{Endpoint: "http://" + freeport.Address(ports[0]), Stop: func() {
		if guard != nil {
			guard.Disarm()
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for i, service := range services { // No flag moves these sockets.
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[2*i+1]))
		}
	}}
	if err == nil {
		err = s.awaitAnswer()
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Server) awaitAnswer() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		if _, err := s.client(admin).ListBuckets(ctx, &s3.ListBucketsInput{}); err == nil {
			return nil
		} else if ctx.Err() != nil {
			return fmt.Errorf("SeaweedFS does not answer: %w", err)
		}
	}
}

func (s *Server) client(k Keys) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(k.ID, k.Secret, ""),
	})
}

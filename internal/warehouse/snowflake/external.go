package snowflake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// requestsAtOnce bounds one load's uploads, and its deletions.
const requestsAtOnce = 4

// ownFile matches the names that fileName gives. No other file is ever deleted.
var ownFile = regexp.MustCompile(`^tm-[A-Z2-7]{26}\.parquet$`)

func fileName() string { return "tm-" + rand.Text()[:26] + ".parquet" }

// externalTarget stages in an S3 bucket. PUT cannot write to one, so the worker uploads and deletes.
type externalTarget struct {
	*target
	settings               config.Stage
	pipeline, bronzeSchema string
	// place is nil until the stage has been described.
	place atomic.Pointer[place]
	// moved says that the next upload must describe the stage again. Until then, files are removed where they were put.
	moved atomic.Bool
}

// withStage returns the target as it is, unless the config names an external stage.
func withStage(t *target, cfg config.Target, pipeline string) warehouse.Target {
	settings := cfg.Snowflake.Stage
	if settings == nil {
		return t
	}
	t.dialect.stage, t.dialect.external = settings.Name, true
	return &externalTarget{target: t, settings: *settings, pipeline: pipeline, bronzeSchema: t.dialect.FoldTable(cfg.BronzeSchema)}
}

func (t *externalTarget) Session(ctx context.Context) (warehouse.Session, error) {
	s, err := t.target.Session(ctx)
	if err != nil {
		return nil, err
	}
	return &externalSession{session: s.(*session), external: t}, nil
}

type externalSession struct {
	*session
	external *externalTarget
}

var _ warehouse.ExternalStage = (*externalSession)(nil)

func (s *externalSession) Stage(ctx context.Context, folder string, files []string) (warehouse.Staged, error) {
	if s.external.moved.Swap(false) {
		s.external.place.Store(nil)
	}
	at, err := s.locate(ctx)
	if err != nil {
		return warehouse.Staged{}, err
	}
	staged := warehouse.Staged{Folder: at.root + folder}
	uploads, uploadCtx := errgroup.WithContext(ctx)
	uploads.SetLimit(requestsAtOnce)
	for _, file := range files {
		name := fileName()
		staged.Files = append(staged.Files, name)
		uploads.Go(func() error {
			content, err := os.Open(file)
			if err != nil {
				return localFault(err)
			}
			defer func() { _ = content.Close() }()
			return at.bucket.Put(uploadCtx, at.key(folder+name), content, s.conn.uploadLimit)
		})
	}
	return staged, uploads.Wait()
}

func (s *externalSession) Unstage(ctx context.Context, folder string) error {
	return s.remove(ctx, folder, func(string) bool { return true })
}

func (s *externalSession) SweepStage(ctx context.Context, isStale func(folder string) bool) error {
	return s.remove(ctx, "", isStale)
}

// remove deletes our files under a folder, in each subfolder that is chosen.
func (s *externalSession) remove(ctx context.Context, under string, chosen func(folder string) bool) error {
	at, err := s.locate(ctx)
	if err != nil {
		return err
	}
	keys, err := at.bucket.List(ctx, at.key(under))
	if err != nil {
		return err
	}
	var deletions errgroup.Group
	deletions.SetLimit(requestsAtOnce)
	for _, key := range keys {
		if folder, name := path.Split(strings.TrimPrefix(key, at.key(""))); ownFile.MatchString(name) && chosen(folder) {
			deletions.Go(func() error { return at.bucket.Delete(ctx, key) })
		}
	}
	return deletions.Wait()
}

func (s *externalSession) ListStage(ctx context.Context, folder string) ([]string, error) {
	at, err := s.locate(ctx)
	if err != nil {
		return nil, err
	}
	lines, err := s.report(ctx, "LIST "+s.target.dialect.location(at.root+folder))
	if err != nil {
		return nil, s.failRead(ctx, err)
	}
	names := make([]string, len(lines))
	for i, line := range lines {
		names[i] = line["name"]
	}
	return names, nil
}

// Copy has the stage described again after a failure, in case it has been given another URL.
func (s *externalSession) Copy(ctx context.Context, c warehouse.Copy) (int64, error) {
	loaded, err := s.session.Copy(ctx, c)
	if err != nil {
		s.external.moved.Store(true)
	}
	return loaded, err
}

// CheckStage uses LIST, which wakes no warehouse. Only a COPY proves that Snowflake may also read the file.
func (s *externalSession) CheckStage(ctx context.Context) (string, error) {
	at, err := s.locate(ctx)
	if err != nil {
		return "", err
	}
	folder, name := "check-"+rand.Text()[:12]+"/", fileName()
	where := fmt.Sprintf("%s, in %s", s.external.settings.Name, at.bucket.URL(at.key("")))
	if err := at.bucket.Put(ctx, at.key(folder+name), strings.NewReader("tidemark check\n"), requestLimit); err != nil {
		return where, err
	}
	listed, err := s.ListStage(ctx, folder)
	if err == nil && (len(listed) != 1 || path.Base(listed[0]) != name) {
		err = fault.New(fault.Setup, "Snowflake does not see the file that was just uploaded", sameBucket)
	}
	// An interrupted check removes its file too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestLimit)
	defer cancel()
	return where, errors.Join(err, s.Unstage(ctx, folder))
}

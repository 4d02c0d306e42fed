package warehouse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"time"
)

// ExternalStage is what every Session also does if the dialect has that trait. Such a stage is in the
// user's own bucket, which outlives the schemas and which others may share.
type ExternalStage interface {
	// CheckStage proves that the target sees a file that this process uploads. It returns where the files go.
	CheckStage(ctx context.Context) (string, error)
	// ListStage returns the files under a folder, as the target sees them.
	ListStage(ctx context.Context, folder string) ([]string, error)
	// SweepStage removes this pipeline's files in each folder for which isStale is true.
	SweepStage(ctx context.Context, isStale func(folder string) bool) error
}

// An external stage's folder begins with its fence, and ends with the epoch at which that fence lets it commit.
var fencedFolder = regexp.MustCompile(`^([0-9a-f]+/).*/epoch-(\d+)/$`)

// fenceFolder is a hash, because a folder cannot spell every table's name. It is empty on an internal stage.
func (r *Replica) fenceFolder() string {
	if !r.dialect.Traits().ExternalStage {
		return ""
	}
	sum := sha256.Sum256([]byte(r.fence.String()))
	return fmt.Sprintf("%x/", sum[:8])
}

// folder is where the load's files are staged.
func (l *load) folder() string {
	if !l.dialect.Traits().ExternalStage {
		return l.batch.Rows.Folder
	}
	epoch := l.batch.Lease.Epoch
	if l.takesEpoch {
		epoch--
	}
	return fmt.Sprintf("%s%sepoch-%d/", l.fenceFolder(), l.batch.Rows.Folder, epoch)
}

// sweep follows a commit, and removes the files of killed loads. It takes only those that needed an earlier
// epoch, which can never commit, so it needs no clock and spares the chunks that are under way.
func (s *Store) sweep(ctx context.Context, committed ...*load) {
	if !s.dialect.Traits().ExternalStage {
		return
	}
	epochs := map[string]int64{}
	for _, l := range committed {
		epochs[l.fenceFolder()] = l.batch.Lease.Epoch
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	err := s.useStage(ctx, func(stage ExternalStage) error {
		return stage.SweepStage(ctx, func(folder string) bool {
			match := fencedFolder.FindStringSubmatch(folder)
			if match == nil {
				return false
			}
			needed, err := strconv.ParseInt(match[2], 10, 64)
			return err == nil && needed < epochs[match[1]]
		})
	})
	if err != nil {
		slog.Warn("the stage was not cleared of earlier loads' files", "error", err)
	}
}

// CheckStage proves that the target sees what this process uploads to an external stage, and says where that is.
func (s *Store) CheckStage(ctx context.Context) (place string, err error) {
	err = s.useStage(ctx, func(stage ExternalStage) (err error) {
		place, err = stage.CheckStage(ctx)
		return err
	})
	return place, err
}

// ExternalFiles lists the replica's files on an external stage, as the target sees them.
func (r *Replica) ExternalFiles(ctx context.Context) (files []string, err error) {
	err = r.useStage(ctx, func(stage ExternalStage) (err error) {
		files, err = stage.ListStage(ctx, r.fenceFolder())
		return err
	})
	return files, err
}

func (s *Store) useStage(ctx context.Context, work func(ExternalStage) error) error {
	return s.Use(ctx, func(session Session) error {
		stage, ok := session.(ExternalStage)
		if !ok {
			return fmt.Errorf("the %s target has no external stage", s.dialect.Traits().Name)
		}
		return work(stage)
	})
}

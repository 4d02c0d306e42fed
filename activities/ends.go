package activities

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/job"
)

const sameConfig = "give the workers and the command the same config: restart each worker whose config is out of date, then run `tidemark apply`"

// refuseOtherTarget fails a job whose settings came from a config with another target than this worker's.
func (a *activities) refuseOtherTarget(j job.Job) error {
	wanted := j.Settings.Ends.Target
	if !wanted.Differs(a.target) || a.retires(j) {
		return nil
	}
	return fault.New(fault.Setup, fmt.Sprintf("the worker has another target (%s) than the config that last set up %s (%s), so it refused the job",
		a.target, j.Settings.Table.ID(), wanted), sameConfig)
}

// refuseOtherSource does the same for the source. It asks the source only until the two have agreed once.
func (a *activities) refuseOtherSource(ctx context.Context, j job.Job) error {
	wanted, known := j.Settings.Ends.Source, a.source.Load()
	if wanted.System == "" || known != nil && !wanted.Differs(*known) || !usesSource(j) || a.retires(j) {
		return nil
	}
	own, err := load.SourceOf(ctx, a.pipeline.Source)
	if err != nil {
		return err
	}
	if a.source.Store(&own); !wanted.Differs(own) {
		return nil
	}
	return fault.New(fault.Setup, fmt.Sprintf("the worker has another source, %s, than the config that last set up %s, %s, so it refused the job",
		own, j.Settings.Table.ID(), wanted), sameConfig)
}

// usesSource is false for the jobs that must work while the source is down.
func usesSource(j job.Job) bool {
	if j.Request.Kind == job.Remove {
		return j.Settings.Table.FromLog || j.Position.LSN != 0
	}
	return j.Request.Kind != job.Signoff
}

// retires reports whether the job removes a table that has left the config. No command can bring such a
// table's settings up to date, so a refusal would be for good.
func (a *activities) retires(j job.Job) bool {
	return j.Request.Kind == job.Remove &&
		!slices.ContainsFunc(append(a.config.Units(), a.config.Tables...), func(t config.Table) bool { return t.ID() == j.Settings.Table.ID() })
}

package workflows

import "github.com/tidemark-dev/tidemark/job"

// handOver ends the workflow of a table that joins a group, once its job has yielded. The group's workflow takes the
// position, and the receipts have all else that a job may have left.
func (t *table) handOver() {
	if len(t.handingOver) == 0 || t.running != nil {
		return
	}
	t.dropQueue(Outcome{Ending: job.Cancelled, Error: t.id() + " has joined a group, or has been renamed\n  run the command again with the config that says so"}, anyJob)
	t.answer(Outcome{Ending: job.Succeeded, Position: new(t.Position)}, t.handingOver...)
	t.removed = true
}

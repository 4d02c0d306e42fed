//go:build upgrade

package upgrade

import (
	"reflect"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// format names a kind of stored JSON document.
type format string

// formats gives the type that today's code reads each document into.
var formats = map[format]reflect.Type{
	"receipt":   reflect.TypeFor[ledger.Receipt](),
	"evidence":  reflect.TypeFor[evidence.Close](),
	"signature": reflect.TypeFor[evidence.Signature](),
	"run":       reflect.TypeFor[job.Run](),
	"statement": reflect.TypeFor[signing.Statement](),
	"member":    reflect.TypeFor[ledger.Member](),
	"change":    reflect.TypeFor[warehouse.StoredChange](),

	"state":    reflect.TypeFor[workflows.State](),
	"ticket":   reflect.TypeFor[workflows.Ticket](),
	"ask":      reflect.TypeFor[workflows.Ask](),
	"outcome":  reflect.TypeFor[workflows.Outcome](),
	"result":   reflect.TypeFor[workflows.Result](),
	"end":      reflect.TypeFor[workflows.End](),
	"settings": reflect.TypeFor[job.Settings](),
	"request":  reflect.TypeFor[job.Request](),
	"job":      reflect.TypeFor[job.Job](),
	"position": reflect.TypeFor[job.Position](),
	"mark":     reflect.TypeFor[job.Mark](),
	"plan":     reflect.TypeFor[job.Plan](),
	"pass":     reflect.TypeFor[job.Pass](),
	"step":     reflect.TypeFor[job.Step](),
	"report":   reflect.TypeFor[job.Report](),
	"standing": reflect.TypeFor[job.Standing](),
	"counts":   reflect.TypeFor[job.Counts](),
	"hold":     reflect.TypeFor[job.Hold](),
	"status":   reflect.TypeFor[job.Status](),
	"alert":    reflect.TypeFor[job.Alert](),

	"configuration": reflect.TypeFor[workflows.Configuration](),
	"pending_alert": reflect.TypeFor[workflows.PendingAlert](),
	"delivery":      reflect.TypeFor[workflows.Delivery](),
	"hook_call":     reflect.TypeFor[job.HookCall](),
}

// call is the formats of an input and a result. Either is empty if it is not a document.
type call struct{ input, result format }

// The names are the release's, written out.
var (
	workflowCalls = map[string]call{
		"tidemark.table":   {input: "state"},
		"tidemark.job":     {"job", "result"},
		"tidemark.request": {"ask", "outcome"},
		"tidemark.alert":   {input: "alert"},
	}
	activityCalls = map[string]call{
		"gate": {input: "job"}, "slot": {input: "job"}, "end": {input: "end"}, "notify": {input: "alert"},
		"plan": {"job", "plan"}, "control": {"job", "report"},
		"chunk": {"step", "report"}, "finish": {"step", "report"}, "compare": {"step", "report"},
		"purge": {"step", "report"}, "certify": {"step", "report"},
	}
	signalFormats = map[string]format{"configure": "settings", "ask": "ask", "reply": "outcome"}
	memoFormats   = map[string]format{"status": "status", "position": "position"}
)

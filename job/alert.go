package job

import "time"

// AlertKind says what an alert is about.
type AlertKind string

// The alerts. The runbook has an entry for each.
const (
	AlertFailure       AlertKind = "failure"
	AlertRollback      AlertKind = "rollback"
	AlertHold          AlertKind = "hold"
	AlertVolume        AlertKind = "volume"
	AlertAtRisk        AlertKind = "deadline_at_risk"
	AlertMissed        AlertKind = "deadline_missed"
	AlertStale         AlertKind = "staleness"
	AlertPinned        AlertKind = "pinned_watermark"
	AlertGate          AlertKind = "gate_timeout"
	AlertDrift         AlertKind = "drift"
	AlertBadValues     AlertKind = "bad_values"
	AlertUnsigned      AlertKind = "close_awaiting_signature"
	AlertMismatch      AlertKind = "close_mismatch"
	AlertPeriodChanged AlertKind = "closed_period_changed"
	AlertRetainedWAL   AlertKind = "retained_wal"
	AlertReset         AlertKind = "workflow_reset"
	AlertCancelled     AlertKind = "workflow_cancelled"
	AlertNoWorkflow    AlertKind = "workflow_missing"
	AlertNewTables     AlertKind = "new_tables"
	AlertHook          AlertKind = "hook_failure"
	AlertRecovery      AlertKind = "recovery"
)

// Alert is what a webhook receives.
type Alert struct {
	// ID is the same in every attempt to deliver the alert.
	ID       string    `json:"id"`
	Kind     AlertKind `json:"kind"`
	Pipeline string    `json:"pipeline"`
	Table    string    `json:"table"`
	// Tables are those that an alert of a group or of new tables is about, or the first 200 of them.
	Tables []string  `json:"tables,omitempty"`
	At     time.Time `json:"at"`
	// Message says what happened, and Action what to do.
	Message string `json:"message"`
	Action  string `json:"action"`
	// Ends is the kind of alert that a recovery ends, for Table or for each of Tables.
	Ends AlertKind `json:"ends,omitempty"`

	// The rest is for services that keep incidents. A webhook does not receive it.

	// Incident names, among Table's, the condition that has begun. It is empty for an event, which has no end.
	Incident string `json:"incident,omitempty"`
	// Resolves are the incidents that are over.
	Resolves []string `json:"resolves,omitempty"`
	// Quiet says that the alert only resolves incidents, and is not shown to anyone.
	Quiet bool `json:"quiet,omitempty"`
}

package workflows

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// The fields that are reached from a workflow's input or result, or from an exported type, are in e2e/upgrade/testdata.
func TestSignalsBetweenWorkflowsKeepTheirFields(t *testing.T) {
	_, err := knownFields[progress]([]byte(`{"workflow": "w", "counts": {}, "standing": {}}`))
	require.NoError(t, err)
	_, err = knownFields[hookReport]([]byte(`{"results": [{"table": "t", "error": "e", "kept": {}}]}`))
	require.NoError(t, err)
	numbers, err := json.Marshal([]interruption{yieldToSync, yieldAfterBatch, stop})
	require.NoError(t, err)
	require.Equal(t, "[1,2,3]", string(numbers))
}

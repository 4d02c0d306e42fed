//go:build upgrade

package upgrade

import (
	"cmp"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/workflows"
)

// TestEveryFieldOfTheReleaseRemains covers the fields that are left out when empty, and that no test makes the release write.
func TestEveryFieldOfTheReleaseRemains(t *testing.T) {
	const path = "testdata/fields.txt"
	var registered signatures
	workflows.Register(&registered)
	today := registered.fields
	for f, typ := range formats {
		today = append(today, fieldsOf(string(f), typ)...)
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	require.Empty(t, slices.DeleteFunc(released, func(field string) bool { return slices.Contains(today, field) }),
		"the release stores these fields, and today's types lack them")
	if *record != 0 {
		slices.Sort(today)
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(today, "\n")+"\n"), 0o666))
	}
}

// signatures takes the fields of each registered workflow's input and result, since most of their types are not exported.
type signatures struct {
	worker.WorkflowRegistry
	fields []string
}

func (s *signatures) RegisterWorkflowWithOptions(function any, options workflow.RegisterOptions) { // The SDK's signature.
	typ := reflect.TypeOf(function)
	s.fields = append(s.fields, describeField(options.Name+":input", typ.In(1))...)
	if typ.NumOut() > 1 {
		s.fields = append(s.fields, describeField(options.Name+":result", typ.Out(0))...)
	}
}

// fieldsOf lists a struct's JSON fields, each as its path and its type.
func fieldsOf(path string, typ reflect.Type) (fields []string) {
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			fields = append(fields, fieldsOf(path, field.Type)...)
		case field.IsExported() && name != "-":
			fields = append(fields, describeField(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return fields
}

func describeField(path string, typ reflect.Type) []string {
	// A format's fields are listed once, under its own name.
	for f, known := range formats {
		if typ == known {
			return []string{path + " " + string(f)}
		}
	}
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case kind == reflect.Pointer:
		return describeField(path, typ.Elem())
	case kind == reflect.Slice:
		return describeField(path+"[]", typ.Elem())
	case kind == reflect.Map:
		return describeField(path+".*", typ.Elem())
	case kind == reflect.Struct:
		return fieldsOf(path, typ)
	default:
		return []string{path + " " + kind.String()}
	}
}

//go:build upgrade

package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
)

// histories returns those of Tidemark's workflows, the oldest first.
func (s *site) histories() (all []*history.History) {
	s.T.Helper()
	for _, run := range s.temporal.List("") {
		all = append(all, s.temporal.History(run))
	}
	slices.SortFunc(all, func(a, b *history.History) int {
		return a.GetEvents()[0].GetEventTime().AsTime().Compare(b.GetEvents()[0].GetEventTime().AsTime())
	})
	return all
}

func startOf(h *history.History) *history.WorkflowExecutionStartedEventAttributes {
	return h.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
}

// endedHistories waits until every workflow has ended.
func (s *site) endedHistories() []*history.History {
	s.T.Helper()
	s.Eventually("every workflow has ended", func() bool { return len(s.temporal.List("ExecutionStatus = 'Running'")) == 0 })
	return s.histories()
}

var record = flag.Int("record", 0, "keep what this build stores, as that of release `N`")

// historiesDir fails if the folder was there before this run, because a recorded set is never replaced.
var historiesDir = sync.OnceValues(func() (string, error) {
	dir := fmt.Sprintf("../../workflows/testdata/v%d", *record)
	return dir, os.Mkdir(dir, 0o777)
})

// shapeOf lists a history's workflow type, and its kinds of event with the activities and children that they start.
func shapeOf(h *history.History) []string {
	shape := []string{startOf(h).GetWorkflowType().GetName()}
	for _, event := range h.GetEvents() {
		if kind := event.GetEventType().String(); !strings.HasPrefix(kind, "WorkflowTask") {
			shape = append(shape, kind+event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()+
				event.GetStartChildWorkflowExecutionInitiatedEventAttributes().GetWorkflowType().GetName())
		}
	}
	return shape
}

// keep requires that the histories have some workflow types and kinds of event. With -record, it writes one of each shape.
func (s *site) keep(prefix string, histories []*history.History, wanted ...string) {
	t := s.T
	kept := map[string]bool{}
	for i, h := range histories {
		shape := shapeOf(h)
		wanted = slices.DeleteFunc(wanted, func(w string) bool { return slices.Contains(shape, w) })
		if *record == 0 || kept[fmt.Sprint(shape)] {
			continue
		}
		kept[fmt.Sprint(shape)] = true
		dir, err := historiesDir()
		require.NoError(t, err)
		name := prefix + "-" + strings.TrimPrefix(shape[0], "tidemark.")
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
		require.NoError(t, err)
		var zipped bytes.Buffer
		zip := gzip.NewWriter(&zipped)
		_, err = zip.Write([]byte(s.scrub(string(text))))
		require.NoError(t, err)
		require.NoError(t, zip.Close())
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%03d.json.gz", name, i+1)), zipped.Bytes(), 0o666))
	}
	require.Empty(t, wanted, "no history has these")
}

// keepEvidence verifies the closes. With -record, it copies them and the signer's public key.
func (s *site) keepEvidence() {
	t := s.T
	s.Run(0, "verify", "closes", "--signers", "signers")
	if *record == 0 {
		return
	}
	dir := fmt.Sprintf("../../internal/verify/testdata/release%d", *record)
	require.NoError(t, os.Mkdir(dir, 0o777), "a recorded set is never replaced")
	paths, err := filepath.Glob(s.Path("closes", "*", "*"))
	require.NoError(t, err)
	for _, path := range append(paths, s.Path("signers")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		// A hash covers the evidence, so nothing in it can be replaced.
		require.NotRegexp(t, s.private(), string(text), path)
		to := dir + strings.TrimPrefix(path, s.Dir)
		require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o777))
		require.NoError(t, os.WriteFile(to, text, 0o666))
	}
}

var (
	payloadData = regexp.MustCompile(`"data": ?"[^"]*"`)
	// These name an account, a host or a folder.
	personal    = regexp.MustCompile(`"(identity|client|owner)": ?"[^"]*"`)
	stickyQueue = regexp.MustCompile(`"[^":]+:([0-9a-f-]{36})"`)
)

// private matches what names this machine, and the source's password.
func (s *site) private() *regexp.Regexp {
	t := s.T
	host, err := os.Hostname()
	require.NoError(t, err)
	account, err := user.Current()
	require.NoError(t, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	// A page's style has the selector :root.
	return regexp.MustCompile(fmt.Sprintf(`\b%s\b|[^:]\b%s\b|%s|%s|%s`, regexp.QuoteMeta(host), regexp.QuoteMeta(account.Username),
		regexp.QuoteMeta(filepath.Dir(s.Dir)), regexp.QuoteMeta(checkout), regexp.QuoteMeta(s.DB.ReaderPassword)))
}

// scrub replaces what names this machine, and fails if anything of the kind is left.
func (s *site) scrub(text string) string {
	t, private := s.T, s.private()
	neutral := func(text string) string {
		text = strings.ReplaceAll(text, s.Dir, "/recorded")
		text = stickyQueue.ReplaceAllString(personal.ReplaceAllString(text, `"$1":"recorded"`), `"recorded:$1"`)
		require.NotRegexp(t, private, payloadData.ReplaceAllString(text, ""))
		return text
	}
	return payloadData.ReplaceAllStringFunc(neutral(text), func(field string) string {
		data, err := base64.StdEncoding.DecodeString(strings.Split(field, `"`)[3])
		require.NoError(t, err)
		return `"data":"` + base64.StdEncoding.EncodeToString([]byte(neutral(string(data)))) + `"`
	})
}

// Package dbt tests `dbt-sources` and the recipes of docs/dbt.md with dbt Core.
package dbt

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// project is a dbt project in a rig's folder. One process runs all its commands, because dbt starts slowly.
type project struct {
	*rig.Rig
	commands io.Writer
	answers  *json.Decoder
}

func newProject(r *rig.Rig) *project {
	p := &project{Rig: r}
	p.write("dbt_project.yml", "name: shop\nprofile: shop\nquery-comment: null\nflags: {send_anonymous_usage_stats: false}\n")
	p.write("profiles.yml", "shop: {target: test, outputs: {test: {type: relay, database: profiles, schema: marts}}}\n")
	server := httptest.NewServer(http.HandlerFunc(p.relay))
	r.T.Cleanup(server.Close)

	program, err := exec.LookPath("dbt")
	require.NoError(r.T, err, "install it with: scripts/ensure dbt")
	program, err = filepath.EvalSymlinks(program)
	require.NoError(r.T, err)
	script, err := filepath.Abs("testdata/run_dbt.py")
	require.NoError(r.T, err)
	log, err := os.Create(r.Path("dbt.log"))
	require.NoError(r.T, err)
	cmd := exec.CommandContext(r.T.Context(), filepath.Join(filepath.Dir(program), "python"), script)
	cmd.Dir, cmd.Stderr = r.Dir, log
	cmd.Env = []string{"HOME=" + r.Dir, "TARGET_URL=" + server.URL, "PYTHONUTF8=1", "DO_NOT_TRACK=1",
		"DBT_SEND_ANONYMOUS_USAGE_STATS=false", "DBT_VERSION_CHECK=false", "DBT_LOG_LEVEL_FILE=none", "DBT_USE_COLORS=false"}
	p.commands, err = cmd.StdinPipe()
	require.NoError(r.T, err)
	answers, err := cmd.StdoutPipe()
	require.NoError(r.T, err)
	p.answers = json.NewDecoder(answers)
	require.NoError(r.T, cmd.Start())
	r.T.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		require.NoError(r.T, log.Close())
		if r.T.Failed() {
			r.T.Log(p.read("dbt.log"))
		}
	})
	return p
}

// relay runs one of dbt's statements in the target, and answers with each row as JSON.
func (p *project) relay(w http.ResponseWriter, request *http.Request) {
	var target interface {
		Exec(string) error
		Query(string) ([][]sql.NullString, error)
	} = oracle.DuckDBFile(p.Path("warehouse.duckdb"))
	if p.Snow != nil {
		target = p.Snow
	}
	var rows [][]sql.NullString
	statement, err := io.ReadAll(request.Body)
	if err == nil && request.URL.Path == "/query" {
		rows, err = target.Query(fmt.Sprintf("SELECT to_json(q) FROM (%s\n) AS q", statement))
	} else if err == nil {
		err = target.Exec(string(statement))
	}
	var answer struct {
		Rows  []string `json:"rows"`
		Error string   `json:"error"`
	}
	for _, row := range rows {
		answer.Rows = append(answer.Rows, row[0].String)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(w).Encode(answer) // dbt fails if it gets none.
}

// dbt runs a command, and reports whether all its steps passed. A warning, such as of a deprecated key, is an error.
func (p *project) dbt(command string) bool {
	p.T.Helper()
	_, err := fmt.Fprintln(p.commands, command, "--warn-error")
	require.NoError(p.T, err)
	var answer struct {
		Success   bool
		Exception string
	}
	require.NoError(p.T, p.answers.Decode(&answer))
	require.Empty(p.T, answer.Exception)
	return answer.Success
}

func (p *project) write(name, text string) {
	p.T.Helper()
	require.NoError(p.T, os.MkdirAll(filepath.Dir(p.Path(name)), 0o700))
	require.NoError(p.T, os.WriteFile(p.Path(name), []byte(text), 0o600))
}

func (p *project) read(name string) string {
	p.T.Helper()
	text, err := os.ReadFile(p.Path(name))
	require.NoError(p.T, err)
	return string(text)
}

// copyRecipes writes the SQL files that the manual shows.
func (p *project) copyRecipes() {
	page, err := os.ReadFile("../../docs/dbt.md")
	require.NoError(p.T, err)
	recipes := regexp.MustCompile("(?s)```sql\n-- (\\S+)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(p.T, recipes, 2)
	for _, recipe := range recipes {
		p.write(recipe[1], recipe[2])
	}
}

// source is a table as dbt has understood it.
type source struct {
	Name, Database, Description string
	Relation                    string `json:"relation_name"`
	Columns                     map[string]struct {
		Description string
		Type        string `json:"data_type"`
	}
	Freshness struct {
		ErrorAfter struct {
			Count  int
			Period string
		} `json:"error_after"`
	}
	Meta struct {
		Table string `json:"source_table"`
		Key   []string
	}
}

func (p *project) sources() map[string]source {
	var manifest struct{ Sources map[string]source }
	require.NoError(p.T, json.Unmarshal([]byte(p.read("target/manifest.json")), &manifest))
	sources := map[string]source{}
	for _, s := range manifest.Sources {
		sources[s.Name] = s
	}
	return sources
}

// statuses maps the last part of each id in a file of results to its status.
func (p *project) statuses(file string) map[string]string {
	var run struct {
		Results []struct {
			ID     string `json:"unique_id"`
			Status string
		}
	}
	require.NoError(p.T, json.Unmarshal([]byte(p.read("target/"+file)), &run))
	statuses := map[string]string{}
	for _, result := range run.Results {
		statuses[result.ID[strings.LastIndex(result.ID, ".")+1:]] = result.Status
	}
	return statuses
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const initRemedy = "write one with: tidemark init --source URL"

// Load reads and validates a config file.
func Load(path string) (*Config, error) {
	data, err := readBounded(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, usage("there is no config file at "+path, initRemedy+", or name another with --config FILE")
	case err != nil:
		return nil, usage("the config file cannot be read: "+err.Error(), "name a file that this user may read with --config FILE")
	default:
		return Parse(path, data)
	}
}

// readBounded reads just enough of an oversized file for Parse to refuse it.
func readBounded(path string) ([]byte, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

// Parse validates data as if it were the file at path, which need not exist.
func Parse(path string, data []byte) (*Config, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, usage("the config file's folder is unknown: "+err.Error(), "give --config an absolute path")
	}
	d := &decoder{dir: filepath.Dir(absolute)}
	root, err := parseTree(path, data, &d.problems)
	if err != nil {
		return nil, err
	}
	c := d.readConfig(root)
	c.Path = absolute
	entries, groups := d.readTables(root)
	// A misspelt key would show again below as a missing one.
	if err := d.err(); err != nil {
		return nil, err
	}

	checkConfig(&d.problems, c, root)
	c.origins = make(map[string]origin, len(entries))
	places := make([]place, len(entries))
	for i, e := range entries {
		e.check(&d.problems, c)
		c.Tables = append(c.Tables, e.withDefaults(c.Target))
		c.origins[e.ID()] = e.origin()
		places[i] = e.node.at
	}
	checkCollisions(&d.problems, c.Tables, places)
	c.gatherGroups(&d.problems, groups)
	if err := d.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func parseTree(file string, data []byte, p *problems) (*node, error) {
	if len(data) > maxFileBytes {
		return nil, place{file: file}.refuse(fmt.Sprintf("the file is larger than %d MiB", maxFileBytes>>20),
			"check that it is the config file; defaults and schema.* patterns shorten a long one")
	}
	content, err := decodeText(file, data)
	if err != nil {
		return nil, err
	}
	document, err := parseYAML(file, content)
	if err != nil {
		return nil, err
	}
	builder := treeBuilder{file: file, problems: p}
	return builder.build(document, 0)
}

func (d *decoder) readConfig(root *node) *Config {
	c := &Config{
		Source:   Source{MaxConnections: 5, TransactionWait: time.Minute, LockTimeout: time.Minute, ReadTimeout: time.Hour},
		Target:   Target{Schema: "landing", Heartbeat: DefaultHeartbeat},
		Timezone: "UTC",
	}
	d.readSection("", root, c.keys())
	c.Temporal.TaskQueue = cmp.Or(c.Temporal.TaskQueue, "tidemark-"+c.Name)
	c.Target.BronzeSchema = cmp.Or(c.Target.BronzeSchema, c.Target.Schema+"_bronze")
	d.zone, _ = time.LoadLocation(c.Timezone) // parseZone has loaded it once
	return c
}

package localtemporal

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

const (
	// stateVersion is recorded beside the database, because nothing migrates one. Its format is raised by a
	// release whose histories an older one cannot replay.
	stateVersion    = "format 2" + schemaVersions
	release1Version = "format 1" + schemaVersions
	schemaVersions  = ", schema " + sqliteschema.Version + ", visibility " + sqliteschema.VisibilityVersion

	// NamespaceRetention is how long a new folder's server keeps a run that has closed, unless that is deleted sooner.
	NamespaceRetention = 45 * 24 * time.Hour

	startAfresh = "move the folder away: loaded tables are then held until `tidemark reseed TABLE --from-target`"
)

var searchAttributes = map[string]enumspb.IndexedValueType{
	"TidemarkTable":     enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	"TidemarkState":     enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	"TidemarkAttention": enumspb.INDEXED_VALUE_TYPE_KEYWORD_LIST,
}

// prepareDatabase creates the database, or checks that this build can read it. A host that may run workflows
// first marks an older folder as this build's.
func (f folder) prepareDatabase(lookOnly bool) error {
	if !Exists(string(f)) {
		if err := f.createDatabase(); err != nil {
			return unusable(err)
		}
		return nil
	}
	content, err := os.ReadFile(f.path(versionFile))
	if err != nil {
		return fault.Wrap(fault.Setup, fmt.Errorf("the version of Temporal's state is unknown: %w", err),
			"restore that file, or "+startAfresh)
	}
	switch found := strings.TrimSpace(string(content)); {
	case found != stateVersion && found != release1Version:
		return fault.New(fault.Setup,
			fmt.Sprintf("Temporal's state in %s is %.80q, but this tidemark reads %q", f, found, stateVersion),
			"use the release that wrote it, or "+startAfresh)
	case found == release1Version && !lookOnly:
		if err := f.writeVersion(); err != nil {
			return unusable(err)
		}
	}
	return nil
}

// writeVersion renames a draft, so that a crash leaves the old version or the new one.
func (f folder) writeVersion() error {
	draft := f.path(versionFile + ".new")
	if err := writeDurably(draft, stateVersion+"\n"); err != nil {
		return err
	}
	return os.Rename(draft, f.path(versionFile))
}

// createDatabase builds a draft and renames it, so that a crash leaves a whole database or none.
func (f folder) createDatabase() error {
	draft := f.path(databaseFile + ".new")
	for _, leftover := range []string{draft, f.path(databaseFile + "-wal"), f.path(databaseFile + "-shm")} {
		if err := os.RemoveAll(leftover); err != nil {
			return err
		}
	}
	// SQLite gives its side files the database's mode.
	file, err := os.OpenFile(draft, os.O_CREATE|os.O_WRONLY, privateFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	store := sqliteStore(draft, "off", "off")
	if err := sqliteschema.SetupSchema(store); err != nil {
		return err
	}
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, namespace, false, searchAttributes)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(NamespaceRetention)
	if err := sqliteschema.CreateNamespaces(store, ns); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), f.writeVersion()); err != nil {
		return err
	}
	return os.Rename(draft, f.path(databaseFile))
}

func writeDurably(path, content string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, privateFile)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// store survives a killed process without an fsync on each commit. A power cut can lose the last
// commits but not corrupt the file, and state that is behind the target's receipts is safe.
func (f folder) store() *config.SQL {
	return sqliteStore(f.path(databaseFile), "wal", "normal")
}

var storesOpened atomic.Int64

func sqliteStore(path, journalMode, synchronous string) *config.SQL {
	return &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: (&url.URL{Path: path}).EscapedPath(), // it becomes part of a file: URI
		ConnectAttributes: map[string]string{
			"mode":         "rw",
			"journal_mode": journalMode,
			"synchronous":  synchronous,
			"busy_timeout": "10000",
			// The server keeps one connection per DSN until the process ends. SQLite ignores this
			// pragma, which stops a later start from getting a connection to a deleted file.
			"tidemark_store": strconv.FormatInt(storesOpened.Add(1), 10),
		},
	}
}

// probe opens the database. If the server met a damaged one first, it would fill the terminal with its wiring.
func probe(store *config.SQL) error {
	db, err := sql.NewSQLDB(sqlplugin.DbKindMain, store, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	return db.Close()
}

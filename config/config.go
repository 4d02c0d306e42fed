package config

import (
	"path/filepath"
	"time"
)

// Config is a validated config file with its defaults applied.
type Config struct {
	// Path is the file's absolute path. Relative paths in the file start at its folder.
	Path     string
	Name     string
	Temporal Temporal
	Source   Source
	Target   Target
	// Timezone is the IANA zone of deadlines and periods.
	Timezone string
	Notify   []Endpoint
	Worker   Worker
	// MaskKey keys the hash of masked columns.
	MaskKey Secret
	// Signers is the absolute path of an OpenSSH allowed_signers file. With it, every sign-off needs a key that it lists.
	Signers string
	// Tables may hold patterns, which Expand replaces with the tables that they match.
	Tables []Table

	// origins says, by table ID, what Expand must know about an entry besides its settings.
	origins map[string]origin
	// excluded is exclude_tables, and leftOut the tables that ExpandAround found no name for.
	excluded []Glob
	leftOut  []LeftOut
	groups   []Group
	// skipped are the tables that the patterns found, and exclude_tables kept out.
	skipped []Table
	// entries is Tables as it was before its patterns were expanded.
	entries []Table
}

// StateDir is the folder beside the config file in which Tidemark keeps its local state.
func (c *Config) StateDir() string { return filepath.Join(filepath.Dir(c.Path), ".tidemark") }

// Temporal names a cluster. Without an address here or in the environment, Temporal is embedded.
type Temporal struct {
	Address   string
	Namespace string
	// TaskQueue defaults to "tidemark-" and the pipeline's name.
	TaskQueue string
	// HeartbeatTimeout is how long a silent worker keeps a step before another may take it. Zero is the default.
	HeartbeatTimeout time.Duration
	// Retention is how long the embedded server keeps a workflow that has ended. Zero is DefaultTemporalRetention.
	Retention time.Duration
}

// Source is the PostgreSQL database.
type Source struct {
	URL Secret
	// PasswordCommand, if set, prints the password for each new connection.
	PasswordCommand Command
	// SSH, if set, is the bastion through which every connection goes.
	SSH *SSH
	// MaxConnections bounds a worker's connections across all tables, one of which watches for
	// waiting locks. The default is 5.
	MaxConnections int
	// TransactionWait bounds how long a first watermark waits for a transaction that hides its start.
	// The default is one minute.
	TransactionWait time.Duration
	// LockTimeout bounds how long a read waits for a table's lock. The default is one minute.
	LockTimeout time.Duration
	// ReadTimeout ends a connection on which an awaited answer has stalled. The default is one hour.
	ReadTimeout time.Duration
}

// SSH is a bastion. Its paths are absolute.
type SSH struct {
	// Host is HOST or HOST:PORT.
	Host, User string
	// KeyFile is the private key. Without one, the agent at SSH_AUTH_SOCK signs in.
	KeyFile       string
	KeyPassphrase Secret
	// KnownHosts defaults to ~/.ssh/known_hosts.
	KnownHosts string
}

// Target is the warehouse: DuckDB or Snowflake, never both.
type Target struct {
	// DuckDB is the database file's absolute path.
	DuckDB string
	// DuckDBMemory is DuckDB's memory limit in bytes; zero leaves the choice to Tidemark.
	DuckDBMemory int64
	// ReceiptRetention is how long receipts are kept; zero is for ever.
	ReceiptRetention time.Duration

	Snowflake    *Snowflake
	Schema       string
	BronzeSchema string
	// Heartbeat is how often a sync that finds no change still commits to Snowflake. Zero means never.
	Heartbeat time.Duration
}

// DefaultHeartbeat is that of a config without target.heartbeat.
const DefaultHeartbeat = time.Hour

// Snowflake says how to sign in: by DSN, by an entry of connections.toml, or by the other fields.
type Snowflake struct {
	Account, User, Role, Warehouse, Database string
	// PrivateKeyFile is an absolute path.
	PrivateKeyFile       string
	PrivateKeyPassphrase Secret
	Token                Secret
	Connection           string
	DSN                  Secret
	// WorkloadIdentity is aws, azure, gcp, or oidc, whose identity token is Token.
	WorkloadIdentity string
	// Stage, if set, takes the place of the internal stage.
	Stage *Stage
}

// Worker holds the addresses that the worker command serves.
type Worker struct {
	// Listen serves /metrics, /healthz and /readyz. Empty means loopback, on port 9464 if it is free.
	Listen string
	// UIPort is the embedded Temporal UI's loopback port. Zero means 8233 if it is free.
	UIPort int
}

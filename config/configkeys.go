package config

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

const maxPort = 65535

var pipelineName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// keys binds the top level of the file to c.
func (c *Config) keys() []key {
	readLast := func(*decoder, string, *node) {}
	return []key{
		{"name", parsed(textForm, &c.Name, parsePipelineName)},
		{"temporal", section(
			key{"address", optionalText(&c.Temporal.Address)},
			key{"namespace", optionalText(&c.Temporal.Namespace)},
			key{"task_queue", optionalText(&c.Temporal.TaskQueue)},
			key{"heartbeat_timeout", positiveDuration(&c.Temporal.HeartbeatTimeout)},
			key{"retention", parsed(textForm, &c.Temporal.Retention, parseTemporalRetention)},
		)},
		{"source", section(
			key{"url", secret(&c.Source.URL, checkSourceURL)},
			key{"password_command", command(&c.Source.PasswordCommand, "[vault, kv, get, -field=password, secret/db]")},
			key{"password_timeout", positiveDuration(&c.Source.PasswordCommand.Timeout)},
			key{"ssh", bastion(&c.Source.SSH)},
			key{"max_connections", count(&c.Source.MaxConnections, 1, 1000)},
			key{"transaction_wait", parsed(textForm, &c.Source.TransactionWait, ParseDuration)},
			key{"lock_timeout", positiveDuration(&c.Source.LockTimeout)},
			key{"read_timeout", positiveDuration(&c.Source.ReadTimeout)},
		)},
		{"target", section(
			key{"duckdb", filePath(&c.Target.DuckDB)},
			key{"duckdb_memory", parsed(numberForm, &c.Target.DuckDBMemory, parseSize)},
			key{"receipt_retention", parsed(textForm, &c.Target.ReceiptRetention, parseRetention)},
			key{"snowflake", snowflake(&c.Target.Snowflake)},
			key{"schema", text(&c.Target.Schema)},
			key{"bronze_schema", text(&c.Target.BronzeSchema)},
			key{"heartbeat", durationOrNever(&c.Target.Heartbeat)},
		)},
		{"timezone", parsed(textForm, &c.Timezone, parseZone)},
		{"notify", endpoints(&c.Notify)},
		{"worker", section(
			key{"listen", parsed(numberForm, &c.Worker.Listen, parseListen)},
			key{"ui_port", count(&c.Worker.UIPort, 0, maxPort)},
		)},
		{"mask_key", secret(&c.MaskKey, nil)},
		{"signers", filePath(&c.Signers)},
		{"defaults", setting{form: defaultsForm, keys: new(Table).sharedKeys(), read: readLast}},
		{"groups", setting{form: sectionsByNameForm, keys: new(groupEntry).keys(), read: readLast}},
		{"tables", setting{form: tablesForm, keys: new(Table).keys(), read: readLast}},
		{"exclude_tables", globs(&c.excluded)},
	}
}

func snowflake(into **Snowflake) setting {
	s := new(Snowflake)
	return optionalSection(into, s,
		key{"account", text(&s.Account)},
		key{"user", text(&s.User)},
		key{"role", optionalText(&s.Role)},
		key{"warehouse", optionalText(&s.Warehouse)},
		key{"database", text(&s.Database)},
		key{"private_key_file", filePath(&s.PrivateKeyFile)},
		key{"private_key_passphrase", secret(&s.PrivateKeyPassphrase, nil)},
		key{"token", secret(&s.Token, nil)},
		key{"workload_identity", choice(func(word string) { s.WorkloadIdentity = word }, "aws", "azure", "gcp", "oidc")},
		key{"connection", text(&s.Connection)},
		key{"dsn", secret(&s.DSN, nil)},
		key{"stage", stage(&s.Stage)},
	)
}

func bastion(into **SSH) setting {
	s := new(SSH)
	return optionalSection(into, s,
		key{"host", parsed(textForm, &s.Host, parseBastion)},
		key{"user", text(&s.User)},
		key{"key_file", filePath(&s.KeyFile)},
		key{"key_passphrase", secret(&s.KeyPassphrase, nil)},
		key{"known_hosts", filePath(&s.KnownHosts)},
	)
}

// optionalSection leaves into nil unless the file has the section, whose keys are bound to value.
func optionalSection[T any](into **T, value *T, keys ...key) setting {
	bound := section(keys...)
	bound.read = func(d *decoder, path string, n *node) {
		*into = value
		d.readSection(path, n, bound.keys)
	}
	return bound
}

func parsePipelineName(s string) (string, error) {
	if !pipelineName.MatchString(s) {
		return "", usage(fmt.Sprintf("%q cannot name a pipeline", s), "use up to 100 ASCII letters, digits, hyphens, underscores and dots: the name is part of workflow ids")
	}
	return s, nil
}

// parseListen takes a lone port to mean loopback.
func parseListen(s string) (string, error) {
	address := strings.TrimSpace(s)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", usage(fmt.Sprintf("%q is not an address to listen on", s), "write HOST:PORT, such as 127.0.0.1:9464")
	}
	return address, nil
}

package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Fingerprint hashes the settings that a worker takes from its own config, so that a command can tell
// whether a running worker would read and write where it expects. Tables travel with each request, and
// alerts go wherever the worker sends them, so neither counts. Nor does what a worker reads again for
// each connection: the content of a file, and the password from a command.
func (c *Config) Fingerprint() (string, error) {
	source, target := c.Source, c.Target
	parts := []string{
		c.Name, c.Temporal.TaskQueue, c.Timezone, target.DuckDB, target.Schema, target.BronzeSchema,
		fmt.Sprint(source.MaxConnections, source.TransactionWait, source.LockTimeout, source.ReadTimeout, target.DuckDBMemory),
		revealed(c.MaskKey),
	}
	needed := []Secret{source.URL}
	if s := target.Snowflake; s != nil {
		parts = append(parts, s.Account, s.User, s.Role, s.Warehouse, s.Database, s.PrivateKeyFile, s.Connection)
		if s.WorkloadIdentity != "" {
			parts = append(parts, s.WorkloadIdentity)
		}
		if target.Heartbeat != DefaultHeartbeat {
			parts = append(parts, target.Heartbeat.String())
		}
		needed = append(needed, s.PrivateKeyPassphrase, s.Token, s.DSN)
		if stage := s.Stage; stage != nil {
			parts, needed = append(parts, stage.Name, stage.Region, stage.Endpoint), append(needed, stage.secrets()...)
		}
	}
	if target.ReceiptRetention != 0 {
		parts = append(parts, "receipts for "+target.ReceiptRetention.String())
	}
	if ssh := source.SSH; ssh != nil {
		parts = append(parts, ssh.Host, ssh.User)
	}
	if slices.ContainsFunc(c.Tables, func(t Table) bool { return len(t.Mask) > 0 }) {
		if _, err := c.MaskKey.Reveal(); err != nil {
			return "", err
		}
	}
	for _, secret := range needed {
		value, err := secret.reveal(secret.namingFiles)
		if err != nil {
			return "", err
		}
		parts = append(parts, value)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16]), nil
}

package config

import "strings"

// checkConfig checks the settings outside tables against each other.
func checkConfig(p *problems, c *Config, root *node) {
	if c.Name == "" {
		p.add(root.placeOf("name"), "name is missing", "name the pipeline, as in name: finance")
	}
	if !c.Source.URL.IsSet() {
		p.add(root.placeOf("source"), "source.url is missing", "under source, write url: ${SOURCE_URL}")
	}
	if tables := root.get("tables"); tables == nil || len(tables.asList()) == 0 {
		p.add(root.placeOf("tables"), "no table is listed", "under tables, write - name: public.TABLE, or - public.* for all of them")
	}
	if ssh := c.Source.SSH; ssh != nil {
		checkBastion(p, ssh, root.placeOf("source", "ssh"))
	}
	checkTarget(p, c.Target, root)
	for i, endpoint := range c.Notify {
		checkEndpoint(p, endpoint, root.get("notify").asList()[i].at)
	}
}

func checkBastion(p *problems, s *SSH, at place) {
	if s.Host == "" {
		p.add(at, "source.ssh.host is missing", "name the bastion, as in host: bastion.example.com:22")
	}
	if s.User == "" {
		p.add(at, "source.ssh.user is missing", "name the account on the bastion, as in user: tidemark")
	}
	if s.KeyFile == "" && s.KeyPassphrase.IsSet() {
		p.add(at, "source.ssh has key_passphrase but no key_file", "name the key's file, or remove the passphrase to use the agent")
	}
}

func checkTarget(p *problems, t Target, root *node) {
	switch {
	case t.DuckDB == "" && t.Snowflake == nil:
		p.add(root.placeOf("target"), "there is no target", "under target, write duckdb: warehouse.duckdb, or a snowflake section")
	case t.DuckDB != "" && t.Snowflake != nil:
		p.add(root.placeOf("target", "snowflake"), "target has both duckdb and snowflake", "keep one; a second target needs a config of its own")
	case t.Snowflake != nil:
		checkSignIn(p, t.Snowflake, root.placeOf("target", "snowflake"))
		if stage := t.Snowflake.Stage; stage != nil {
			checkStage(p, stage, root.placeOf("target", "snowflake", "stage"))
		}
	}
	if strings.EqualFold(t.Schema, t.BronzeSchema) {
		p.add(root.placeOf("target", "bronze_schema"), "target.bronze_schema is the same as target.schema, and every load empties bronze",
			"choose another schema, or remove the key")
	}
}

func checkWorkloadIdentity(p *problems, s *Snowflake, hasBase bool, at place) {
	switch {
	case s.PrivateKeyFile != "" || s.PrivateKeyPassphrase.IsSet():
		p.add(at, "target.snowflake has two ways to sign in: a private key and workload_identity", "keep one")
	case s.Token.IsSet() != (s.WorkloadIdentity == "oidc"):
		p.add(at, "target.snowflake.workload_identity needs a token for oidc, and takes none otherwise", "add or remove token")
	case !hasBase && (s.Account == "" || s.Database == ""):
		p.add(at, "target.snowflake.workload_identity needs account and database", "add them")
	}
}

// checkSignIn lets a DSN or a connection say where to go, and a key or a token stand beside it.
func checkSignIn(p *problems, s *Snowflake, at place) {
	hasKey, hasBase := s.PrivateKeyFile != "", s.DSN.IsSet() || s.Connection != ""
	switch {
	case hasKey && s.Token.IsSet():
		p.add(at, "target.snowflake has two ways to sign in: private_key_file and token", "keep one")
	case s.DSN.IsSet() && s.Connection != "":
		p.add(at, "target.snowflake has two ways to sign in: connection and dsn", "keep one")
	case s.WorkloadIdentity != "":
		checkWorkloadIdentity(p, s, hasBase, at)
	case !hasKey && !hasBase && !s.Token.IsSet():
		p.add(at, "target.snowflake has no way to sign in", "give one of private_key_file, token, workload_identity, connection and dsn")
	case !hasKey && s.PrivateKeyPassphrase.IsSet():
		p.add(at, "target.snowflake has private_key_passphrase but no private_key_file", "name the key's file, or remove the passphrase")
	case !hasBase:
		for _, needed := range [][2]string{{"account", s.Account}, {"user", s.User}, {"database", s.Database}} {
			if needed[1] == "" {
				p.add(at, "target.snowflake."+needed[0]+" is missing", "add it: a key or a token needs account, user and database")
			}
		}
	}
}

package snowflake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// entry is one table of connections.toml. The driver's own reader picks its entry by an environment
// variable, and cannot decrypt a key.
type entry struct {
	Account        string `toml:"account"`
	Region         string `toml:"region"`
	Host           string `toml:"host"`
	Port           port   `toml:"port"`
	Protocol       string `toml:"protocol"`
	User           string `toml:"user"`
	Username       string `toml:"username"`
	Role           string `toml:"role"`
	Warehouse      string `toml:"warehouse"`
	Database       string `toml:"database"`
	Authenticator  string `toml:"authenticator"`
	Password       string `toml:"password"`
	Token          string `toml:"token"`
	TokenFile      string `toml:"token_file_path"`
	PrivateKeyFile string `toml:"private_key_file"`
	PrivateKeyPath string `toml:"private_key_path"`
	Passphrase     string `toml:"private_key_file_pwd"`
}

// port is written with quotes by some of Snowflake's tools and without by others.
type port int

func (p *port) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	*p = port(n)
	return err
}

var authenticators = []gosnowflake.AuthType{
	gosnowflake.AuthTypeSnowflake, gosnowflake.AuthTypeJwt, gosnowflake.AuthTypePat, gosnowflake.AuthTypeOAuth,
	gosnowflake.AuthTypeExternalBrowser, gosnowflake.AuthTypeUsernamePasswordMFA,
}

func namedConnection(name string) (*gosnowflake.Config, error) {
	path := connectionsFile()
	var entries map[string]entry
	text, err := textfile.Read(path)
	if err == nil {
		err = toml.Unmarshal(text, &entries)
	}
	if err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok { // its message quotes the file
			return nil, fault.New(fault.Setup, fmt.Sprintf("%s:%d is not valid TOML", path, syntax.Position.Line),
				"correct that line; text needs quotes")
		}
		return nil, fault.Wrap(fault.Setup, fmt.Errorf("read Snowflake's connections: %w", err),
			"check the file, or set SNOWFLAKE_HOME to the folder that holds it")
	}
	found, ok := entries[name]
	if !ok {
		return nil, fault.New(fault.Usage, fmt.Sprintf("%s has no connection named %q", path, name),
			"set target.snowflake.connection to one of: "+strings.Join(slices.Sorted(maps.Keys(entries)), ", "))
	}
	return found.config()
}

// connectionsFile looks where Snowflake's own tools do.
func connectionsFile() string {
	const file = "connections.toml"
	if dir := os.Getenv("SNOWFLAKE_HOME"); dir != "" {
		return filepath.Join(expandHome(dir), file)
	}
	usual := expandHome(filepath.Join("~", ".snowflake", file))
	settings, err := os.UserConfigDir()
	if err != nil || !exists(filepath.Join(settings, "snowflake", file)) || exists(usual) {
		return usual
	}
	return filepath.Join(settings, "snowflake", file)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func expandHome(path string) string {
	rest, relative := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); relative && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func (e entry) config() (*gosnowflake.Config, error) {
	c := &gosnowflake.Config{
		Host: e.Host, Port: int(e.Port), Protocol: e.Protocol,
		User: cmp.Or(e.User, e.Username), Role: e.Role, Warehouse: e.Warehouse, Database: e.Database,
		Password: e.Password, Token: e.Token, TokenFilePath: expandHome(e.TokenFile),
	}
	setAccount(c, e.Account)
	c.Region = cmp.Or(e.Region, c.Region)

	var err error
	if key := cmp.Or(e.PrivateKeyFile, e.PrivateKeyPath); key != "" {
		c.Authenticator = gosnowflake.AuthTypeJwt
		c.PrivateKey, err = readPrivateKey(expandHome(key), cmp.Or(e.Passphrase, os.Getenv("PRIVATE_KEY_PASSPHRASE")))
		return c, err
	}
	c.Authenticator, err = e.authenticator()
	return c, err
}

func (e entry) authenticator() (gosnowflake.AuthType, error) {
	if e.Authenticator == "" && (e.Token != "" || e.TokenFile != "") {
		return gosnowflake.AuthTypePat, nil
	}
	for _, known := range authenticators {
		if strings.EqualFold(known.String(), cmp.Or(e.Authenticator, "snowflake")) {
			return known, nil
		}
	}
	return 0, fault.New(fault.Usage, fmt.Sprintf("the authenticator %q is not read from connections.toml", e.Authenticator),
		"use target.snowflake.dsn, which takes every authenticator of Snowflake's Go driver")
}

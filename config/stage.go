package config

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Stage is an external stage on S3, which an administrator has made. Its bucket and prefix are read from Snowflake.
type Stage struct {
	// Name is SCHEMA.STAGE or DATABASE.SCHEMA.STAGE, with every part in double quotes.
	Name string
	// Region is the bucket's. Empty leaves it to the AWS SDK's settings.
	Region string
	// Endpoint is a URL that replaces AWS's own.
	Endpoint string
	// Without AccessKeyID, the AWS SDK's default chain finds the credentials.
	AccessKeyID, SecretAccessKey, SessionToken Secret
}

// A quoted part has no slash or quote, because a stage's name is also written inside a path.
const stagePart = `[A-Za-z_][\w$]*|"[^"'/\\\x00-\x1f]+"`

var (
	stageName  = regexp.MustCompile(`^(?:(` + stagePart + `)\.)?(` + stagePart + `)\.(` + stagePart + `)$`)
	regionName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)
)

func stage(into **Stage) setting {
	s := new(Stage)
	return optionalSection(into, s,
		key{"name", parsed(textForm, &s.Name, parseStageName)},
		key{"region", parsed(textForm, &s.Region, parseRegion)},
		key{"endpoint", parsed(textForm, &s.Endpoint, parseStageEndpoint)},
		key{"access_key_id", secret(&s.AccessKeyID, nil)},
		key{"secret_access_key", secret(&s.SecretAccessKey, nil)},
		key{"session_token", secret(&s.SessionToken, nil)},
	)
}

// parseStageName folds a part without quotes to upper case, as Snowflake does.
func parseStageName(s string) (string, error) {
	match := stageName.FindStringSubmatch(strings.TrimPrefix(strings.TrimSpace(s), "@"))
	if match == nil {
		return "", usage(fmt.Sprintf("%q is not a stage's name with its schema", s),
			"write SCHEMA.STAGE or DATABASE.SCHEMA.STAGE, with no path; the bucket is read from the stage")
	}
	var parts []string
	for _, part := range match[1:] {
		if strings.HasPrefix(part, `"`) {
			parts = append(parts, part)
		} else if part != "" {
			parts = append(parts, `"`+strings.ToUpper(part)+`"`)
		}
	}
	return strings.Join(parts, "."), nil
}

func parseRegion(s string) (string, error) {
	if s = strings.TrimSpace(s); !regionName.MatchString(s) {
		return "", usage(fmt.Sprintf("%q is not a region", s), "write the bucket's region, such as eu-west-1")
	}
	return s, nil
}

// parseStageEndpoint never quotes the text, which may hold a key.
func parseStageEndpoint(s string) (string, error) {
	s = strings.TrimSpace(s)
	if err := checkEndpointURL(s); err != nil {
		return "", err
	}
	if u, err := url.Parse(s); err != nil || u.User != nil || strings.ContainsAny(s, "?#") {
		return "", usage("the endpoint has a user, a password or a query", "remove it; keys belong in access_key_id and secret_access_key")
	}
	return s, nil
}

func checkStage(p *problems, s *Stage, at place) {
	if s.Name == "" {
		p.add(at, "target.snowflake.stage.name is missing", "name the external stage, as in name: landing_bronze.tidemark_s3")
	}
	switch {
	case s.AccessKeyID.IsSet() != s.SecretAccessKey.IsSet():
		p.add(at, "target.snowflake.stage has only one of access_key_id and secret_access_key", "give both, or neither to use the AWS SDK's credentials")
	case s.SessionToken.IsSet() && !s.AccessKeyID.IsSet():
		p.add(at, "target.snowflake.stage has session_token but no keys", "add access_key_id and secret_access_key, or remove the token")
	}
}

func (s *Stage) secrets() []Secret {
	if s == nil {
		return nil
	}
	return []Secret{s.AccessKeyID, s.SecretAccessKey, s.SessionToken}
}

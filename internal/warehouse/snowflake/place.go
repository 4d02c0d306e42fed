package snowflake

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/bucket"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

const sameBucket = "check that the endpoint under target.snowflake.stage, or AWS_ENDPOINT_URL, leads to the store that the stage reads"

// place is where an external stage keeps one pipeline's files.
type place struct {
	bucket *bucket.Bucket
	// prefix is the stage's path in the bucket, and root the pipeline's folder in the stage.
	prefix, root string
}

func (p *place) key(path string) string { return p.prefix + p.root + path }

// locate asks Snowflake once, with statements that wake no warehouse.
func (s *externalSession) locate(ctx context.Context) (*place, error) {
	t := s.external
	if known := t.place.Load(); known != nil {
		return known, nil
	}
	url, err := s.stageURL(ctx)
	if err != nil {
		return nil, err
	}
	name, prefix, err := parseStageURL(url, t.settings)
	if err != nil {
		return nil, err
	}
	at := &place{prefix: prefix}
	if at.root, err = s.root(ctx); err != nil {
		return nil, err
	}
	if at.bucket, err = bucket.Open(ctx, name, t.settings); err != nil {
		return nil, err
	}
	t.place.Store(at)
	return at, nil
}

// stageURL is empty for an internal stage.
func (s *externalSession) stageURL(ctx context.Context) (string, error) {
	name := s.external.settings.Name
	lines, err := s.report(ctx, "DESCRIBE STAGE "+name)
	if isMissing(err) || numberOf(err) == codeNoPrivilege {
		return "", fault.New(fault.Setup, fmt.Sprintf("the stage %s does not exist, or the role may not use it", name),
			"have an administrator create it, and grant the role USAGE on it, its schema and its database; see docs/s3-stage.md")
	}
	if err != nil {
		return "", s.fail(ctx, err)
	}
	for _, line := range lines {
		if line["parent_property"] != "STAGE_LOCATION" || line["property"] != "URL" {
			continue
		}
		// The documentation shows a JSON list of one URL. Anything else is taken for the URL itself.
		var urls []string
		if json.Unmarshal([]byte(line["property_value"]), &urls) != nil || len(urls) > 1 {
			return line["property_value"], nil
		}
		return strings.Join(urls, ""), nil
	}
	return "", nil
}

var s3URL = regexp.MustCompile(`^(?i:s3(gov|china|compat)?)://([^/]+)/?(.*)$`)

func parseStageURL(url string, settings config.Stage) (name, prefix string, err error) {
	refuse := func(cause, remedy string) (string, string, error) {
		return "", "", fault.New(fault.Setup, "the stage "+settings.Name+" "+cause, remedy)
	}
	const nameAnother = "name a stage whose URL begins with s3://, or remove target.snowflake.stage to use an internal one"
	match := s3URL.FindStringSubmatch(url)
	switch {
	case url == "":
		return refuse("is internal", nameAnother)
	case match == nil:
		return refuse("is not on S3, but at "+url, nameAnother)
	case strings.EqualFold(match[1], "compat") && settings.Endpoint == "":
		// The files would otherwise go to whoever has a bucket of that name on AWS.
		return refuse("is in an S3-compatible store", "set target.snowflake.stage.endpoint to that store's URL")
	case match[3] != "" && !strings.HasSuffix(match[3], "/"):
		return refuse("has the URL "+url+", which is a prefix of names and not a folder", "have an administrator add a slash to the end of its URL")
	}
	return match[2], match[3], nil
}

// root keeps apart pipelines that share a stage, even those of one name in two databases or accounts.
func (s *externalSession) root(ctx context.Context) (string, error) {
	var owner string
	err := s.Query(ctx, "SELECT CURRENT_REGION(), CURRENT_ACCOUNT(), CURRENT_DATABASE()", nil, func(row [][]byte) error {
		owner = fmt.Sprintf("%q %q", row, s.external.bronzeSchema)
		return nil
	})
	sum := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("tidemark/%s-%x/", s.external.pipeline, sum[:8]), err
}

// failRead is fail for a statement that reads the stage. The usual remedies would mislead for an external one.
func (s *session) failRead(ctx context.Context, err error) error {
	failure := s.fail(ctx, err)
	known, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	if !ok || !s.target.dialect.external {
		return failure
	}
	cause := "Snowflake: " + s.conn.secrets.redact(err)
	switch {
	case known.Number == 100112:
		return fault.New(fault.Transient, cause, "the next attempt uploads it again; if this lasts, "+sameBucket)
	case known.Number == 3167, known.Number == 91003, known.Number == 100089 && known.SQLState == "42501":
		return fault.New(fault.Setup, cause,
			"let Snowflake assume the storage integration's role, and allow that role s3:ListBucket and s3:GetObject; see docs/s3-stage.md")
	default:
		return failure
	}
}

package snowflake_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/s3test"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
	"github.com/tidemark-dev/tidemark/job"
)

// external is an account whose stage is in a bucket of its own.
type external struct {
	t      *testing.T
	server *snowtest.Server
	bucket s3test.Bucket
	stage  config.Stage
}

func TestAnExternalStage(t *testing.T) {
	t.Parallel()
	s3 := s3test.New(t)
	for name, test := range map[string]func(external, *s3test.Server){
		"contract": passesTheContract, "large": takesLargeFiles, "sweep": sweepsOnlyWhatCannotCommit,
		"check": checkNamesTheRemedy, "copy": copyNamesTheRemedy,
	} {
		t.Run(name, func(t *testing.T) {
			e := external{t: t, server: snowtest.New(t), bucket: s3.NewBucket(t, name), stage: config.Stage{
				Name: `"ADMIN"."PUBLIC"."LAKE"`, Endpoint: s3.Endpoint,
				AccessKeyID: config.NewSecret(s3test.Worker.ID), SecretAccessKey: config.NewSecret(s3test.Worker.Secret),
			}}
			e.point("in/", e.bucket.As(s3test.Reader))
			test(e, s3)
		})
	}
}

// point sets the stage's prefix, and what Snowflake finds under the bucket's name.
func (e external) point(prefix string, seen s3test.Bucket) {
	e.server.SetExternalStage("ADMIN.PUBLIC", "LAKE", "s3://"+e.bucket.Name+"/"+prefix, seen)
}

func (e external) settings() config.Snowflake {
	settings := byDSN(e.server.DSN())
	settings.Stage = &e.stage
	return settings
}

// store is that of another worker each time.
func (e external) store(pipeline string) *warehouse.Store {
	target, err := snowflake.Open(config.Target{Snowflake: new(e.settings()), BronzeSchema: "bronze"}, pipeline)
	require.NoError(e.t, err)
	e.t.Cleanup(func() { require.NoError(e.t, target.Close()) })
	return warehouse.NewStore(target, "landing", "bronze")
}

func (e external) fixture() fixture {
	f := fixture{e.t, e.server, openWith(e.t, e.settings(), "bronze")}
	run(e.t, f.session(), `CREATE SCHEMA "BRONZE"`, `CREATE TABLE "BRONZE"."THINGS" ("ID" NUMBER(38,0))`)
	return f
}

func passesTheContract(e external, _ *s3test.Server) {
	t := e.t
	e.server.Behave(snowtest.Behaviour{ForgetsAborts: true, RoundsFloatText: true})
	e.bucket.Write(t, "in/theirs.parquet")
	runContract(t, e.settings())
	require.Equal(t, []string{"in/theirs.parquet"}, e.bucket.Keys(t))

	var further []string
	usual, asInternal := shapesIn(t, goldenFile), rewrites(`@"ADMIN"."PUBLIC"."LAKE"`, `@"LANDING_BRONZE"."_TM_STAGE"`)
	for _, statement := range e.server.Statements() {
		require.NotRegexp(t, `^(PUT|REMOVE|CREATE STAGE)|_TM_STAGE|`+s3test.Worker.ID, statement)
		if !usual[shapeOf(steady(asInternal(statement)))] {
			further = append(further, statement)
		}
	}
	requireGolden(t, externalFile, further)

	_, err := e.fixture().session().Exec(t.Context(), `PUT 'file:///a' '@ADMIN.PUBLIC.LAKE/a/'`)
	require.ErrorContains(t, err, "091003")
}

func takesLargeFiles(e external, _ *s3test.Server) {
	t, f := e.t, e.fixture()
	e.point("a b/größe+100%/", e.bucket.As(s3test.Reader))
	// Larger than a file at which a load starts the next one.
	large := f.parquet(t.TempDir(), "large.parquet", "SELECT i AS c0, hash(i) AS a, hash(-i) AS b, hash(i, i) AS c, hash(i, 1) AS d FROM range(1, 4000001) AS r(i)")
	info, err := os.Stat(large)
	require.NoError(t, err)
	require.Greater(t, info.Size(), int64(120_000_000))

	session := f.session()
	staged, err := session.Stage(t.Context(), "things/1/", []string{large, f.parquet(t.TempDir(), "large.parquet", "SELECT 0 AS c0")})
	require.NoError(t, err)
	_, err = session.Copy(t.Context(), copyIDs(staged))
	require.NoError(t, err)
	require.Equal(t, []string{"4000001", "8000002000000"}, cells(t, session, `SELECT COUNT(*), SUM("ID") FROM `+things.String()))
	require.NoError(t, session.Unstage(t.Context(), "things/1/"))
	require.Empty(t, e.bucket.Keys(t))
}

func sweepsOnlyWhatCannotCommit(e external, _ *s3test.Server) {
	t := e.t
	file := filepath.Join(t.TempDir(), "f.parquet")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	claim := func(r *warehouse.Replica) job.Lease {
		survey, err := r.Survey(t.Context())
		require.NoError(t, err)
		epoch, err := r.TakeEpoch(t.Context(), survey)
		require.NoError(t, err)
		return job.Lease{Epoch: epoch, Seq: survey.Seq()}
	}
	load := func(r *warehouse.Replica, lease job.Lease, files ...string) error {
		id := rand.Text()
		_, err := r.Load(t.Context(), warehouse.Batch{
			ID: id, Lease: lease, Rows: warehouse.Rows{Paths: files, Folder: "_/" + id + "/"}, Transitions: []ledger.Transition{ledger.Reseed{}},
		})
		return err
	}
	replica := func(e external, pipeline, table string) *warehouse.Replica {
		return e.store(pipeline).Replica(table, schema.Layout{})
	}

	slow := replica(e, "finance", "ü")
	lease := claim(slow)
	stall, ended := e.server.Inject(snowtest.Fault{Match: "^BEGIN", Kind: snowtest.Stall}), make(chan error, 1)
	go func() { ended <- load(slow, lease, file) }()
	select {
	case <-stall.Fired():
	case err := <-ended:
		require.FailNow(t, "the load did not wait", "%v", err)
	}
	live := e.bucket.Keys(t)
	require.Len(t, live, 1)
	listed, err := slow.ExternalFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"s3://sweep/" + live[0]}, listed)

	same := replica(e, "finance", "ü")
	require.NoError(t, load(same, lease, file))
	require.Equal(t, live, e.bucket.Keys(t), "after another chunk of that job")

	elsewhere := e
	elsewhere.server = snowtest.New(t)
	elsewhere.point("in/", e.bucket.As(s3test.Reader))
	for what, other := range map[string]*warehouse.Replica{
		"table": replica(e, "finance", "ö"), "pipeline": replica(e, "sales", "ä"), "account": replica(elsewhere, "finance", "ü"),
	} {
		later := claim(other)
		require.Greater(t, later.Epoch, lease.Epoch)
		require.NoError(t, load(other, later, file))
		require.Equal(t, live, e.bucket.Keys(t), "after a load of another "+what)
	}

	theirs := path.Dir(live[0]) + "/theirs.parquet"
	e.bucket.Write(t, theirs)
	require.NoError(t, load(same, claim(same)))
	require.Equal(t, []string{theirs}, e.bucket.Keys(t), "after the next job, though it had no rows")
	stall.Release()
	require.Equal(t, fault.Fenced, fault.ClassOf(<-ended))
}

func checkNamesTheRemedy(e external, s3 *s3test.Server) {
	t := e.t
	place, err := e.store("finance").CheckStage(t.Context())
	require.NoError(t, err)
	require.Contains(t, place, "s3://check/in/tidemark/finance-")
	require.Zero(t, e.server.Usage().WarehouseStatements)

	run(t, e.fixture().session(), `CREATE STAGE "BRONZE"."INSIDE"`)
	wrong := s3test.Keys{ID: "NOSUCHKEYID", Secret: "wrong-s3cr3t"}
	signAs := func(id, secret string) func(*external) {
		return func(e *external) {
			e.stage.AccessKeyID, e.stage.SecretAccessKey = config.NewSecret(id), config.NewSecret(secret)
		}
	}
	for _, c := range []struct {
		change        func(*external)
		cause, remedy string
	}{
		{func(e *external) { e.stage.Name = `"BRONZE"."NONE"` }, "does not exist", "grant the role USAGE"},
		{func(e *external) { e.stage.Name = `"BRONZE"."INSIDE"` }, "is internal", "remove target.snowflake.stage"},
		{signAs(wrong.ID, wrong.Secret), "InvalidAccessKeyId", "check the keys"},
		{signAs(s3test.Worker.ID, wrong.Secret), "SignatureDoesNotMatch", "check the keys"},
		{signAs(s3test.Reader.ID, s3test.Reader.Secret), "AccessDenied", "allow the worker s3:PutObject"},
		{func(e *external) { e.point("in/", s3.NewBucket(t, "another")) }, "does not see the file", "leads to the store"},
		{func(e *external) { e.point("in/", e.bucket.As(wrong)) }, "Access Denied", "storage integration's role"},
	} {
		changed := e
		c.change(&changed)
		_, err := changed.store("finance").CheckStage(t.Context())
		requireFault(t, err, fault.Setup, c.cause)
		require.ErrorContains(t, err, c.remedy)
		require.NotRegexp(t, "s3cr3t|KEYID", fmt.Sprintf("%+v", err))
		require.Empty(t, e.bucket.Keys(t))
	}
}

func copyNamesTheRemedy(e external, _ *s3test.Server) {
	t, f := e.t, e.fixture()
	files := []string{f.parquet(t.TempDir(), "f.parquet", "SELECT 1 AS c0")}
	load := func() error {
		session := f.session()
		staged, err := session.Stage(t.Context(), "things/1/", files)
		require.NoError(t, err)
		_, err = session.Copy(t.Context(), copyIDs(staged))
		require.NoError(t, f.session().Unstage(t.Context(), "things/1/"))
		require.Empty(t, e.bucket.Keys(t))
		return err
	}
	require.NoError(t, load())
	require.NoError(t, load())
	described := slices.DeleteFunc(e.server.Statements(), func(s string) bool { return !strings.HasPrefix(s, "DESCRIBE STAGE") })
	require.Len(t, described, 1)

	e.point("moved/", e.bucket.As(s3test.Reader))
	requireFault(t, load(), fault.Transient, "leads to the store")
	require.NoError(t, load(), "the stage is described again")

	e.point("moved/", e.bucket.As(s3test.Worker))
	requireFault(t, load(), fault.Setup, "s3:GetObject")
}

package source

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

var (
	seed   = flag.Uint64("seed", 1, "of the random migrations and writes")
	rounds = flag.Int("rounds", 3, "of migrations and writes, each followed by a verification")
)

// The ways of finding changes. Each gets only the writes that it promises to see.
const (
	cursor = "cursor"
	sweep  = "sweep"
	log    = "log"
)

// subject is a table under test, and what the test knows of it.
type subject struct {
	name, method string
	partitioned  bool
	// children are its partitions or heirs. The one numbered n holds the ids from 1000n.
	children []int
	label    string
	// unpublished says that a migration has left the publication in no state for another.
	unpublished bool
}

// workload is an application that writes and migrates. Nothing that it does may fail, or wait for long.
type workload struct {
	*rig.Rig
	*rand.Rand
	major    int
	conn     *pgx.Conn
	subjects []*subject
	serial   int
}

func (w *workload) next() int {
	w.serial++
	return w.serial
}

// do runs SQL in which TBL stands for the table.
func (w *workload) do(s *subject, statements ...string) {
	w.T.Helper()
	for _, sql := range statements {
		sql = strings.ReplaceAll(sql, "TBL", s.name)
		w.T.Log(sql)
		w.ExecIn(w.conn, sql)
	}
}

func (w *workload) create(s *subject) {
	virtual, shape := "", ""
	if w.major >= 18 {
		virtual = ", scaled int GENERATED ALWAYS AS (id * 2) VIRTUAL"
	}
	if s.partitioned {
		shape = " PARTITION BY RANGE (id); CREATE TABLE TBL_0 PARTITION OF TBL FOR VALUES FROM (0) TO (1000)"
	}
	s.label = "first"
	w.do(s, "CREATE TYPE TBL_kind AS ENUM ('first'); CREATE TABLE TBL (id int PRIMARY KEY, amount numeric(12,2), kind TBL_kind, ts timestamptz DEFAULT now()"+virtual+")"+shape,
		fill(s, "TBL", 0, 60))
}

func fill(s *subject, table string, from, rows int) string {
	return fmt.Sprintf("INSERT INTO %s (id, amount, kind) SELECT i, i, '%s' FROM generate_series(%d, %d) i", table, s.label, from, from+rows-1)
}

func (w *workload) write(s *subject) {
	some := fmt.Sprintf("id %% 7 = %d", w.IntN(7))
	writes := []string{"UPDATE TBL SET amount = amount + 1, ts = now() WHERE " + some, fill(s, "TBL", 100+w.next()%900, 1) + " ON CONFLICT DO NOTHING"}
	if s.method != cursor {
		writes = append(writes, "UPDATE TBL SET amount = amount - 1 WHERE "+some, "DELETE FROM TBL WHERE id % 3 = 0 AND "+some)
	}
	w.do(s, writes[w.IntN(len(writes))])
}

func (s *subject) attach(n int) string {
	if s.partitioned {
		return fmt.Sprintf("ALTER TABLE TBL ATTACH PARTITION TBL_%d FOR VALUES FROM (%d) TO (%d)", n, 1000*n, 1000*n+1000)
	}
	return fmt.Sprintf("ALTER TABLE TBL_%d INHERIT TBL", n)
}

func (s *subject) detach(n int) string {
	if s.partitioned {
		return fmt.Sprintf("ALTER TABLE TBL DETACH PARTITION TBL_%d", n)
	}
	return fmt.Sprintf("ALTER TABLE TBL_%d NO INHERIT TBL", n)
}

// migrations lists those that a table can take now.
func (w *workload) migrations(s *subject) []func() {
	n := w.next()
	child := fmt.Sprint("TBL_", n)
	plain := func(statements ...string) func() { return func() { w.do(s, statements...) } }
	adding := func(statements ...string) func() {
		return func() {
			w.do(s, statements...)
			s.children = append(s.children, n)
		}
	}
	born := fmt.Sprintf("CREATE TABLE %s (PRIMARY KEY (id)) INHERITS (TBL)", child)
	if s.partitioned {
		born = fmt.Sprintf("CREATE TABLE %s PARTITION OF TBL FOR VALUES FROM (%d) TO (%d)", child, 1000*n, 1000*n+1000)
	}
	list := []func(){
		plain("ALTER TABLE TBL ALTER amount TYPE numeric(14,2) USING amount + 100"),
		plain("VACUUM FULL TBL"),
		plain(fmt.Sprintf("ALTER TABLE TBL ADD extra_%d int DEFAULT %[1]d", n)),
		plain(fmt.Sprintf("ALTER TYPE TBL_kind ADD VALUE 'added_%d'", n)),
		func() {
			w.do(s, fmt.Sprintf("ALTER TYPE TBL_kind RENAME VALUE '%s' TO 'label_%d'", s.label, n))
			s.label = fmt.Sprint("label_", n)
		},
		adding(born, fill(s, child, 1000*n, 5)),
		adding("CREATE TABLE "+child+" (LIKE TBL INCLUDING ALL)", fill(s, child, 1000*n, 5), "UPDATE "+child+" SET ts = '2020-01-01'", s.attach(n)),
	}
	if !s.partitioned {
		list = append(list, plain("CREATE INDEX CONCURRENTLY ON TBL (amount)"))
	}
	if redefine := fmt.Sprintf("ALTER TABLE TBL ALTER scaled SET EXPRESSION AS (id + %d)", n); w.major >= 18 && s.method != log {
		list = append(list, plain(redefine))
	} else if w.major >= 18 && !s.unpublished {
		// PostgreSQL refuses this on a published table. docs/source.md gives the way round.
		name := publicationOf(w.Rig, s.name)
		tables := w.DB.Value(w.T, "SELECT string_agg('ONLY ' || prrelid::regclass, ', ') FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = '"+name+"'")
		list = append(list, plain(fmt.Sprintf("ALTER PUBLICATION %[1]s DROP TABLE %[2]s; %[3]s; ALTER PUBLICATION %[1]s ADD TABLE %[2]s", name, tables, redefine)))
	}
	if s.method != cursor {
		list = append(list, plain("TRUNCATE TBL; "+fill(s, "TBL", 5, 50)))
	}
	if len(s.children) > 0 {
		last := s.children[len(s.children)-1]
		list = append(list, plain(s.detach(last), fmt.Sprintf("UPDATE TBL_%d SET amount = amount + 1", last), s.attach(last)))
		if s.method != cursor {
			list = append(list, func() {
				w.do(s, s.detach(last))
				s.children = s.children[:len(s.children)-1]
			})
		}
	}
	if s.method == log && !s.unpublished {
		list = append(list, w.publicationChanges(s)...)
	}
	return list
}

func (w *workload) publicationChanges(s *subject) []func() {
	const unseen = "UPDATE TBL SET amount = amount + 3 WHERE id % 5 = 0"
	name := publicationOf(w.Rig, s.name)
	alter := "ALTER PUBLICATION " + name
	scripts := [][]string{
		{alter + " SET (publish = 'insert')", unseen, alter + " SET (publish = 'insert, update, delete, truncate')"},
		{alter + " DROP TABLE ONLY TBL", unseen, alter + " ADD TABLE ONLY TBL"},
		{"DROP PUBLICATION " + name, unseen},
	}
	if w.major >= 15 && !s.partitioned {
		scripts = append(scripts, []string{alter + " SET TABLE TBL WHERE (id > 30)", unseen})
	}
	var list []func()
	for _, script := range scripts {
		list = append(list, func() {
			w.do(s, script...)
			s.unpublished = true
		})
	}
	return list
}

func (w *workload) configure(pace int) {
	var tables []string
	for _, s := range w.subjects {
		method := byCursor
		if s.method == log {
			method = byLog
		}
		tables = append(tables, fmt.Sprintf("name: %s, max_rows_per_second: %d, %s", s.name, pace, method))
	}
	w.Configure(tables...)
}

// disturb writes and migrates while a job reads slowly enough to keep a migration waiting, if it did not give way.
func (w *workload) disturb() {
	w.configure(20)
	jobs := [][]string{{"reconcile", "--level", "hashes"}, {"reconcile", "--level", "quick"}, {"close", "2020-01"}}
	job := w.Start(jobs[w.IntN(len(jobs))]...)
	w.Eventually("the job reads", func() bool {
		return job.Exited() || w.DB.Value(w.T, "SELECT count(*) > 0 "+ours+` AND query ~ '^(COPY|SELECT ")'`) == "t"
	})
	for range 3 {
		for _, s := range w.subjects {
			w.write(s)
			migrations := w.migrations(s)
			migrations[w.IntN(len(migrations))]()
			w.write(s)
			time.Sleep(50 * time.Millisecond)
		}
	}
	// The job may end in any way. What it leaves must be right.
	w.configure(0)
	w.Run(0, "apply")
	job.Wait()
}

// settle runs a command, releases holds as they say, and repeats it. Whatever is claimed on the way must be true.
func (w *workload) settle(quietSince time.Time, args ...string) map[string]rig.Table {
	for attempt := 0; ; attempt++ {
		require.Less(w.T, attempt, 4, "the holds do not end")
		process := w.Start(append(args, "--json")...)
		code := process.Wait().Code
		require.Contains(w.T, []int{0, 3}, code, process.Stderr())
		tables := rig.Named(process.Tables(code))
		for _, s := range w.subjects {
			table := tables[s.name]
			verified := table.Verified.Writes.After(quietSince) && table.Verified.Deletes.After(quietSince)
			loaded := s.method != sweep && table.LoadedThrough != nil && table.LoadedThrough.After(quietSince)
			if verified || loaded {
				w.RequireEqual(s.name)
			}
			switch reason := table.Hold.Reason; reason {
			case "":
			case "slot":
				w.Run(0, "reseed", s.name, "--from-target")
			case "deletes":
				w.Run(0, "approve", s.name)
			default:
				require.Fail(w.T, "no migration here calls for this hold", "%s: %s", s.name, table.Hold.Cause)
			}
		}
		if code == 0 {
			return tables
		}
	}
}

// breakWrites runs one of the migrations that docs/source.md warns of. The next job must report it.
func (w *workload) breakWrites() {
	logged := slices.DeleteFunc(slices.Clone(w.subjects), func(s *subject) bool { return s.method != log })
	s := logged[w.IntN(len(logged))]
	leaf := "ONLY TBL"
	if s.partitioned {
		leaf = "TBL_0"
	}
	w.do(s, "ALTER TABLE "+leaf+" REPLICA IDENTITY NOTHING")
	_, err := w.conn.Exec(w.T.Context(), "UPDATE "+s.name+" SET amount = 0")
	require.ErrorContains(w.T, err, "replica identity")
	require.Contains(w.T, w.One(1, "sync", s.name).Error, "is making every UPDATE and DELETE")
	w.do(s, "ALTER TABLE "+leaf+" REPLICA IDENTITY DEFAULT")
}

// read selects by key until the test ends. It queues behind any migration that waits.
func (w *workload) read() {
	conn, stop, stopped := w.Session(impatient), make(chan struct{}), make(chan struct{})
	w.T.Cleanup(func() {
		close(stop)
		<-stopped
	})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Millisecond):
			}
			_, err := conn.Exec(w.T.Context(), "SELECT id FROM "+w.subjects[i%len(w.subjects)].name+" WHERE id = 1")
			if w.T.Context().Err() == nil {
				assert.NoError(w.T, err)
			}
		}
	}()
}

// For a longer run: go test ./e2e/source -run TestRandomMigrations -seed 2 -rounds 20
func TestRandomMigrationsHarmNoApplicationAndLeaveNoFalseClaim(t *testing.T) {
	onEachMajor(t, func(t *testing.T, r *rig.Rig, major int) {
		w := &workload{Rig: r, Rand: rand.New(rand.NewPCG(*seed, uint64(major))), major: major, conn: r.Session(impatient)}
		for _, method := range []string{cursor, sweep, log} {
			w.subjects = append(w.subjects, &subject{name: method + "_parted", method: method, partitioned: true}, &subject{name: method + "_parent", method: method})
		}
		for _, s := range w.subjects {
			w.create(s)
		}
		w.Top = "worker: {listen: '127.0.0.1:0'}"
		w.configure(0)
		w.Worker()
		r.ByName(0, "sync")
		w.read()
		for range *rounds {
			w.disturb()
			quietSince := now(r)
			for name, table := range w.settle(quietSince, "sync") {
				require.True(t, table.LoadedThrough.After(quietSince), name)
			}
			for name, table := range w.settle(quietSince, "reconcile", "--level", "quick") {
				require.True(t, table.Verified.Writes.After(quietSince) && table.Verified.Deletes.After(quietSince), name)
			}
			for _, s := range w.subjects {
				s.unpublished = false
			}
		}
		w.breakWrites()
	})
}

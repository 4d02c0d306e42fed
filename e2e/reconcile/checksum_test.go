package reconcile

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const everyType = `CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE spot AS (x int, y text); CREATE DOMAIN cents AS numeric(12,2);
	CREATE TABLE kinds (id int PRIMARY KEY, small smallint, big bigint, object oid, exact numeric(20,4), bare numeric, wide numeric(60,20), cash money,
		single real, twice float8, words text, padded char(5), flag boolean, day date, clock time, zoned timetz, stamp timestamp, instant timestamptz,
		raw bytea, token uuid, doc json, bin jsonb, list numeric[], span interval, address inet, extent int4range, feeling mood, place spot,
		price cents, secret text, secret_number numeric(6,2), hidden text, rounded numeric(9,4));
	INSERT INTO kinds VALUES (1, -5, 9223372036854775807, 7, 100.5000, 2.0 / 3, 1.5, 12.30, 0.1, 1.5e-7, E'é\t\n\\N "x"', 'ab', true, '2026-03-01',
		'09:30:00.250', '09:30+02', '2026-03-01 09:30:10', '2026-03-01 09:30:00.5+01', '\x00FF', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11',
		'{"b": "\u00e9\n\u001F\/\ud83d\ude00", "a!": [1.50, -0.0, 1E2, 15e299, 1e-40, 1e-37, 1e37, 1e38, true], "a": {}, "\n": null, "Z": []}',
		'{"k": 12345678901234567890123456789012345678}', '{{1.10,NULL},{3,4}}', '1 day 2 hours', '10.0.0.1', '[1,5)', 'calm', '(1,"a b")', 60, 'Ada', 1.50, 'x', 1.005);
	INSERT INTO kinds (id, exact, bare, twice, words, flag, day, clock, instant, raw, doc, list) VALUES
		(2, 0, 'NaN', '-0', '', false, 'infinity', '24:00', '0001-01-01 00:00Z', '', '{"a": 1, "a": 2}', '[0:0]={1}'),
		(3, -0.5, 1e30, 1e21, '\N', NULL, '0001-01-01', '00:00', '-infinity', NULL, '"\ud83d"', '{}');
	INSERT INTO kinds (id, single, twice, doc) VALUES (4, 'NaN', 'Infinity', '1e400'), (5, 1e10, '-Infinity', '0.1234567890123456789e0'), (6, 3.4e38, 1e20, 'null'),
		(7, 1e-6, 1e-6, (repeat('[', 1000) || repeat(']', 1000))::json), (8, 100, 5e-324, (repeat('[', 1001) || repeat(']', 1001))::json), (99, 1, 1, '1');`

func TestTheExampleScriptReproducesAChecksum(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(everyType)
	r.Top = "mask_key: a-long-enough-key-for-the-masks"
	live(r, `name: kinds, where: "id < 99", mask: [secret, secret_number], exclude: [hidden], columns: {rounded: {type: "numeric(9,2)"}}`)
	closed := r.One(0, "close", "2026-03")
	reproduce := func() (string, int) {
		script := exec.Command("python3", "../../examples/checksum.py", closed.Files[1], r.DB.ReaderURL)
		script.Env = append(os.Environ(), "MASK_KEY=a-long-enough-key-for-the-masks")
		out, err := script.CombinedOutput()
		require.NotNil(t, script.ProcessState, err)
		return string(out), script.ProcessState.ExitCode()
	}
	out, code := reproduce()
	require.Zero(t, code, out)
	require.Contains(t, out, readEvidence(t, closed).Checksum.Target)

	r.Exec("UPDATE kinds SET exact = exact + 0.0001 WHERE id = 1")
	out, code = reproduce()
	require.Equal(t, 4, code, out)
}

// The comparison's scan gives the checksum. These are the closes in which it cannot, or does not at first.
func TestAChecksumHasEachRowInScopeOnce(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("crowded", 240)
	r.Items("older", 40)
	var columns strings.Builder
	for i := range 900 {
		fmt.Fprintf(&columns, ", id + %[1]d AS c%[1]d", i)
	}
	r.Bypass("UPDATE older SET ts = '2020-06-01' WHERE id <= 10; CREATE TABLE broad AS SELECT id" + columns.String() + " FROM generate_series(1, 3) AS id")
	tables := []string{"name: broad, key: id", "name: crowded, cursor: ts, backfill: {chunk_rows: 20}, deletes: {max: 1000}", "name: older, cursor: ts, since: 2020-01-01"}
	r.Configure(tables...)
	r.Tables(0, "sync")
	tables[2] = "name: older, cursor: ts, since: 2021-01-01"
	r.Configure(tables...)
	r.Exec("DELETE FROM crowded WHERE id > 40")
	rows := map[string]pair{}
	for _, closed := range r.Tables(0, "close", "2026-03") {
		e := readEvidence(t, closed)
		require.Equal(t, e.Checksum.Target, e.Checksum.Source, closed.Table)
		rows[closed.Table] = e.Rows
	}
	require.Equal(t, map[string]pair{"public.broad": {"3", "3"}, "public.crowded": {"40", "40"}, "public.older": {"30", "30"}}, rows)
}

package reconcile

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

func TestCheckAndAdoptRefuseWhatSnowflakeWouldLoadWrongly(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Items("items", 3)
	r.Configure("name: items, cursor: ts")
	r.Snow.Behave(snowtest.Behaviour{Iceberg: true})
	require.Contains(t, r.Start("check").Wait().Output(), `ALTER SCHEMA "LANDING" SET DEFAULT_METADATA_WRITE_FORMAT`)
	r.Snow.Behave(snowtest.Behaviour{})

	// The test server marks a name in lower case with a tilde, and keeps Snowflake's type in a comment.
	copyByHand(r, "ITEMS", `ID BIGINT NOT NULL, "amount~" DECIMAL(12,2), NOTE VARCHAR, THEIRS INT NOT NULL, FILLED INT DEFAULT 0 NOT NULL`, "VALUES (1, 1.25, 'x', 1, 1)")
	r.Tamper(`COMMENT ON COLUMN LANDING.ITEMS.NOTE IS 'VARCHAR(1) COLLATE ''en-ci'''`)
	shape, refusal := columnsOf(r, "items"), r.One(1, "adopt", "items").Error
	for _, says := range []string{`RENAME COLUMN "amount" TO "AMOUNT"`, `"NOTE" has the collation "en-ci"`, `"THEIRS" DROP NOT NULL`} {
		require.Contains(t, refusal, says)
	}
	require.Equal(t, shape, columnsOf(r, "items"))

	r.Tamper(`ALTER TABLE LANDING.ITEMS RENAME COLUMN "amount~" TO AMOUNT; ALTER TABLE LANDING.ITEMS DROP COLUMN NOTE;
		ALTER TABLE LANDING.ITEMS ALTER COLUMN THEIRS DROP NOT NULL`)
	r.One(0, "adopt", "items")
	r.RequireEqual("items")
}

func TestDoublesMatchOnSnowflake(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Snow.Behave(snowtest.Behaviour{RoundsFloatText: true})
	r.Exec(`CREATE TABLE rates (id int PRIMARY KEY, rate float8, curve float8[]);
		INSERT INTO rates VALUES (1, 0.30000000000000004, '{6.5e-05,1.2345678901234568e-05,0.30000000000000004,1.7976931348623157e308}')`)
	live(r, "name: rates")
	require.Zero(t, r.Reconcile("values").Wrote())
	closed := r.One(0, "close", "2026-03")
	out, err := exec.Command("python3", "../../examples/checksum.py", closed.Files[1], r.DB.ReaderURL).CombinedOutput()
	require.NoError(t, err, string(out))
}

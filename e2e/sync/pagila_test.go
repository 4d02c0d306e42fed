package sync

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// pagilaChanges updates every table that has a cursor, and writes to the partitioned one that has none.
const pagilaChanges = `
	UPDATE actor SET last_name = 'Ünal 🎬' WHERE actor_id <= 3;
	INSERT INTO actor (actor_id, first_name, last_name) VALUES (1000, '', E'back\\slash');
	UPDATE address SET address2 = NULL, postal_code = '' WHERE address_id <= 3;
	UPDATE category SET name = upper(name) WHERE category_id <= 3;
	UPDATE city SET city = city || E'\n' WHERE city_id <= 3;
	UPDATE country SET country = reverse(country) WHERE country_id <= 3;
	UPDATE customer SET activebool = NOT activebool, create_date = create_date - 1 WHERE customer_id <= 3;
	UPDATE film SET rating = 'NC-17', title = title || ' II', special_features = '{Trailers,NULL}', rental_rate = -0.01 WHERE film_id <= 3;
	UPDATE film_actor SET actor_id = actor_id WHERE film_id <= 3;
	UPDATE film_category SET film_id = film_id WHERE film_id <= 3;
	UPDATE inventory SET store_id = 3 - store_id WHERE inventory_id <= 3;
	UPDATE language SET name = 'Klingon' WHERE language_id = 2;
	UPDATE rental SET return_date = NULL WHERE rental_id <= 3;
	UPDATE staff SET picture = '\x00ff5c' WHERE staff_id = 1;
	UPDATE store SET address_id = 7 WHERE store_id = 1;
	UPDATE payment SET amount = amount + 1 WHERE payment_id % 1000 = 0;
	UPDATE payment SET payment_date = '2022-07-04 12:00Z' WHERE payment_id = (SELECT min(payment_id) FROM payment_p2022_01)`

func TestPagilaReplicatesFromAnInitConfig(t *testing.T) {
	folder := os.Getenv("TIDEMARK_TEST_PAGILA")
	if folder == "" {
		t.Skip("TIDEMARK_TEST_PAGILA does not name a folder with Pagila")
	}
	names := strings.Fields("actor address category city country customer film film_actor film_category inventory language payment rental staff store")
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		require.NoError(t, r.DB.Psql("-f", filepath.Join(folder, "pagila-schema.sql"), "-f", filepath.Join(folder, "pagila-data.sql")))
		r.Run(0, "init", "--source", r.SourceURL)
		require.Contains(t, readFile(r, "tidemark.yaml"), `name: "public.*"`)
		require.NotContains(t, readFile(r, "tidemark.yaml"), "full_refresh")
		if r.Snow != nil {
			r.EditConfig("duckdb: warehouse.duckdb", "snowflake: {dsn: '${SNOWFLAKE_DSN}'}")
		}
		syncAll := func() []rig.Table {
			tables := r.Tables(0, "sync")
			require.Len(t, tables, len(names))
			for _, name := range names {
				table := rig.Named(tables)[name]
				require.Equal(t, "live", table.State)
				require.Positive(t, table.Inserted+table.Updated, name)
				r.RequireEqual(name)
			}
			return tables
		}
		syncAll()
		// staff has an entry of its own, for its password. The others' cursors are chosen at the first sync.
		require.Equal(t, len(names)-1, strings.Count(readFile(r, "tidemark.yaml")+r.Run(0, "status", "--all").Stdout, "cursor: last_update"))

		r.Exec(pagilaChanges)
		for _, table := range syncAll() {
			if table.Table != "public.payment" {
				require.Less(t, table.RowsRead, int64(30), "%s was read beyond its changes", table.Table)
			}
		}
		for _, table := range r.Tables(0, "reconcile", "--level", "values") {
			require.Zero(t, table.Wrote(), table.Table)
		}
		requireNoLeftovers(r)
	})
}

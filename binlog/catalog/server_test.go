package catalog

import (
	"fmt"
	"testing"

	"heaviside/test/testenv"
)

func TestOnServers(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			t.Run("statements", func(t *testing.T) { testStatements(t, db) })
			t.Run("system tables", func(t *testing.T) { testSystemTables(t, db) })
			t.Run("readings", func(t *testing.T) { testReadings(t, db) })
			t.Run("locked table", func(t *testing.T) { testLockedTable(t, db) })
			t.Run("described tables", func(t *testing.T) { testDescribedTables(t, db) })
			sets := []map[string]func(*testing.T, *follower){scenarios, checkScenarios, concurrentDDLScenarios, escapeScenarios, declarationScenarios}
			if flavor != testenv.MySQL57 {
				sets = append(sets, fullMetadataScenarios)
				t.Run("declarations with full metadata", func(t *testing.T) { testDeclarationsWithFullMetadata(t, inEmptyShop(t, db)) })
			}
			for _, set := range sets {
				for name, scenario := range set {
					t.Run(name, func(t *testing.T) { scenario(t, inEmptyShop(t, db)) })
				}
			}
			if flavor == testenv.MariaDB {
				t.Run("unknown versioned tables", func(t *testing.T) { testUnknownVersionedTables(t, db) })
			}
			t.Run("impact", func(t *testing.T) { testImpact(t, db) })
			t.Run("upgrade of traits", func(t *testing.T) { testUpgradeTraits(t, inEmptyShop(t, db)) })
			t.Run("random", func(t *testing.T) { testRandomDDL(t, db) })
		})
	}
}

// inEmptyShop returns a follower just after the creation of an empty database shop, which is the only one captured.
func inEmptyShop(t *testing.T, db *testenv.Server) *follower {
	t.Helper()
	f := newFollower(t, db, func(database, _ string) bool { return database == "shop" })
	f.run("DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4")
	f.skipToEnd()
	return f
}

func TestLowerCaseNames(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB, "--lower-case-table-names=1")
	f := newFollower(t, db, func(database, _ string) bool { return database == "shop" })
	f.start(Load)
	f.run("CREATE DATABASE SHOP", "CREATE TABLE Shop.Items (Qty INT)", "ALTER TABLE shop.ITEMS ADD b INT FIRST",
		"INSERT INTO shop.items VALUES (1, 2)", "DROP DATABASE sHoP")
	f.expect("items b=1 Qty=2")
	equal(t, f.changes[2].Name.String(), "shop.items")
	equal(t, f.tablesIn("shop"), nil)
}

// BenchmarkStart shows the cost of a first and of a later start with 1,000 tables.
func BenchmarkStart(b *testing.B) {
	for _, flavor := range testenv.Flavors() {
		db := testenv.StartMySQL(b, flavor)
		db.Exec(b, "CREATE DATABASE many")
		for i := range 1000 {
			db.Exec(b, fmt.Sprintf(`CREATE TABLE many.t%d (id BIGINT PRIMARY KEY, a INT, b VARCHAR(50), c TEXT, d DATETIME,
				e ENUM('x', 'y'), f DECIMAL(9, 2), g INT UNSIGNED, h JSON, i CHAR(3), UNIQUE (b))`, i))
		}
		cfg := Config{Server: connect(b, db)}
		at, err := cfg.Server.End(b.Context())
		check(b, err)
		var records map[string][]byte
		b.Run(flavor.String()+"/capture", func(b *testing.B) {
			for b.Loop() {
				c, err := Capture(b.Context(), cfg, at)
				check(b, err)
				records = c.Dirty()
			}
		})
		b.Run(flavor.String()+"/load", func(b *testing.B) {
			for b.Loop() {
				_, err := Load(b.Context(), cfg, at, records)
				check(b, err)
			}
		})
		b.Run(flavor.String()+"/capture with declarations", func(b *testing.B) {
			cfg.Declarations = true
			for b.Loop() {
				_, err := Capture(b.Context(), cfg, at)
				check(b, err)
			}
		})
		db.Kill()
	}
}

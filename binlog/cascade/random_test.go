package cascade

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"heaviside/binlog"
)

var (
	firstSeed = flag.Uint64("cascade.seed", 1, "the seed of the first random schema")
	schemas   = flag.Uint64("cascade.schemas", 6, "the number of random schemas")
)

// generator makes a schema and writes. Every table has the same columns, and any of them can refer to any table.
type generator struct {
	*rand.Rand
	tables []string
}

// The values come from small sets, so that most references find a parent.
var randomTexts = []string{"'a'", "'A'", "'á'", "'a '", "'b'", "'B'", "'c'", "'d'"}

const randomNumbers = 6

var randomColumns = []string{"id", "n", "m", "s", "z"}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) value(column string) string {
	switch {
	case column != "id" && g.IntN(5) == 0:
		return "NULL"
	case column == "s" || column == "z":
		return pick(g, randomTexts...)
	default:
		return fmt.Sprint(g.IntN(randomNumbers))
	}
}

func (g *generator) row() string {
	var values []string
	for _, column := range randomColumns {
		values = append(values, g.value(column))
	}
	return "(" + strings.Join(values, ", ") + ")"
}

func (g *generator) createTables() (statements string) {
	collation := pick(g, "utf8mb4_general_ci", "utf8mb4_unicode_520_ci", "utf8mb4_bin")
	for i := range 2 + g.IntN(4) {
		name := fmt.Sprintf("t%d", i)
		g.tables = append(g.tables, name)
		statements += fmt.Sprintf(`CREATE TABLE %s (id INT, n INT, m INT, s VARCHAR(4), z VARCHAR(4), PRIMARY KEY (%s),
			KEY (n, s), KEY (s), KEY (m), KEY (z)) COLLATE %s;`, name, pick(g, "id", "id", "id, m", "z, id"), collation)
	}
	return statements
}

// addKey usually refers to an earlier table, and otherwise makes a cycle. The server refuses some of the results.
func (g *generator) addKey() string {
	child := 1 + g.IntN(len(g.tables)-1)
	parent := g.IntN(child)
	if g.IntN(4) == 0 {
		child, parent = g.IntN(len(g.tables)), g.IntN(len(g.tables))
	}
	columns := pick(g, [2]string{"n", "id"}, [2]string{"m", "id"}, [2]string{"m", "n"}, [2]string{"n", "m"}, [2]string{"id", "id"},
		[2]string{"z", "s"}, [2]string{"s", "z"}, [2]string{"m, z", "n, s"}, [2]string{"n, s", "n, s"})
	rule := func() string {
		return pick(g, "CASCADE", "CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL", "RESTRICT")
	}
	return fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s",
		g.tables[child], columns[0], g.tables[parent], columns[1], rule(), rule())
}

func (g *generator) write() string {
	table, column, other := pick(g, g.tables...), pick(g, randomColumns...), pick(g, randomColumns...)
	where := fmt.Sprintf("%s = %s", other, g.value(other))
	switch g.IntN(10) {
	case 0, 7:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", table, where)
	case 1, 2, 3:
		return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", table, column, g.value(column), where)
	case 4:
		return fmt.Sprintf("REPLACE INTO %s VALUES %s", table, g.row())
	case 5:
		return fmt.Sprintf("INSERT INTO %s VALUES %s ON DUPLICATE KEY UPDATE %s = %s", table, g.row(), column, g.value(column))
	case 6:
		return fmt.Sprintf("SET foreign_key_checks = 0; INSERT IGNORE INTO %s VALUES %s; DELETE FROM %s WHERE %s LIMIT 1; SET foreign_key_checks = 1",
			table, g.row(), pick(g, g.tables...), where)
	default:
		return fmt.Sprintf("INSERT IGNORE INTO %s VALUES %s, %s, %s", table, g.row(), g.row(), g.row())
	}
}

// refill replaces the rows that cascades take away.
func (g *generator) refill() string {
	statements := "SET foreign_key_checks = 0;"
	for _, table := range g.tables {
		statements += "INSERT IGNORE INTO " + table + " VALUES " + g.row()
		for range 10 {
			statements += ", " + g.row()
		}
		statements += ";"
	}
	return statements + "SET foreign_key_checks = 1"
}

// randomDatabase has random tables and keys, and returns some of the tables to follow.
func (s *server) randomDatabase(t *testing.T, seed uint64) (db *database, g *generator, followed []string) {
	g = &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	db = s.newDatabase(t, "SET foreign_key_checks = 0;"+g.createTables())
	for range len(g.tables) + g.IntN(3) {
		db.tryRandom(g.addKey())
	}
	for i, table := range g.tables {
		if i == len(g.tables)-1 || g.IntN(2) == 0 {
			followed = append(followed, table)
		}
	}
	return db, g, followed
}

// tryRandom runs a statement that the server may refuse.
func (db *database) tryRandom(statement string) {
	if err := db.try(statement); err != nil && binlog.Code(err) == 0 {
		db.t.Errorf("%s: %v", statement, err)
	}
}

func (s *server) testRandom(t *testing.T) { s.runRandom(t, *firstSeed, *schemas) }

func (s *server) runRandom(t *testing.T, seed, count uint64) {
	const rounds, writesPerRound = 5, 30
	var effects, checked, unsure int
	for i := range count {
		t.Run(fmt.Sprint("seed ", seed+i), func(t *testing.T) {
			db, g, followed := s.randomDatabase(t, seed+i)
			followers := []*follower{db.follow(false, followed...), db.follow(true, followed...)}
			for range rounds {
				db.exec(g.refill())
				for range writesPerRound {
					db.tryRandom(g.write())
				}
				for _, f := range followers {
					checked += len(followed)
					unsure += len(f.verify())
				}
			}
			effects += followers[0].effects + followers[1].effects
			db.exec("SET foreign_key_checks = 0; DROP DATABASE $")
		})
	}
	t.Logf("%d effects; unsure in %d of %d checks of a table", effects, unsure, checked)
	if effects == 0 || unsure > checked/2 {
		t.Error("the schemas prove too little")
	}
}

// testLoadsUnderWrites loads the indexes again and again while cascades pass through their tables.
func (s *server) testLoadsUnderWrites(t *testing.T) {
	db := s.newDatabase(t, `CREATE TABLE a (id INT PRIMARY KEY);
		CREATE TABLE b (id INT PRIMARY KEY, a INT, up INT,
			FOREIGN KEY (a) REFERENCES a (id)`+both+`, FOREIGN KEY (up) REFERENCES b (id) ON DELETE CASCADE)`)
	g := &generator{Rand: rand.New(rand.NewPCG(*firstSeed, 0))}
	f := db.follow(false, "b")
	for range 3 * *schemas {
		stop, stopped := make(chan bool), make(chan bool)
		go func() {
			defer close(stopped)
			for {
				db.tryRandom(fmt.Sprintf(pick(g,
					"REPLACE INTO a VALUES (%[1]d)", "UPDATE a SET id = %[1]d WHERE id = %[2]d", "DELETE FROM b WHERE id = %[3]d",
					"INSERT INTO b VALUES (%[3]d, %[1]d, NULL)", "INSERT INTO b VALUES (%[3]d, %[1]d, %[4]d)", "UPDATE b SET up = %[3]d WHERE id = %[4]d",
					"INSERT IGNORE INTO b VALUES (%[3]d, %[1]d, NULL), (%[4]d, %[2]d, %[3]d)",
				), g.IntN(8), g.IntN(8), g.IntN(30), g.IntN(30)))
				select {
				case <-stop:
					return
				default:
				}
			}
		}()
		f.engine.distrust(db.table("b"), "the test drops the index")
		f.awaitReady()
		close(stop)
		<-stopped
		f.verify()
	}
}

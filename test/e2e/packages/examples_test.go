package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// TestExamples runs the examples that need only a database, and the README's code, as an account with the documented grants.
// It builds each in another module, without cgo. The example for Kafka is in TestLiveMapExample, one folder up.
func TestExamples(t *testing.T) {
	t.Parallel()
	directMap := buildWithoutCgo(t, exampleSource(t, "directmap"))
	printChanges := buildWithoutCgo(t, exampleSource(t, "printchanges"))
	readme := buildWithoutCgo(t, readmeProgram(t))
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			db.Exec(t, "CREATE DATABASE shop;"+regexp.MustCompile(`(?s)CREATE TABLE.*?;`).FindString(exampleText(t, "directmap"))+`
				INSERT INTO shop.item VALUES (7, 'B-12', 1.50, TRUE, NULL, '2024-03-09 08:05:00');
				CREATE USER app IDENTIFIED BY 'secret';
				GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO app; GRANT SELECT ON shop.* TO app`)
			dsn := fmt.Sprintf("app:secret@tcp(%s)/", db.Addr())

			t.Run("README", func(t *testing.T) {
				if got := run(t, ".", readme, dsn); !strings.Contains(got, "B-12") {
					t.Errorf("it printed %q, and not the row", got)
				}
			})
			t.Run("directmap", func(t *testing.T) { checkDirectMap(t, db, exec.Command(directMap, dsn)) })
			t.Run("printchanges", func(t *testing.T) { checkPrintChanges(t, db, exec.Command(printChanges, dsn+"shop")) })
			t.Run("directmap fails at a row that does not fit", func(t *testing.T) {
				db.Exec(t, "UPDATE shop.item SET in_stock = 2")
				example := testenv.StartCommand(t, exec.Command(directMap, dsn))
				if example.Wait() == nil || !strings.Contains(example.Stderr(), `"in_stock" has the value 2`) {
					t.Errorf("it said %s", example.Stderr())
				}
			})
		})
	}
}

func exampleSource(t *testing.T, name string) string {
	return readFile(t, repositoryRoot(t), filepath.Join("examples", name, "main.go"))
}

// exampleText returns an example's source without its comment marks.
func exampleText(t *testing.T, name string) string {
	return strings.ReplaceAll(exampleSource(t, name), "//", "")
}

func checkDirectMap(t *testing.T, db *testenv.Server, cmd *exec.Cmd) {
	example := testenv.StartCommand(t, cmd)
	example.WaitLog(t, "added 7: {SKU:B-12 Price:1.50 InStock:true Note:{String: Valid:false} CreatedAt:2024-03-09 08:05:00 +0000 UTC}")
	example.WaitLog(t, "loaded 1 items, 1 in stock")
	db.Exec(t, "UPDATE shop.item SET price = 2")
	example.WaitLog(t, "changed 7: {SKU:B-12 Price:2.00")
	db.Exec(t, "UPDATE shop.item SET id = 8")
	example.WaitLog(t, "removed 7:")
	example.WaitLog(t, "added 8:")
	example.Signal(os.Interrupt)
	must(t, example.Wait())
}

func checkPrintChanges(t *testing.T, db *testenv.Server, cmd *exec.Cmd) {
	var metadata string
	if db.Flavor != testenv.MySQL57 { // which has no such setting
		must(t, db.DB.QueryRow("SELECT @@binlog_row_metadata").Scan(&metadata))
	}
	if metadata == "FULL" {
		t.Fatal("the server logs column names, so it is not a stock one")
	}
	example := testenv.StartCommand(t, cmd)
	example.WaitLog(t, "following shop")
	db.Exec(t, `CREATE TABLE shop.tag (id INT PRIMARY KEY, kind ENUM('a', 'b')); INSERT INTO shop.tag VALUES (1, 'b');
		ALTER TABLE shop.tag ADD n INT FIRST; UPDATE shop.tag SET n = 5; DELETE FROM shop.tag; UPDATE shop.item SET note = 'new'`)
	example.WaitLog(t, "insert tag: id=1 kind=\"b\"\nupdate tag: n=5 id=1 kind=\"b\"\ndelete tag: n=5 id=1 kind=\"b\"\nupdate item: id=")
	example.Signal(os.Interrupt)
	must(t, example.Wait())
}

// readmeTemplate makes a program of the README's Go code, which is the body of a function that is given ctx and dsn.
const readmeTemplate = `package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"heaviside/cache/direct"
	"heaviside/cache/live"
)

var _ time.Time // the code may or may not use this package

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dsn string) error {
%s
	return nil
}
`

func readmeProgram(t *testing.T) string {
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readFile(t, repositoryRoot(t), "README.md"), -1)
	if len(blocks) != 1 {
		t.Fatalf("the README has %d blocks of Go, and this test runs exactly one", len(blocks))
	}
	return fmt.Sprintf(readmeTemplate, blocks[0][1])
}

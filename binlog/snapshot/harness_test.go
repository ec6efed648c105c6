package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

// TestMain seeds the property test. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestReader(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			s := startServer(t, flavor)
			t.Run("random keys", s.testRandomKeys)
			t.Run("cost", s.testCost)
			t.Run("sorted query", s.testSortedQuery)
			t.Run("key with no literal", s.testKeyWithNoLiteral)
			t.Run("partitioned by date", s.testPartitionedByDate)
			t.Run("stored cursors", s.testStoredCursors)
			t.Run("slow commit", s.testSlowCommit)
			t.Run("table locks", s.testTableLocks)
			if flavor != testenv.MariaDB {
				t.Run("open transaction", s.testOpenTransaction)
			}
		})
	}
}

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// server is a real server. Each test creates the table s.t on it, with a column n that identifies each row.
type server struct {
	*testenv.Server
	ctx    context.Context
	source *binlog.Server
}

func startServer(t *testing.T, flavor testenv.Flavor) *server {
	flags := []string{"--default-time-zone=+05:30"}
	if flavor != testenv.MariaDB { // the latest MySQL has GTIDs on by default
		flags = append(flags, "--gtid-mode=OFF", "--enforce-gtid-consistency=OFF")
	}
	s := &server{Server: testenv.StartMySQL(t, flavor, flags...), ctx: t.Context()}
	s.Exec(t, "CREATE DATABASE s; CREATE USER reader@'127.0.0.1' IDENTIFIED BY 'r';"+
		"GRANT SELECT ON s.* TO reader@'127.0.0.1'; GRANT REPLICATION CLIENT ON *.* TO reader@'127.0.0.1'")
	var err error
	s.source, err = binlog.Connect(s.ctx, binlog.Source{Addrs: []string{s.Addr()}, User: "reader", Password: "r"})
	check(t, err)
	t.Cleanup(s.source.Close)
	return s
}

// create replaces the table. The definition may be followed by statements that fill it, which may store invalid values.
func (s *server) create(definition string) error {
	_, err := s.DB.ExecContext(s.ctx, "USE s; SET sql_mode = 'ALLOW_INVALID_DATES'; DROP TABLE IF EXISTS t; CREATE TABLE t "+definition)
	return err
}

// numbers is a derived table of n from 0 to 9,999.
const numbers = `(SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n FROM ` +
	digits + ` a, ` + digits + ` b, ` + digits + ` c, ` + digits + ` e) numbers`

const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4" +
	" UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"

func (s *server) newReader(where string, chunkRows int) *Reader {
	reader := NewReader(s.source, Request{TableName: binlog.TableName{Database: "s", Table: "t"}, Where: where})
	reader.size = newChunkSize(chunkRows)
	return reader
}

// chunkNumbers returns the column n of each row.
func chunkNumbers(t rapid.TB, chunk *Chunk) (all []int) {
	t.Helper()
	column := slices.IndexFunc(chunk.Table.Columns, func(column row.Column) bool { return column.Name == "n" })
	check(t, chunk.Each(func(image *row.Image) error {
		text, err := image.AppendText(nil, column)
		check(t, err)
		number, err := strconv.Atoi(string(text))
		all = append(all, number)
		return err
	}))
	return all
}

// snapshotResult is what one snapshot gave.
type snapshotResult struct {
	rows     []int
	restarts int
	scanned  bool
}

// takeSnapshot reads from a cursor to the end. A walk's cursor goes through JSON after each chunk, as in a checkpoint.
func (s *server) takeSnapshot(t rapid.TB, reader *Reader, from Cursor) (got snapshotResult) {
	t.Helper()
	defer reader.Close()
	for range 1000 {
		chunk, err := reader.Read(s.ctx, from)
		if errors.Is(err, ErrBusy) {
			continue
		}
		if errors.Is(err, ErrRestart) {
			from = Cursor{}
			got = snapshotResult{restarts: got.restarts + 1}
			continue
		}
		check(t, err)
		got.rows = append(got.rows, chunkNumbers(t, chunk)...)
		got.scanned = got.scanned || from.scanPage > 0
		if chunk.Last {
			return got
		}
		from = chunk.Next
		if from.After != nil && from.finalPoint == nil {
			text, err := json.Marshal(from)
			check(t, err)
			from = parseCursor(t, string(text))
		}
	}
	t.Fatalf("the snapshot does not end; it is at %+v", from)
	return got
}

func parseCursor(t rapid.TB, text string) (cursor Cursor) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &cursor))
	return cursor
}

// wantRows checks that got has each row that a plain SELECT finds, once.
func (s *server) wantRows(t rapid.TB, got snapshotResult, where string) {
	t.Helper()
	var want []int
	check(t, sqlrows.EachText(s.ctx, s.DB, "SELECT n FROM s.t WHERE "+where+" ORDER BY n", nil, func(cells []string) {
		n, err := strconv.Atoi(cells[0])
		check(t, err)
		want = append(want, n)
	}))
	if !slices.Equal(slices.Sorted(slices.Values(got.rows)), want) {
		t.Fatalf("the snapshot has %d rows and the table %d:\n%.200s\n%.200s",
			len(got.rows), len(want), fmt.Sprint(got.rows), fmt.Sprint(want))
	}
}

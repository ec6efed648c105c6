package cascade

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/test/testenv"
)

func TestEngine(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			s := startServer(t, flavor)
			if s.reader.LogsCascades() {
				t.Run("logged cascades", s.testLoggedCascades)
				return
			}
			t.Run("rules", s.testRules)
			t.Run("types", s.testTypes)
			t.Run("collations", s.testCollations)
			t.Run("queries for weights", s.testQueriesForWeights)
			t.Run("random", s.testRandom)
			t.Run("loads under writes", s.testLoadsUnderWrites)
			t.Run("ddl", s.testDDL)
			t.Run("backlog", s.testBacklog)
			t.Run("problems", s.testProblems)
			t.Run("statement format", s.testStatementFormat)
			t.Run("unreadable ancestors", s.testUnreadableAncestors)
			t.Run("denied tables", s.testDeniedTables)
			t.Run("needs", s.testNeeds)
			t.Run("minimal images", s.testMinimalImages)
			if flavor == testenv.MariaDB {
				t.Run("system versioning", s.testSystemVersioning)
			}
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a real server with stock settings. Its account may read only the databases whose names start with "c".
type server struct {
	*testenv.Server
	reader    *binlog.Server
	snapshots *snapshot.Source
}

func startServer(t *testing.T, flavor testenv.Flavor) *server {
	s := &server{Server: testenv.StartMySQL(t, flavor)}
	s.Exec(t, "CREATE USER reader@'127.0.0.1' IDENTIFIED BY 'r'; GRANT SELECT, TRIGGER ON `c%`.* TO reader@'127.0.0.1';"+
		"GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO reader@'127.0.0.1'")
	return s.reconnect(t)
}

// reconnect returns the same server, with its settings read again.
func (s *server) reconnect(t *testing.T) *server {
	reader, err := binlog.Connect(t.Context(), binlog.Source{Addrs: []string{s.Addr()}, User: "reader", Password: "r"})
	check(t, err)
	t.Cleanup(reader.Close)
	return &server{Server: s.Server, reader: reader, snapshots: snapshot.NewSource(reader, t.TempDir())}
}

// database is a new database, with a session that uses it.
type database struct {
	*server
	t       *testing.T
	name    string
	session *sql.Conn
}

func (s *server) newDatabase(t *testing.T, schema string) *database {
	session, err := s.DB.Conn(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	db := &database{server: s, t: t, name: strings.ReplaceAll(testenv.Name("c"), "-", "_"), session: session}
	db.exec(`CREATE DATABASE $ CHARACTER SET utf8mb4; USE $;
		SET foreign_key_checks = 1, binlog_row_image = DEFAULT /*!80400 , restrict_fk_on_non_standard_key = 0 */;` + schema)
	return db
}

// try runs statements, in which $ stands for the database's name.
func (db *database) try(statements string) error {
	_, err := db.session.ExecContext(context.Background(), strings.ReplaceAll(statements, "$", db.name))
	return err
}

func (db *database) exec(statements string) {
	db.t.Helper()
	if err := db.try(statements); err != nil {
		db.t.Fatalf("%s: %v", statements, err)
	}
}

func (db *database) table(name string) binlog.TableName {
	return binlog.TableName{Database: db.name, Table: name}
}

func (db *database) end() binlog.Point {
	end, err := db.reader.End(db.t.Context())
	check(db.t, err)
	return end
}

// scan calls use with every row of a table.
func (db *database) scan(name binlog.TableName, use func(*row.Table, *row.Image)) {
	scan, err := db.snapshots.NewReader(snapshot.Request{TableName: name}).Scan(db.t.Context())
	check(db.t, err)
	defer scan.Close()
	for last := false; !last; {
		page, err := scan.Next(0)
		check(db.t, err)
		last = page.Last
		check(db.t, page.Each(func(image *row.Image) error {
			use(scan.Table, image)
			return nil
		}))
	}
}

// cells is a row, or part of one, as JSON by column name.
type cells map[string]string

func cellsOf(t *testing.T, shape *row.Table, image *row.Image) cells {
	if image == nil {
		return nil
	}
	values := cells{}
	for i, column := range shape.Columns {
		if image.Has(i) {
			text, err := image.AppendJSON(nil, i)
			check(t, err)
			values[column.Name] = string(text)
		}
	}
	return values
}

func (c cells) hasAll(wanted cells) bool {
	for name, value := range wanted {
		if c[name] != value {
			return false
		}
	}
	return true
}

// String leaves out NULLs, since an insert that was logged in part lacks them.
func (c cells) String() string {
	withoutNulls := maps.Clone(c)
	maps.DeleteFunc(withoutNulls, func(_, value string) bool { return value == "null" })
	return fmt.Sprint(map[string]string(withoutNulls))
}

func sortedText(rows []cells) (lines []string) {
	for _, r := range rows {
		lines = append(lines, r.String())
	}
	slices.Sort(lines)
	return lines
}

// follower keeps copies of tables from the stream and an engine's effects, as a caller would.
type follower struct {
	*database
	engine  *Engine
	stream  *binlog.Stream
	catalog *catalog.Catalog
	copies  map[binlog.TableName][]cells
	// unsure has a reason for each table whose copy must be read again.
	unsure         map[binlog.TableName]string
	effects, waits int
	// spoil, if set, changes each definition that the catalogue has completed.
	spoil func(*row.Table)
}

// copyTables reads the tables that a follower will keep, and the point from which it must follow them.
func (db *database) copyTables(tables ...string) (*follower, binlog.Point) {
	f := &follower{database: db, copies: map[binlog.TableName][]cells{}, unsure: map[binlog.TableName]string{}}
	for _, name := range tables {
		f.copies[db.table(name)] = db.rowsOf(db.table(name))
	}
	return f, db.end()
}

func (db *database) rowsOf(name binlog.TableName) (rows []cells) {
	db.scan(name, func(shape *row.Table, image *row.Image) { rows = append(rows, cellsOf(db.t, shape, image)) })
	return rows
}

// follow returns a follower whose engine is ready.
func (db *database) follow(rows bool, tables ...string) *follower {
	f, from := db.copyTables(tables...)
	f.start(Config{Rows: rows}, from)
	f.awaitReady()
	return f
}

func (f *follower) isFollowed(name binlog.TableName) bool {
	_, followed := f.copies[name]
	return followed
}

func (f *follower) start(cfg Config, from binlog.Point) {
	t, ctx, quiet := f.t, f.t.Context(), slog.New(slog.DiscardHandler)
	cfg.Server, cfg.Snapshots, cfg.Followed, cfg.Log = f.reader, f.snapshots, f.isFollowed, quiet
	cfg.Unsure = func(table binlog.TableName, reason string) { f.unsure[table] = reason }
	var err error
	f.engine, err = New(ctx, cfg)
	check(t, err)
	wanted := func(database, table string) bool {
		return f.isFollowed(binlog.TableName{Database: database, Table: table})
	}
	captured := func(database, table string) bool {
		return wanted(database, table) || f.engine.Captures(database, table)
	}
	f.catalog, err = catalog.Capture(ctx, catalog.Config{Server: f.reader, Captured: captured, Log: quiet}, from)
	check(t, err)
	complete := func(ctx context.Context, shape *row.Table, at binlog.Point) error {
		err := f.catalog.Complete(ctx, shape, at)
		if f.spoil != nil {
			f.spoil(shape)
		}
		return err
	}
	opts := binlog.Options{Captured: wanted, Complete: complete, BeforeWait: func(context.Context) error {
		f.waits++
		return nil
	}}
	f.stream, err = f.reader.Open(ctx, binlog.At(from), f.engine.Widen(opts))
	check(t, err)
	f.engine.Start(f.stream)
	t.Cleanup(f.stream.Close)
	t.Cleanup(f.engine.Close)
}

// runUntil reads the stream until a condition holds.
func (f *follower) runUntil(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); {
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s", what)
		}
		_, err := f.stream.Next(time.Second, f.take)
		check(f.t, err)
		check(f.t, f.engine.Poll())
	}
}

func (f *follower) catchUp() {
	end := f.end()
	f.runUntil("the end of the binlog", func() bool { return f.stream.Reached(end) })
}

func (f *follower) awaitReady() {
	for name := range f.copies {
		f.runUntil("the engine to be ready", func() bool { return f.engine.Ready(name) })
	}
}

func (f *follower) take(tx *binlog.Tx) error {
	for _, statement := range tx.Statements {
		if _, err := f.catalog.Apply(f.t.Context(), statement); err != nil {
			return err
		}
		for _, name := range f.catalog.Impact().Rewritten {
			if f.isFollowed(name) {
				f.unsure[name] = "DDL rewrote the table"
			}
		}
		if err := f.engine.Statement(statement); err != nil {
			return err
		}
	}
	return tx.Each(func(change *binlog.Change) error {
		f.applyChange(change)
		return f.engine.Change(change, f.applyEffect)
	})
}

func (f *follower) applyChange(change *binlog.Change) {
	shape := change.Table.Table
	name := binlog.TableName{Database: shape.Database, Table: shape.Name}
	if !f.isFollowed(name) || f.unsure[name] != "" {
		return
	}
	before, after := (&binding{versioning: row.VersioningOf(shape)}).currentRows(change)
	old, updated := cellsOf(f.t, shape, before), cellsOf(f.t, shape, after)
	rows := f.copies[name]
	i := slices.IndexFunc(rows, func(r cells) bool { return r.hasAll(old) })
	switch {
	case old == nil && updated != nil:
		f.copies[name] = append(rows, updated)
	case old == nil:
	case i < 0:
		f.t.Fatalf("the binlog changes a row of %s that the copy lacks: %v", name, old)
	case updated == nil:
		f.copies[name] = slices.Delete(rows, i, i+1)
	default:
		maps.Copy(rows[i], updated)
	}
}

func (f *follower) applyEffect(effect *Effect) error {
	name := effect.Key.Child
	if !f.isFollowed(name) {
		f.t.Fatalf("an effect on %s, which is not followed", name)
	}
	where, set := cellsOf(f.t, effect.Table, effect.Before), cellsOf(f.t, effect.Table, effect.After)
	matches := 0
	f.copies[name] = slices.DeleteFunc(f.copies[name], func(r cells) bool {
		if !r.hasAll(where) {
			return false
		}
		matches++
		maps.Copy(r, set)
		return set == nil
	})
	f.effects += min(matches, 1)
	if f.engine.cfg.Rows && matches != 1 && f.unsure[name] == "" {
		f.t.Fatalf("a row-effect on %s matches %d rows: %v", name, matches, where)
	}
	return nil
}

// verify catches up, and compares the copies and the indexes with the tables.
// It returns the tables of which the engine was unsure, and reads those again.
func (f *follower) verify() (unsure []string) {
	f.t.Helper()
	f.catchUp()
	f.awaitReady()
	for name, rows := range f.copies {
		current := f.rowsOf(name)
		if f.unsure[name] != "" {
			unsure = append(unsure, name.Table)
			f.copies[name] = current
		} else if got, want := sortedText(rows), sortedText(current); !slices.Equal(got, want) {
			f.t.Fatalf("with Rows=%v, the copy of %s has\n%v\nand the table\n%v", f.engine.cfg.Rows, name, got, want)
		}
	}
	clear(f.unsure)
	f.verifyIndexes()
	slices.Sort(unsure)
	return unsure
}

func (f *follower) verifyIndexes() {
	f.t.Helper()
	for t, x := range f.engine.live.indexes {
		count := 0
		f.scan(t.name, func(shape *row.Table, image *row.Image) {
			count++
			want, err := new(decoder).record(newBinding(t, shape), image, false)
			check(f.t, err)
			if s := x.find(want); s == noSlot || !slices.Equal(x.record(s), want) {
				f.t.Fatalf("the index of %s lacks the row %q", t.name, want)
			}
		})
		if x.len() != count {
			f.t.Fatalf("the index of %s has %d rows, and the table %d", t.name, x.len(), count)
		}
	}
}

// expectUnsure is verify, for a test that knows which tables the engine must have been unsure of.
func (f *follower) expectUnsure(tables ...string) {
	f.t.Helper()
	f.catchUp()
	reasons := maps.Clone(f.unsure)
	if got := f.verify(); !slices.Equal(got, tables) {
		f.t.Fatalf("with Rows=%v, the engine was unsure of %v, want %v: %v", f.engine.cfg.Rows, got, tables, reasons)
	}
}

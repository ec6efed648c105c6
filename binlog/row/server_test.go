package row

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/test/testenv"
)

// fataler is what testing.TB and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// server is a real server whose binlog is being read.
type server struct {
	*testenv.Server
	ctx    context.Context
	events *replication.BinlogStreamer
	// scripts gives each script a session of its own.
	scripts *sql.DB
	// reader may only SELECT, and its driver parses times if it can.
	reader *sql.Conn
	format *replication.BinlogEvent
}

// startServer starts a server whose settings would spoil a careless SELECT.
func startServer(t testing.TB, flavor testenv.Flavor) *server {
	t.Helper()
	s := &server{ctx: t.Context(), Server: testenv.StartMySQL(t, flavor,
		"--loose-binlog-row-metadata=FULL", "--binlog-checksum=NONE", "--default-time-zone=+05:30")}
	s.Exec(t, "CREATE USER reader@'127.0.0.1' IDENTIFIED BY 'r'; GRANT SELECT ON "+database+".* TO reader@'127.0.0.1'")
	s.scripts = open(t, s.DSN("")+"?multiStatements=true")
	s.scripts.SetMaxIdleConns(0)
	var err error
	s.reader, err = open(t, "reader:r@tcp("+s.Addr()+")/?parseTime=true").Conn(s.ctx)
	check(t, err)
	t.Cleanup(func() { _ = s.reader.Close() })
	const awkward = "SET sql_mode = 'TRADITIONAL,ANSI,PAD_CHAR_TO_FULL_LENGTH', sql_select_limit = 1" +
		" /*!80030 , show_gipk_in_create_table_and_information_schema = OFF */"
	for _, statement := range []string{awkward, SelectSession} {
		_, err = s.reader.ExecContext(s.ctx, statement)
		check(t, err)
	}

	config := replication.BinlogSyncerConfig{
		ServerID: 77, Host: s.Host, Port: uint16(s.Port), User: s.User, Password: s.Password,
		Flavor: mysql.MySQLFlavor, RawModeEnabled: true, DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler),
	}
	if s.mariadb() {
		config.Flavor = mysql.MariaDBFlavor
	}
	syncer := replication.NewBinlogSyncer(config)
	t.Cleanup(syncer.Close)
	s.events, err = syncer.StartSync(mysql.Position{Pos: 4})
	check(t, err)
	return s
}

func open(t testing.TB, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", dsn)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (s *server) mariadb() bool { return s.Flavor == testenv.MariaDB }

func (s *server) hasPartialJSON() bool { return !s.mariadb() && s.Flavor != testenv.MySQL57 }

// database is where every script runs.
const database = "cases"

// rowsEvent is a rows event, taken apart, with its TABLE_MAP.
type rowsEvent struct {
	mapEvent, event        *replication.BinlogEvent
	tableMap               []byte
	hasBefore, hasAfter    bool
	partial                bool
	presentBefore, present []byte
	rows                   []byte
}

// run runs a script in an empty database and returns the rows events it logs.
func (s *server) run(t fataler, script string) (events []rowsEvent) {
	t.Helper()
	const marker = "end_of_script"
	_, scriptErr := s.scripts.ExecContext(s.ctx, fmt.Sprintf(
		"DROP DATABASE IF EXISTS %[1]s; CREATE DATABASE %[1]s CHARACTER SET utf8mb4; USE %[1]s; %s", database, script))
	_, err := s.DB.ExecContext(s.ctx, "DROP DATABASE IF EXISTS "+marker)
	check(t, err)
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	var tableMap *replication.BinlogEvent
	for {
		e, err := s.events.GetEvent(ctx)
		check(t, err)
		switch name := e.Header.EventType.String(); {
		case e.Header.EventType == replication.FORMAT_DESCRIPTION_EVENT:
			s.format = e
		case e.Header.EventType == replication.TABLE_MAP_EVENT:
			tableMap = e
		case strings.Contains(name, "RowsEvent"):
			events = append(events, splitRowsEvent(tableMap, e))
		case strings.Contains(string(e.RawData), marker):
			check(t, scriptErr)
			return events
		}
	}
}

func splitRowsEvent(tableMap, e *replication.BinlogEvent) rowsEvent {
	const header = replication.EventHeaderSize + 8 // with the table id and flags
	name := e.Header.EventType.String()
	r := rowsEvent{
		mapEvent: tableMap, event: e, tableMap: tableMap.RawData[header:], partial: strings.HasPrefix(name, "Partial"),
		hasBefore: !strings.HasPrefix(name, "Write"), hasAfter: !strings.HasPrefix(name, "Delete"),
	}
	c := cursor{data: e.RawData[header:]}
	if !strings.HasSuffix(name, "V1") {
		c.take(c.uint(2) - 2)
	}
	size := uint64(bitmapSize(int(c.packed())))
	if r.hasBefore {
		r.presentBefore = c.take(size)
	}
	if r.hasAfter {
		r.present = c.take(size)
	}
	r.rows = c.data
	return r
}

// change is one changed row, as JSON objects. An image that is not logged is empty.
type change struct {
	table         *Table
	before, after string
}

// decode reads events, with the SQLTypes of the described tables.
func (s *server) decode(events []rowsEvent, described []*Table) (changes []change, err error) {
	var before, after Image
	for _, e := range events {
		table, err := ParseTableMap(e.tableMap, s.mariadb())
		if err != nil {
			return nil, err
		}
		for _, known := range described {
			if known.Name == table.Name && !table.Named {
				complete(table, known)
			}
			for i := 0; known.Name == table.Name && i < len(known.Columns); i++ {
				table.Columns[i].SQLType, table.Columns[i].RowEnd = known.Columns[i].SQLType, known.Columns[i].RowEnd
			}
		}
		d, err := NewDecoder(table)
		if err != nil {
			return nil, err
		}
		for rest := e.rows; len(rest) > 0; {
			c := change{table: table}
			if e.hasBefore {
				if rest, err = d.Read(&before, rest, e.presentBefore); err != nil {
					return nil, err
				}
				if c.before, err = object(table, &before); err != nil {
					return nil, err
				}
			}
			if e.partial {
				rest, err = d.ReadPartial(&after, &before, rest, e.present)
			} else if e.hasAfter {
				rest, err = d.Read(&after, rest, e.present)
			}
			if err == nil && e.hasAfter {
				c.after, err = object(table, &after)
			}
			if err != nil {
				return nil, err
			}
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// complete stands in for the catalogue on MySQL 5.7, whose TABLE_MAP has only Type and Meta.
func complete(table, known *Table) {
	table.Named, table.PrimaryKey = true, known.PrimaryKey
	for i, c := range known.Columns {
		c.Type, c.Meta = table.Columns[i].Type, table.Columns[i].Meta
		table.Columns[i] = c
	}
}

// object writes an image as a message's data. It also checks that IsNull and
// IsZeroDate agree with the values.
func object(table *Table, img *Image) (string, error) {
	var members []string
	for i, c := range table.Columns {
		if c.Hidden || !img.Has(i) {
			continue
		}
		value, err := img.AppendJSON(nil, i)
		if err != nil {
			return "", err
		}
		null := string(value) == "null"
		if img.IsNull(i) != null && (!null || !img.plans[i].document) {
			return "", fmt.Errorf("%s is %s, but IsNull is %v", c.Name, value, !null)
		}
		zero := img.plans[i].zeroDate != nil && strings.Trim(string(value), `"0-: .`) == ""
		if img.IsZeroDate(i) != zero {
			return "", fmt.Errorf("%s is %s, but IsZeroDate is %v", c.Name, value, !zero)
		}
		members = append(members, string(AppendString(nil, c.Name))+":"+string(value))
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// replay gives the rows that changes leave in a table, sorted.
func replay(changes []change, table string) (rows []string) {
	for _, c := range changes {
		if c.table.Name != table {
			continue
		}
		if i := slices.Index(rows, c.before); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
		if c.after != "" {
			rows = append(rows, c.after)
		}
	}
	slices.Sort(rows)
	return rows
}

func (s *server) describe(t fataler) []*Table {
	t.Helper()
	tables, err := Describe(s.ctx, s.reader, database, "")
	check(t, err)
	return tables
}

// selectRows reads a table as a snapshot does, and gives each row's JSON and cells.
func (s *server) selectRows(t fataler, table *Table, clauses string) (objects []string, cells [][][]byte) {
	t.Helper()
	d, err := NewSelectDecoder(table)
	check(t, err)
	query := "SELECT " + d.Columns() + " FROM " + database + "." + quoteName(table.Name) + " " + clauses
	rows, err := s.reader.QueryContext(s.ctx, query)
	check(t, err)
	defer rows.Close()
	raw, dest := make([]sql.RawBytes, len(table.Columns)), make([]any, len(table.Columns))
	for i := range raw {
		dest[i] = &raw[i]
	}
	var img Image
	for rows.Next() {
		check(t, rows.Scan(dest...))
		row := make([][]byte, len(raw))
		for i := range raw {
			row[i] = slices.Clone(raw[i])
		}
		d.Read(&img, row)
		data, err := object(table, &img)
		check(t, err)
		objects, cells = append(objects, data), append(cells, row)
	}
	check(t, rows.Err())
	return objects, cells
}

func (s *server) snapshot(t fataler, table *Table) []string {
	t.Helper()
	rows, _ := s.selectRows(t, table, "")
	slices.Sort(rows)
	return rows
}

func equalLines(t fataler, what string, got, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d rows, want %d:\n%.3000s", what, len(got), len(want), strings.Join(got, "\n"))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s, row %d:\n got %.3000s\nwant %.3000s", what, i+1, got[i], want[i])
		}
	}
}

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

	"heaviside/internal/sqlrows"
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
	// scripts keeps no idle connections, so that each script has a session of its own.
	scripts *sql.DB
	// reader has only the SELECT privilege, and has the driver's parseTime option on.
	reader *sql.Conn
	// format is the latest FORMAT_DESCRIPTION event.
	format *replication.BinlogEvent
}

// startServer starts a server with settings that would change the results of a SELECT, if SelectSession did not override them.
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
		event, err := s.events.GetEvent(ctx)
		check(t, err)
		switch eventType := event.Header.EventType; {
		case eventType == replication.FORMAT_DESCRIPTION_EVENT:
			s.format = event
		case eventType == replication.TABLE_MAP_EVENT:
			tableMap = event
		case strings.Contains(eventType.String(), "RowsEvent"):
			events = append(events, splitRowsEvent(tableMap, event))
		case strings.Contains(string(event.RawData), marker):
			check(t, scriptErr)
			return events
		}
	}
}

func splitRowsEvent(tableMap, event *replication.BinlogEvent) rowsEvent {
	const headerSize = replication.EventHeaderSize + 8 // with the table id and flags
	name := event.Header.EventType.String()
	split := rowsEvent{
		mapEvent: tableMap, event: event, tableMap: tableMap.RawData[headerSize:], partial: strings.HasPrefix(name, "Partial"),
		hasBefore: !strings.HasPrefix(name, "Write"), hasAfter: !strings.HasPrefix(name, "Delete"),
	}
	in := byteReader{data: event.RawData[headerSize:]}
	if !strings.HasSuffix(name, "V1") {
		in.take(in.uint(2) - 2) // extra data, whose length counts its own two bytes
	}
	presentSize := uint64(bitmapSize(int(in.lengthEncodedInt())))
	if split.hasBefore {
		split.presentBefore = in.take(presentSize)
	}
	if split.hasAfter {
		split.present = in.take(presentSize)
	}
	split.rows = in.data
	return split
}

// change is one changed row, as JSON objects. An image that is not logged is empty.
type change struct {
	table         *Table
	before, after string
}

// decode returns the changes in events. It takes what a TABLE_MAP lacks from the described tables.
func (s *server) decode(events []rowsEvent, described []*Table) ([]change, error) {
	var changes []change
	for _, event := range events {
		table, err := s.tableOf(event, described)
		if err != nil {
			return nil, err
		}
		decoder, err := NewDecoder(table)
		if err != nil {
			return nil, err
		}
		for rest := event.rows; len(rest) > 0; {
			var next change
			next, rest, err = readChange(decoder, event, rest)
			if err != nil {
				return nil, err
			}
			changes = append(changes, next)
		}
	}
	return changes, nil
}

// tableOf parses an event's TABLE_MAP, and completes it from the described tables as the catalog would.
func (s *server) tableOf(event rowsEvent, described []*Table) (*Table, error) {
	table, err := ParseTableMap(event.tableMap, s.mariadb())
	if err != nil {
		return nil, err
	}
	for _, known := range described {
		if known.Name != table.Name {
			continue
		}
		if !table.Named {
			complete(table, known)
		}
		for i, column := range known.Columns {
			table.Columns[i].SQLType = column.SQLType
			table.Columns[i].RowEnd = column.RowEnd
		}
	}
	return table, nil
}

// readChange reads the one or two images of the row at the front of data.
func readChange(decoder *Decoder, event rowsEvent, data []byte) (result change, rest []byte, err error) {
	result.table = decoder.table
	var before, after Image
	if event.hasBefore {
		data, err = decoder.Read(&before, data, event.presentBefore)
		if err != nil {
			return change{}, nil, err
		}
		result.before, err = jsonObject(decoder.table, &before)
		if err != nil {
			return change{}, nil, err
		}
	}
	if !event.hasAfter {
		return result, data, nil
	}
	if event.partial {
		rest, err = decoder.ReadPartial(&after, &before, data, event.present)
	} else {
		rest, err = decoder.Read(&after, data, event.present)
	}
	if err != nil {
		return change{}, nil, err
	}
	result.after, err = jsonObject(decoder.table, &after)
	return result, rest, err
}

// complete stands in for the catalog on MySQL 5.7, whose TABLE_MAP has only Type and Meta.
func complete(table, known *Table) {
	table.Named = true
	table.PrimaryKey = known.PrimaryKey
	for i, column := range known.Columns {
		column.Type, column.Meta = table.Columns[i].Type, table.Columns[i].Meta
		table.Columns[i] = column
	}
}

// jsonObject writes an image as a message's data. It also checks that IsNull, IsZeroDate and the typed readers agree with
// the JSON. So every test that compares JSON, from the binlog or from a snapshot, also tests those.
func jsonObject(table *Table, img *Image) (string, error) {
	var members []string
	for i, column := range table.Columns {
		if column.Hidden || !img.Has(i) {
			continue
		}
		value, err := img.AppendJSON(nil, i)
		if err != nil {
			return "", err
		}
		null := string(value) == "null"
		mayBeJSONNull := null && img.plans[i].isDocument
		if img.IsNull(i) != null && !mayBeJSONNull {
			return "", fmt.Errorf("%s is %s, but IsNull is %v", column.Name, value, !null)
		}
		zero := img.plans[i].isZeroDate != nil && strings.Trim(string(value), `"0-: .`) == ""
		if img.IsZeroDate(i) != zero {
			return "", fmt.Errorf("%s is %s, but IsZeroDate is %v", column.Name, value, !zero)
		}
		if err := checkTypedAgainstJSON(img, i, string(value)); err != nil {
			return "", fmt.Errorf("%s is %.200s, but %w", column.Name, value, err)
		}
		members = append(members, string(AppendString(nil, column.Name))+":"+string(value))
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// replay gives the rows that changes leave in a table, sorted.
func replay(changes []change, table string) (rows []string) {
	for _, change := range changes {
		if change.table.Name != table {
			continue
		}
		if i := slices.Index(rows, change.before); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
		if change.after != "" {
			rows = append(rows, change.after)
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
	decoder, err := NewSelectDecoder(table)
	check(t, err)
	query := "SELECT " + decoder.Columns() + " FROM " + table.quotedName() + " " + clauses
	check(t, sqlrows.Each(s.ctx, s.reader, query, nil, func(result *sqlrows.Result) error {
		raw, err := result.Cells()
		if err != nil {
			return err
		}
		row := make([][]byte, len(raw))
		for i := range raw {
			row[i] = slices.Clone(raw[i])
		}
		var img Image
		decoder.Read(&img, row)
		object, err := jsonObject(table, &img)
		objects = append(objects, object)
		cells = append(cells, row)
		return err
	}))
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

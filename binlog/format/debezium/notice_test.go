package debezium

import (
	"regexp"
	"strings"
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
)

func noticeOf(kind schema.Kind, table, sql string, definition *schema.Table) *format.SchemaChange {
	name := schema.Name{Database: "shop", Table: table}
	return &format.SchemaChange{
		Change: schema.Change{Kind: kind, Name: name, NewName: name, New: definition}, SQL: sql, Together: strings.Fields(table),
		Time: 1799083424, File: "binlog.000001", Offset: 4785, ServerID: 1,
	}
}

var noticeClock = regexp.MustCompile(`\},"ts_ms":\d{13}`)

// noticeLine returns the line of a notice, which must go to partition 0.
func (r *rig) noticeLine(change *format.SchemaChange) string {
	r.Helper()
	r.lines = nil
	r.must(r.EncodeSchemaChange(change, func(message *format.Message) error {
		if message.PartitionByKey || message.Hash != 0 {
			r.Errorf("a notice does not go to partition 0: %+v", message)
		}
		return r.keep(message)
	}))
	return noticeClock.ReplaceAllString(strings.Join(r.lines, "\n"), "}")
}

func TestNotice(t *testing.T) {
	change := noticeOf(schema.TableAlter, "b", "RENAME TABLE shop . B1 TO `shop`.`b`", &schema.Table{
		Charset: "latin1", Declared: &schema.TableDeclaration{Key: []string{"a"}, Comment: "not asked for"},
		Columns: []schema.Column{{Name: "a", Type: "int", Declared: &schema.Declaration{TypeName: "INT"}}},
	})
	change.Together, change.CommitMicros, change.GTID = []string{"tmp", "b", "B1"}, 1799083424049321, "u:22"
	const want = `P {"databaseName":"shop"} {"source":{"version":"3.7.1.Final","connector":"mysql","name":"P","ts_ms":1799083424049,` +
		`"snapshot":"false","db":"shop","sequence":null,"ts_us":1799083424049000,"ts_ns":1799083424049000000,"table":"b,B1,tmp","server_id":1,` +
		`"gtid":"u:22","file":"binlog.000001","pos":4785,"row":0,"thread":null,"query":null},"databaseName":"shop","schemaName":null,` +
		"\"ddl\":\"RENAME TABLE shop . B1 TO `shop`.`b`\"," + `"tableChanges":[{"type":"ALTER","id":"\"shop\".\"b\"","table":{` +
		`"defaultCharsetName":"latin1","primaryKeyColumnNames":["a"],"columns":[{"name":"a","jdbcType":4,"nativeType":null,"typeName":"INT",` +
		`"typeExpression":"INT","charsetName":null,"length":null,"scale":null,"position":1,"optional":false,"autoIncremented":false,` +
		`"generated":false,"comment":null,"defaultValueExpression":null,"enumValues":null}],"comment":null}}]}`
	if got := newRig(t, terse).noticeLine(change); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestNoticesWithNoDefinition(t *testing.T) {
	set := &format.SchemaChange{SQL: "SET", Place: format.Last}
	for change, parts := range map[*format.SchemaChange][]string{
		noticeOf(schema.TableDrop, `we"i.rd`, "", nil):  {`"tableChanges":[{"type":"DROP","id":"\"shop\".\"we\"\"i.rd\"","table":null}]`},
		noticeOf(schema.TableAlter, "t", "'\xff'", nil): {`"table":"t"`, `"ddl":"'` + "\ufffd" + `'","tableChanges":[]`},
		noticeOf(schema.DatabaseCreate, "", "", nil):    {`"table":null`, `"ts_ms":1799083424000,`},
		noticeOf("", "", "DROP INDEX", nil):             {`"table":""`, `"tableChanges":[]`},

		set: {`P {"databaseName":""}`, `"snapshot":"last","db":""`, `"table":null,"server_id":0`},
	} {
		got := newRig(t, terse).noticeLine(change)
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %s", got, part)
			}
		}
	}
}

func TestNoticeHasTheLastRowsNumber(t *testing.T) {
	r := newRig(t, terse)
	r.encode(logTable, format.Insert, nil, []any{1, 2})
	if got := r.noticeLine(noticeOf("", "", "", nil)); !strings.Contains(got, `"row":2,"thread":null`) {
		t.Errorf("got %s", got)
	}
}

func TestNoticeSchemaAndHeaders(t *testing.T) {
	got := newRig(t, properties{"connector.class": MariaDBClass}).noticeLine(noticeOf("", "", "", nil))
	for _, part := range []string{
		`P {"schema":{"type":"struct","fields":[{"type":"string","optional":false,"field":"databaseName"}],"optional":false,` +
			`"name":"io.debezium.connector.mariadb.SchemaChangeKey","version":1}`,
		`"name":"io.debezium.connector.schema.Column","version":1},"optional":false,"field":"columns"},` +
			`{"type":"string","optional":true,"field":"comment"}],"optional":true,"name":"io.debezium.connector.schema.Table","version":1,` +
			`"field":"table"}],"optional":false,"name":"io.debezium.connector.schema.Change","version":1},"optional":false,"field":"tableChanges"}],` +
			`"optional":false,"name":"io.debezium.connector.mariadb.SchemaChangeValue","version":1}`,
		" __debezium.context.connectorName=mariadb",
	} {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %s", got, part)
		}
	}
}

func TestNoticeScope(t *testing.T) {
	const only = "schema.history.internal.store.only.captured."
	for want, given := range map[format.NoticeScope]properties{
		format.AllTables:         nil,
		format.CapturedDatabases: {only + "databases.ddl": "true"},
		format.CapturedTables:    {only + "databases.ddl": "true", only + "tables.ddl": "true"},
		format.NoNotices:         {only + "tables.ddl": "true", "include.schema.changes": "false"},
	} {
		if got := newRig(t, given).Properties().Notices; got != want {
			t.Errorf("%v gives the scope %d; want %d", given, got, want)
		}
	}
}

package maxwell

import (
	"regexp"
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
)

func TestSchemaChangeValues(t *testing.T) {
	shop := schema.Name{Database: "shop"}
	tag := schema.Name{Database: "shop", Table: "tag"}
	label := schema.Name{Database: "old", Table: "label"}
	def := &schema.Table{Charset: "utf8", PrimaryKey: []string{"id"}, Columns: []schema.Column{
		{Name: "id", Type: "int", Unsigned: true},
		{Name: "v", Type: "varchar", Charset: "latin1", Length: 9},
		{Name: "e", Type: "set", Charset: "utf8", Labels: []string{"a", `"`}},
		{Name: "at", Type: "datetime"},
		{Name: "j", Type: "longtext", Charset: "utf8mb4", JSON: true},
		{Name: "d", Type: "decimal", Length: 5},
	}}
	const columns = `"columns":[{"type":"int","name":"id","signed":false},{"type":"varchar","name":"v","charset":"latin1"},` +
		`{"type":"set","name":"e","enum-values":["a","\""]},{"type":"datetime","name":"at","column-length":0},` +
		`{"type":"json","name":"j"},{"type":"decimal","name":"d"}],"primary-key":["id"]}`
	for want, change := range map[string]schema.Change{
		`"database-create","database":"shop","charset":"latin1"`: {Kind: schema.DatabaseCreate, Name: shop, Charset: "latin1"},
		`"database-alter","database":"shop","charset":null`:      {Kind: schema.DatabaseAlter, Name: shop},
		`"database-drop","database":"shop"`:                      {Kind: schema.DatabaseDrop, Name: shop},
		`"table-drop","database":"shop","table":"tag"`:           {Kind: schema.TableDrop, Name: tag, Old: def},
		`"table-create","database":"shop","table":"tag","def":{"database":"shop","charset":"utf8","table":"tag",` + columns: {
			Kind: schema.TableCreate, Name: tag, NewName: tag, New: def,
		},
		`"table-alter","database":"shop","table":"tag","old":null,"def":{"database":"old","charset":"utf8","table":"label",` + columns: {
			Kind: schema.TableAlter, Name: tag, NewName: label, New: def,
		},
	} {
		message := encodeSchemaChange(t, DefaultOptions(), format.SchemaChange{Change: change, SQL: "a\nb", Time: 1700000000})
		expect(t, message.Value, `{"type":`+want+`,"ts":1700000000000,"sql":"a\nb"}`)
	}
}

func TestSchemaChangeOptions(t *testing.T) {
	opts := DefaultOptions()
	drop := schema.Change{Kind: schema.TableDrop, Name: schema.Name{Database: "shop", Table: "42"}}
	change := format.SchemaChange{Change: drop, File: "b.1", Offset: 4, SchemaID: 7}
	message := encodeSchemaChange(t, opts, change)
	if message.Topic != "maxwell" || message.Hash != 3529462 || !regexp.MustCompile(`^[0-9a-f-]{36}$`).Match(message.Key) {
		t.Errorf("by default: topic %q, hash %d, key %s", message.Topic, message.Hash, message.Key)
	}
	opts.DDLTopic, opts.PartitionBy = "ddl", ByTable
	opts.OutputBinlogPosition, opts.OutputGTIDPosition, opts.OutputSchemaID = true, true, true
	message = encodeSchemaChange(t, opts, change)
	const want = `{"type":"table-drop","database":"shop","table":"42","ts":0,"sql":"","position":"b.1:4","gtid":null,"schema_id":7}`
	if message.Topic != "ddl" || message.Hash != 1662 || string(message.Value) != want {
		t.Errorf("with options: topic %q, hash %d, value %s", message.Topic, message.Hash, message.Value)
	}
}

func encodeSchemaChange(t *testing.T, opts Options, change format.SchemaChange) (message format.Message) {
	t.Helper()
	if err := newFormat(t, opts).EncodeSchemaChange(&change, captureInto(&message)); err != nil {
		t.Fatal(err)
	}
	return message
}

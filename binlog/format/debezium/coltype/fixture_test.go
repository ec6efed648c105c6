package coltype

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/binlog/row"
)

// storage gives the binlog's type code and parameter for the types that the tests declare.
var storage = map[string]row.Column{
	"TINYINT": {Type: 1}, "BOOL": {Type: 1}, "SMALLINT": {Type: 2}, "MEDIUMINT": {Type: 9}, "INT": {Type: 3}, "BIGINT": {Type: 8},
	"FLOAT": {Type: 4}, "FLOAT4": {Type: 4}, "DOUBLE": {Type: 5}, "REAL": {Type: 5}, "DECIMAL": {Type: 246}, "BIT": {Type: 16},
	"YEAR": {Type: 13}, "DATE": {Type: 10}, "TIME": {Type: 19}, "DATETIME": {Type: 18}, "TIMESTAMP": {Type: 17},
	"CHAR": {Type: 254, Charset: "utf8mb4"}, "NCHAR": {Type: 254, Charset: "utf8mb3"}, "VARCHAR": {Type: 15, Charset: "latin1"},
	"TEXT": {Type: 252, Charset: "utf8mb4"}, "BINARY": {Type: 254, Charset: "binary"}, "BLOB": {Type: 252, Charset: "binary"},
	"ENUM": {Type: 247, Charset: "utf8mb4", Labels: []string{"a,b", "it's", `c\d`}}, "SET": {Type: 248, Charset: "utf8mb4", Labels: []string{"x", "y"}},
	"JSON": {Type: 245}, "POINT": {Type: 255}, "POLYGON": {Type: 255}, "VECTOR": {Type: 242},
	"UUID": {Type: 254, Meta: 16, Charset: "binary", SQLType: "uuid"}, "LONGTEXT": {Type: 252, Charset: "utf8mb4", SQLType: "json"},
}

// declare returns the column of a declaration such as "DECIMAL(5,2) UNSIGNED NOT NULL DEFAULT 1".
func declare(text string) row.Column {
	declared := &schema.Declaration{Comment: "note"}
	text, literal, hasDefault := strings.Cut(text, " DEFAULT ")
	switch {
	case literal == "NOW":
		declared.Default = &schema.Default{Kind: schema.DefaultNow}
	case strings.HasPrefix(literal, "("):
		declared.Default = &schema.Default{Kind: schema.DefaultExpression}
	case hasDefault:
		declared.Default = &schema.Default{Kind: schema.DefaultString, Text: literal}
	}
	text, required := strings.CutSuffix(text, " NOT NULL")
	text, unsigned := strings.CutSuffix(text, " UNSIGNED")
	name, dimensions, _ := strings.Cut(text, "(")
	column := storage[name]
	column.Name, column.Unsigned, column.Declared = "c", unsigned, declared
	declared.TypeName, declared.Nullable = name, !required
	if unsigned {
		declared.TypeName += " UNSIGNED"
	}
	var length, scale int
	switch count, _ := fmt.Sscanf(dimensions, "%d,%d", &length, &scale); count {
	case 1:
		declared.Length, column.Meta = &length, uint16(length)
	case 2:
		declared.Length, declared.Scale, column.Meta = &length, &scale, uint16(length<<8|scale)
	}
	return column
}

// fixture is the node of a table's only column.
type fixture struct {
	*connect.Node
	decoder *row.SelectDecoder
	source  Row
}

// optionsOf reads properties that are written as name=value, with spaces between them.
func optionsOf(properties string, mariaDB bool) (Options, error) {
	values := map[string]string{}
	for property := range strings.FieldsSeq(properties) {
		name, value, _ := strings.Cut(property, "=")
		values[name] = value
	}
	given := settings.New(values)
	options := ReadOptions(given, mariaDB)
	if unread := given.Unread(); settingstest.FirstFault(given) == nil && len(unread) > 0 {
		return options, fmt.Errorf("unread: %s", unread)
	}
	return options, settingstest.FirstFault(given)
}

func tableOf(column row.Column) *row.Table {
	return &row.Table{Database: "shop", Name: "item", Named: true, Columns: []row.Column{column}}
}

func newFixture(t *testing.T, properties string, column row.Column) *fixture {
	t.Helper()
	options, err := optionsOf(properties, false)
	must(t, err)
	table := tableOf(column)
	f := &fixture{source: Row{Image: new(row.Image)}}
	f.decoder, err = row.NewSelectDecoder(table)
	must(t, err)
	f.Node, err = options.Node(table, 0, &f.source)
	must(t, err)
	return f
}

// read describes the value of a cell that is spelled as a SELECT sends it. It fails the test if a second reading allocates.
func (f *fixture) read(t *testing.T, cell string) string {
	t.Helper()
	cells := [][]byte{[]byte(cell)}
	if cell == "NULL" {
		cells[0] = nil
	}
	f.decoder.Read(f.source.Image, cells)
	if _, err := f.Read(); err != nil {
		return "error: " + err.Error()
	}
	var value *connect.Value
	if allocations := testing.AllocsPerRun(5, func() { value, _ = f.Read() }); allocations > 0 {
		t.Errorf("reading %q makes %v allocations", cell, allocations)
	}
	return describeValue(f.Node, value)
}

// describeSchema puts a ? after an optional type, and shortens the names that all start alike.
func describeSchema(node *connect.Node) string {
	text := node.Type.String()
	if node.Optional {
		text += "?"
	}
	if node.Name != "" {
		text += fmt.Sprintf(" %s/%d", strings.NewReplacer("io.debezium.", "", "org.apache.kafka.", "").Replace(node.Name), node.Version)
	}
	if node.Doc != "" {
		text += fmt.Sprintf(" %q", node.Doc)
	}
	for _, parameter := range node.Parameters {
		text += " " + strings.TrimPrefix(parameter.Name, "__debezium.source.column") + "=" + parameter.Value
	}
	for _, field := range node.Fields {
		text += " " + field.Name + ":" + describeSchema(field.Node)
	}
	if node.Default != nil {
		text += " default " + describeValue(node, node.Default)
	}
	return text
}

func describeValue(node *connect.Node, value *connect.Value) string {
	if value.Null {
		return "null"
	}
	switch node.Type {
	case connect.Float32, connect.Float64:
		return strconv.FormatFloat(value.Float, 'g', -1, 64)
	case connect.String:
		return string(value.Bytes)
	case connect.Bytes:
		return "0x" + hex.EncodeToString(value.Bytes)
	case connect.Struct, connect.Array:
		items := make([]string, len(value.Items))
		for i := range items {
			itemNode := node.Items
			if node.Type == connect.Struct {
				itemNode = node.Fields[i].Node
			}
			items[i] = describeValue(itemNode, &value.Items[i])
		}
		return fmt.Sprint(items)
	default:
		return strconv.FormatInt(value.Int, 10)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

package coltype

import (
	"encoding/json"
	"testing"

	"heaviside/binlog/catalog/schema"
)

// TestDescribe has what Debezium 3.7.1 sends as jdbcType, charsetName, length, scale, defaultValueExpression and enumValues.
func TestDescribe(t *testing.T) {
	type declared = schema.Declaration
	text := schema.Column{Type: "varchar", Charset: "latin1"}
	labels := schema.Column{Type: "set", Charset: "latin1", Labels: []string{"a", "b'c", `d\e`}}
	truth := &schema.Default{Kind: schema.DefaultNumber, Text: "1", Keyword: "TRUE"}
	for _, test := range []struct {
		column   schema.Column
		declared declared
		want     string
	}{
		{schema.Column{Type: "tinyint"}, declared{TypeName: "BOOL", Default: truth}, `16,null,null,null,"TRUE",null`},
		{schema.Column{Type: "tinyint"}, declared{TypeName: "TINYINT UNSIGNED", Length: new(1)}, `-6,null,1,null,null,null`},
		{schema.Column{Type: "decimal", Length: 10}, declared{TypeName: "NUMERIC"}, `2,null,10,0,null,null`},
		{schema.Column{Type: "bit"}, declared{TypeName: "BIT"}, `-7,null,1,null,null,null`},
		{schema.Column{Type: "time"}, declared{TypeName: "TIME", Length: new(0)}, `92,null,0,null,null,null`},
		{schema.Column{Type: "timestamp"}, declared{TypeName: "TIMESTAMP", Default: &schema.Default{Kind: schema.DefaultNow}},
			`2014,null,null,null,"1970-01-01 00:00:00",null`},
		{text, declared{TypeName: "CHAR VARYING", Length: new(3), Default: &schema.Default{Kind: schema.DefaultString}}, `12,"latin1",3,null,"",null`},
		{text, declared{TypeName: "CHAR BINARY", Default: &schema.Default{Kind: schema.DefaultExpression}}, `1,"latin1",null,null,null,null`},
		{text, declared{TypeName: "NCHAR"}, `-15,"utf8",1,null,null,null`},
		{text, declared{TypeName: "NATIONAL VARCHAR", Length: new(4)}, `-9,"utf8",4,null,null,null`},
		{schema.Column{Type: "mediumblob", Charset: "binary"}, declared{TypeName: "LONG VARBINARY"}, `2004,null,null,null,null,null`},
		{schema.Column{Type: "longtext", Charset: "utf8mb4"}, declared{TypeName: "JSON"}, `1111,null,null,null,null,null`},
		{labels, declared{TypeName: "SET"}, `1,"latin1",5,null,null,["'a'","'b''c'","'d\\\\e'"]`},
		{labels, declared{TypeName: "SET", Literals: []string{`"a"`, `'b\'c'`, "x'41'"}}, `1,"latin1",5,null,null,["'a'","'b\\'c'","x'41'"]`},
	} {
		test.column.Declared = &test.declared
		d := new(Options).Describe(&test.column)
		got, err := json.Marshal([]any{d.JDBCType, d.Charset, d.Length, d.Scale, d.Default, d.EnumValues})
		if err != nil || string(got) != "["+test.want+"]" {
			t.Errorf("%s: got %s, %v; want %s", test.declared.TypeName, got, err, test.want)
		}
	}
}

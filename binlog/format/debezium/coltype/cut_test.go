package coltype

import (
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

func TestValuesAreCut(t *testing.T) {
	truncated := func(n int) row.Replacement { return row.Replacement{Truncated: true, TruncatedTo: n} }
	hashed := row.Replacement{Masked: true, Hashed: true}
	for _, test := range []struct {
		typeName, binaryMode string
		length               *int
		replacement          row.Replacement
		value, want          string
	}{
		{"VARCHAR", "", new(20), truncated(3), "héllo😀 w", "hél"},
		{"VARCHAR", "", new(20), truncated(6), "héllo😀 w", "héllo"},
		{"VARCHAR", "", new(20), truncated(7), "héllo😀 w", "héllo😀"},
		{"VARCHAR", "", new(20), truncated(0), "héllo", ""},
		{"VARCHAR", "", new(20), truncated(3), "ééé", "ééé"},
		{"VARCHAR", "", new(2), truncated(2), "😀😀", "😀😀"},
		{"TEXT", "", nil, truncated(2), "😀😀", "😀"},
		{"VARBINARY", "", new(10), truncated(2), "héllo", "h\xc3"},
		{"VARBINARY", "hex", new(10), truncated(3), "abcdefgh", "616"},
		{"VARBINARY", "hex", new(2), truncated(3), "ab", "6162"},
		{"VARCHAR", "", new(3), hashed, "66591dd8", "665"},
		{"TEXT", "", nil, hashed, "66591dd8", "66591dd8"},
		{"VARCHAR", "", new(3), row.Replacement{Masked: true}, "****", "****"},
	} {
		column := rowtest.TextColumn("v")
		if test.typeName == "VARBINARY" {
			column.Charset = "binary"
		}
		column.Declared, column.Replacement = &schema.Declaration{TypeName: test.typeName, Length: test.length}, test.replacement
		table := rowtest.ShopTable("item", nil, column)
		options := ReadOptions(settings.New(map[string]string{"binary.handling.mode": test.binaryMode}), false)
		node, err := options.Node(table, 0, &Row{Image: rowtest.Image(t, table, test.value)})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := node.Read(); err != nil || string(got.Bytes) != test.want {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
		if allocations := testing.AllocsPerRun(10, func() { _, err = node.Read() }); allocations > 0 {
			t.Errorf("%+v: a value takes %v allocations", test, allocations)
		}
	}
}

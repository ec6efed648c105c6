package row

import "testing"

func TestViewGivesOnlyCellsThatNeedNoDecoding(t *testing.T) {
	for _, c := range []struct {
		column Column
		cell   string
		want   bool
	}{
		{Column{Type: typeVarchar, Meta: 9, Charset: "utf8mb4"}, "é", true},
		{Column{Type: typeVarchar, Meta: 9, Charset: "utf8mb4"}, "\xff", false},
		{Column{Type: typeVarchar, Meta: 9, Charset: "latin1"}, "é", false},
		{Column{Type: typeBlob, Meta: 1, Charset: binaryCharset}, "\xff", true},
		{Column{Type: typeBlob, Meta: 1, Charset: binaryCharset}, "", true},
		{Column{Type: typeChar, Meta: 4, Charset: binaryCharset}, "a", false},
		{Column{Type: typeBlobCompressed, Meta: 1, Charset: binaryCharset}, "\x00a", false},
		{Column{Type: typeJSON, Meta: 1}, "\x04\x01", false},
	} {
		table := &Table{Named: true, Columns: []Column{c.column}}
		decoder, err := NewDecoder(table)
		if err != nil {
			t.Fatal(err)
		}
		var img, masked Image
		if _, err := decoder.Read(&img, append([]byte{0, byte(len(c.cell))}, c.cell...), []byte{1}); err != nil {
			t.Fatal(err)
		}
		if value, ok := img.View(0); ok != c.want || ok && string(value) != c.cell || img.IsEmpty(0) != (c.cell == "") {
			t.Errorf("%q in %+v: View gives %q and %t, and IsEmpty %t", c.cell, c.column, value, ok, img.IsEmpty(0))
		}
		masked.CopyFrom(&img, table)
		masked.SetMask(0)
		if value, ok := masked.View(0); ok {
			t.Errorf("View shows the masked value %q", value)
		}
	}
}

package row

import (
	"errors"
	"fmt"

	"heaviside/binlog/row/internal/charset"
)

// The optional fields of a TABLE_MAP that matter here.
const (
	fieldSignedness          = 1
	fieldDefaultCharset      = 2
	fieldColumnCharset       = 3
	fieldColumnName          = 4
	fieldSetLabels           = 5
	fieldEnumLabels          = 6
	fieldSimpleKey           = 8
	fieldPrefixedKey         = 9
	fieldLabelDefaultCharset = 10
	fieldLabelColumnCharset  = 11
)

// readMetadata reads the optional fields. Most of them list only the columns of
// one kind, so one column counted wrongly shifts every later one.
func (t *Table) readMetadata(c *cursor, mariadb bool) error {
	for c.more() {
		kind, field := c.byte(), cursor{data: c.counted()}
		if c.short {
			return errTruncated
		}
		if err := errors.Join(t.readField(kind, &field, mariadb), field.err()); err != nil {
			return fmt.Errorf("metadata field %d: %w", kind, err)
		}
	}
	for _, col := range t.ofType(typeEnum, typeSet) {
		for i, label := range col.Labels {
			col.Labels[i] = LabelToUTF8(col.Charset, []byte(label))
		}
	}
	return nil
}

func (t *Table) readField(kind byte, f *cursor, mariadb bool) error {
	switch kind {
	case fieldSignedness:
		readSignedness(f, t.ofType(typeTiny, typeShort, typeInt24, typeLong, typeLongLong,
			typeYear, typeFloat, typeDouble, typeDecimal))
	case fieldDefaultCharset:
		readDefaultCharset(f, t.characterColumns(mariadb))
	case fieldColumnCharset:
		readCharsets(f, t.characterColumns(mariadb))
	case fieldLabelDefaultCharset:
		readDefaultCharset(f, t.ofType(typeEnum, typeSet))
	case fieldLabelColumnCharset:
		readCharsets(f, t.ofType(typeEnum, typeSet))
	case fieldSetLabels:
		readLabels(f, t.ofType(typeSet))
	case fieldEnumLabels:
		readLabels(f, t.ofType(typeEnum))
	case fieldColumnName:
		for i := range t.Columns {
			t.Columns[i].Name = string(f.counted())
		}
		t.Named = true
	case fieldSimpleKey, fieldPrefixedKey:
		for f.more() {
			i := f.packed()
			if i >= uint64(len(t.Columns)) {
				return fmt.Errorf("the key has column %d of %d", i+1, len(t.Columns))
			}
			t.PrimaryKey = append(t.PrimaryKey, int(i))
			if kind == fieldPrefixedKey {
				f.packed() // the prefix length
			}
		}
	}
	return nil
}

func (t *Table) ofType(types ...byte) []*Column {
	var cols []*Column
	for i := range t.Columns {
		for _, code := range types {
			if t.Columns[i].Type == code {
				cols = append(cols, &t.Columns[i])
			}
		}
	}
	return cols
}

// characterColumns lists the columns that the server gives a collation.
func (t *Table) characterColumns(mariadb bool) []*Column {
	if mariadb {
		return t.ofType(typeChar, typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed, typeGeometry)
	}
	return t.ofType(typeChar, typeVarchar, typeBlob, typeVector)
}

func readSignedness(f *cursor, cols []*Column) {
	var bits byte
	for i, col := range cols {
		if i%8 == 0 {
			bits = f.byte()
		}
		col.Unsigned = bits&(0x80>>(i%8)) != 0
	}
}

// readDefaultCharset reads one collation for all of cols, then the exceptions.
func readDefaultCharset(f *cursor, cols []*Column) {
	name := charset.OfCollation(f.packed())
	for _, col := range cols {
		col.Charset = name
	}
	for f.more() {
		if i, id := f.packed(), f.packed(); i < uint64(len(cols)) {
			cols[i].Charset = charset.OfCollation(id)
		}
	}
}

func readCharsets(f *cursor, cols []*Column) {
	for _, col := range cols {
		col.Charset = charset.OfCollation(f.packed())
	}
}

// readLabels leaves the labels in their column's character set, which a later
// field may give.
func readLabels(f *cursor, cols []*Column) {
	for _, col := range cols {
		col.Labels = nil
		for n := f.packed(); n > 0 && !f.short; n-- {
			col.Labels = append(col.Labels, string(f.counted()))
		}
	}
}

// labelCharset is the character set of an ENUM's or SET's labels. Binary labels
// were typed into a statement, so they are read as UTF-8.
func labelCharset(name string) (*charset.Charset, error) {
	if name == binaryCharset {
		name = "utf8mb4"
	}
	return charset.Lookup(name)
}

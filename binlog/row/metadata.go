package row

import (
	"errors"
	"fmt"

	"heaviside/binlog/row/internal/charset"
)

// These are the codes of the optional fields of a TABLE_MAP that this package reads. Other fields are skipped.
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

// readOptionalMetadata reads the fields that binlog_row_metadata adds to a TABLE_MAP.
//
// Most fields have an entry only for the columns of certain types. Our list of those types must match the server's
// exactly, because one column too many or too few gives every later column the wrong entry.
func (p *tableMapParser) readOptionalMetadata() error {
	for p.in.more() {
		code := p.in.byte()
		field := byteReader{data: p.in.lengthEncodedString()}
		if p.in.truncated {
			return errTruncated
		}
		if err := errors.Join(p.readField(code, &field), field.err()); err != nil {
			return fmt.Errorf("metadata field %d: %w", code, err)
		}
	}
	// The labels are converted last, because their character sets may come in a later field.
	for _, column := range p.table.columnsOfType(typeEnum, typeSet) {
		for i, label := range column.Labels {
			column.Labels[i] = LabelToUTF8(column.Charset, []byte(label))
		}
	}
	return nil
}

func (p *tableMapParser) readField(code byte, field *byteReader) error {
	table := p.table
	switch code {
	case fieldSignedness:
		readSignedness(field, table.columnsOfType(typeTiny, typeShort, typeInt24, typeLong, typeLongLong,
			typeYear, typeFloat, typeDouble, typeDecimal))
	case fieldDefaultCharset:
		readDefaultCharset(field, p.collatedColumns())
	case fieldColumnCharset:
		readCharsets(field, p.collatedColumns())
	case fieldLabelDefaultCharset:
		readDefaultCharset(field, table.columnsOfType(typeEnum, typeSet))
	case fieldLabelColumnCharset:
		readCharsets(field, table.columnsOfType(typeEnum, typeSet))
	case fieldSetLabels:
		readLabels(field, table.columnsOfType(typeSet))
	case fieldEnumLabels:
		readLabels(field, table.columnsOfType(typeEnum))
	case fieldColumnName:
		for i := range table.Columns {
			table.Columns[i].Name = string(field.lengthEncodedString())
		}
		table.Named = true
	case fieldSimpleKey, fieldPrefixedKey:
		return p.readPrimaryKey(code, field)
	}
	return nil
}

func (p *tableMapParser) readPrimaryKey(code byte, field *byteReader) error {
	for field.more() {
		index := field.lengthEncodedInt()
		if index >= uint64(len(p.table.Columns)) {
			return fmt.Errorf("the key has column %d of %d", index+1, len(p.table.Columns))
		}
		p.table.PrimaryKey = append(p.table.PrimaryKey, int(index))
		if code == fieldPrefixedKey {
			field.lengthEncodedInt() // the length of the prefix
		}
	}
	return nil
}

// collatedColumns returns the columns, other than ENUMs and SETs, for which the server logs a collation.
func (p *tableMapParser) collatedColumns() []*Column {
	if p.mariadb {
		return p.table.columnsOfType(typeChar, typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed, typeGeometry)
	}
	return p.table.columnsOfType(typeChar, typeVarchar, typeBlob, typeVector)
}

// readSignedness reads one bit for each column. Unlike in a rows event, the highest bit of a byte comes first.
func readSignedness(field *byteReader, columns []*Column) {
	var bits byte
	for i, column := range columns {
		if i%8 == 0 {
			bits = field.byte()
		}
		column.Unsigned = bits&(0x80>>(i%8)) != 0
	}
}

// readDefaultCharset reads one collation for all the columns, and then the exceptions.
func readDefaultCharset(field *byteReader, columns []*Column) {
	defaultCharset := charset.OfCollation(field.lengthEncodedInt())
	for _, column := range columns {
		column.Charset = defaultCharset
	}
	for field.more() {
		index := field.lengthEncodedInt()
		collation := field.lengthEncodedInt()
		if index < uint64(len(columns)) {
			columns[index].Charset = charset.OfCollation(collation)
		}
	}
}

// readCharsets reads a collation for each column.
func readCharsets(field *byteReader, columns []*Column) {
	for _, column := range columns {
		column.Charset = charset.OfCollation(field.lengthEncodedInt())
	}
}

// readLabels reads each column's labels, and leaves them in the column's character set.
func readLabels(field *byteReader, columns []*Column) {
	for _, column := range columns {
		column.Labels = nil
		count := field.lengthEncodedInt()
		for i := uint64(0); i < count && !field.truncated; i++ {
			column.Labels = append(column.Labels, string(field.lengthEncodedString()))
		}
	}
}

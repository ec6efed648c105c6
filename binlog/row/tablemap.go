package row

import (
	"fmt"
	"regexp"
	"strings"
)

// maxColumns is the most columns that MySQL or MariaDB allows in a table.
const maxColumns = 4096

// ParseTableMap reads the body of a TABLE_MAP event, which is what follows the table id and the flags, without the checksum.
// mariadb says whether the event is from MariaDB. The result does not point into body.
//
// Under binlog_row_metadata=FULL the table is Named. Otherwise its columns have only Type and Meta,
// and under MINIMAL also Unsigned and Charset (except for ENUM and SET).
//
// For a table with no PRIMARY KEY, the server logs its first UNIQUE NOT NULL index as the key.
// The event does not show the difference, but [Describe] does.
func ParseTableMap(body []byte, mariadb bool) (*Table, error) {
	parser := tableMapParser{in: byteReader{data: body}, table: new(Table), mariadb: mariadb}
	if err := parser.parse(); err != nil {
		return nil, fmt.Errorf("table map of %q: %w", parser.table.fullName(), err)
	}
	return parser.table, nil
}

// tableMapParser fills in a table from a TABLE_MAP event. Its methods for the optional metadata are in metadata.go.
type tableMapParser struct {
	in      byteReader
	table   *Table
	mariadb bool
}

func (p *tableMapParser) parse() error {
	p.table.Database = p.readName()
	p.table.Name = p.readName()
	if err := p.readColumns(); err != nil {
		return err
	}
	if err := p.readOptionalMetadata(); err != nil {
		return err
	}
	if p.mariadb {
		markLongUniqueColumns(p.table.Columns)
	} else {
		markFunctionalIndexColumns(p.table.Columns)
	}
	return nil
}

func (p *tableMapParser) readName() string {
	name := p.in.lengthEncodedString()
	p.in.take(1) // a terminating zero
	return string(name)
}

// readColumns reads the type code of each column, and then the parameters of all the types.
func (p *tableMapParser) readColumns() error {
	typeCodes := p.in.lengthEncodedString()
	parameters := byteReader{data: p.in.lengthEncodedString()}
	nullable := p.in.take(uint64(bitmapSize(len(typeCodes))))
	if p.in.truncated {
		return errTruncated
	}
	if len(typeCodes) == 0 || len(typeCodes) > maxColumns {
		return fmt.Errorf("%d columns, but a table has 1 to %d", len(typeCodes), maxColumns)
	}
	p.table.Columns = make([]Column, len(typeCodes))
	for i, code := range typeCodes {
		p.table.Columns[i].NotNull = !isBitSet(nullable, i)
		if err := p.table.Columns[i].readType(code, &parameters); err != nil {
			return fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	return parameters.err()
}

// readType sets the column's Type and Meta. How many bytes it takes from parameters depends on the type.
func (c *Column) readType(code byte, parameters *byteReader) error {
	c.Type = code
	switch code {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong, typeYear, typeDate, typeOldTime, typeOldDatetime, typeOldTimestamp:
		return nil // these types have no parameter
	case typeFloat, typeDouble, typeTime, typeDatetime, typeTimestamp, typeBlob, typeBlobCompressed, typeJSON, typeGeometry, typeVector:
		c.Meta = uint16(parameters.byte())
	case typeVarchar, typeVarcharCompressed:
		c.Meta = uint16(parameters.uint(2))
	case typeDecimal:
		c.Meta = uint16(bigEndian(parameters.take(2)))
	case typeBit:
		extraBits := parameters.byte()
		wholeBytes := parameters.byte()
		c.Meta = uint16(wholeBytes)*8 + uint16(extraBits)
	case typeChar:
		// The first byte is the real type: CHAR, ENUM or SET. All three codes have the bits 0x30 set,
		// so the server uses those two bits for bits 8 and 9 of the length, inverted.
		const lengthBits = 0x30
		realType := parameters.byte()
		lowLength := parameters.byte()
		c.Type = realType | lengthBits
		c.Meta = uint16(^realType&lengthBits)<<4 | uint16(lowLength)
	case typeTypedArray:
		skipElementType(parameters)
		c.Meta = 4 // the value is stored as a JSON array
		c.Hidden = true
	default:
		return unknownTypeError(code)
	}
	return nil
}

// skipElementType skips the type code and the parameters of the elements of a typed array.
func skipElementType(parameters *byteReader) {
	elementType := parameters.byte()
	switch elementType {
	case typeVarchar:
		parameters.take(3)
	case typeDecimal:
		parameters.take(2)
	case typeTime, typeDatetime, typeTimestamp:
		parameters.take(1)
	}
}

func unknownTypeError(code byte) error {
	return fmt.Errorf("binlog type %d is not supported; exclude the table with a filter", code)
}

// markFunctionalIndexColumns marks the columns that MySQL adds for functional indexes. Only their names identify them.
func markFunctionalIndexColumns(columns []Column) {
	for i := range columns {
		if strings.HasPrefix(columns[i].Name, "!hidden!") {
			columns[i].Hidden = true
		}
	}
}

var longUniqueColumnName = regexp.MustCompile(`^DB_ROW_HASH_\d+$`)

// markLongUniqueColumns marks the hash columns that MariaDB adds for long unique keys.
// Only their names identify them, and they always come last.
func markLongUniqueColumns(columns []Column) {
	for i := len(columns) - 1; i >= 0; i-- {
		if columns[i].Type != typeLongLong || !longUniqueColumnName.MatchString(columns[i].Name) {
			return
		}
		columns[i].Hidden = true
	}
}

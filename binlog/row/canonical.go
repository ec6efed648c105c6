package row

import (
	"fmt"
	"strconv"
)

// AppendCanonical appends the value of column i in a form that is the same for an image from the binlog and for one
// from a SELECT, and from which a [Builder] makes a cell again. Text stays in its column's character set.
//
// It reads every kind of column that a foreign key or a primary key can have. Like the typed readers, it needs [Image.HasValue].
func (img *Image) AppendCanonical(dst []byte, i int) ([]byte, error) {
	if !img.HasValue(i) {
		return dst, img.unreadableError(i, "AppendCanonical")
	}
	column := &img.table.Columns[i]
	switch kind := column.Kind(); kind {
	case KindInt, KindYear:
		number, err := img.Int(i)
		return strconv.AppendInt(dst, number, 10), err
	case KindUint, KindBit:
		number, err := img.Uint(i)
		return strconv.AppendUint(dst, number, 10), err
	case KindFloat, KindDouble:
		number, err := img.Float(i)
		return strconv.AppendFloat(dst, number, 'g', -1, 64), err
	case KindDecimal:
		return img.AppendDecimal(dst, i)
	case KindDate, KindTime, KindDatetime, KindTimestamp, KindUUID, KindInet:
		return img.AppendText(dst, i)
	case KindBytes:
		return img.AppendBytes(dst, i)
	case KindEnum, KindSet:
		number, err := img.Uint(i)
		if err != nil {
			return dst, err
		}
		return img.AppendUTF8(append(strconv.AppendUint(dst, number, 10), ':'), i)
	case KindText, KindJSON:
		if column.Type != typeJSON { // MariaDB's JSON is text
			return append(dst, img.cells[i].data...), nil
		}
	}
	return dst, img.table.columnError(i, fmt.Errorf("a column of kind %s cannot be part of a key", column.Kind()))
}

// Builder makes partial images of a table's rows, from the values that [Image.AppendCanonical] gives.
// It is safe for concurrent use.
type Builder struct {
	table *Table
	plans []plan
}

// NewBuilder returns a builder for a table, which comes from [Describe] and must not change afterwards.
// Only the given columns can be set.
func NewBuilder(table *Table, columns []int) (*Builder, error) {
	builder := &Builder{table: table, plans: make([]plan, len(table.Columns))}
	for _, i := range columns {
		column := table.Columns[i]
		if column.Type == typeEnum || column.Type == typeSet {
			column.Charset = "utf8mb4" // that is how the canonical form has the labels
		}
		_, columnPlan, err := selectPlan(&column)
		if err != nil {
			return nil, table.columnError(i, err)
		}
		builder.plans[i] = columnPlan
	}
	return builder, nil
}

// Reset makes img an image of the builder's table that has no column.
func (b *Builder) Reset(img *Image) {
	img.reset(b.table, b.plans)
	clear(img.cells)
}

// Set gives column i of an image from [Builder.Reset] a value, or NULL if canonical is nil. It does not copy the value.
func (*Builder) Set(img *Image, i int, canonical []byte) {
	if canonical == nil {
		img.cells[i] = cell{state: cellNull}
		return
	}
	img.cells[i] = cell{data: canonical, state: cellRaw}
}

package row

import (
	"errors"
	"fmt"
)

// An appender decodes a cell that is not NULL, and appends the result to dst.
//
// The functions named writeX are appenders whose result is a JSON value.
type appender func(dst, cell []byte) ([]byte, error)

// A plan holds the functions that decode the cells of one column. They are chosen once for each table shape,
// so that no row pays for a switch on the column's type.
type plan struct {
	// A cell in the binlog either has a fixed size, or follows its length, which takes lengthSize bytes.
	size, lengthSize int

	writeJSON appender
	// treatAsNull, if it is set, recognises the values that Maxwell writes as null.
	treatAsNull func(cell []byte) bool
	// isZeroDate is set for DATE, DATETIME and TIMESTAMP.
	isZeroDate func(cell []byte) bool
	// isDocument marks a column for which [Image.AppendText] gives the JSON itself.
	isDocument bool

	// These serve the typed readers. Only the ones that suit the column's [Kind] are set.
	readInt       func(cell []byte) (int64, error)
	readUint      func(cell []byte) (uint64, error)
	readFloat     func(cell []byte) (float64, error)
	readDateTime  func(cell []byte) (DateTime, error)
	readTime      func(cell []byte) (timeValue, error)
	readGeometry  func(cell []byte) (Geometry, error)
	appendDecimal appender
	appendUTF8    appender
	appendBytes   appender
	appendVector  func(dst []float32, cell []byte) ([]float32, error)
	// view, if it is set, serves [Image.View].
	view func(cell []byte) ([]byte, bool)
}

// binlogPlan returns the plan for a column's cells in the binlog.
// It checks Meta, so that the plan's functions can rely on the size of a fixed-size cell.
func binlogPlan(column *Column) (plan, error) {
	meta := int(column.Meta)
	switch column.Type {
	case typeTiny:
		return integerPlan(column, 1), nil
	case typeShort:
		return integerPlan(column, 2), nil
	case typeInt24:
		return integerPlan(column, 3), nil
	case typeLong:
		return integerPlan(column, 4), nil
	case typeLongLong:
		return integerPlan(column, 8), nil
	case typeYear:
		return plan{size: 1, writeJSON: writeYear, readInt: infallible(decodeYear)}, nil
	case typeBit:
		return plan{size: bitmapSize(meta), writeJSON: writeBit, readUint: infallible(bigEndian)}, column.checkMeta(1, 64)
	case typeFloat:
		return plan{size: 4, writeJSON: writeFloat, readFloat: infallible(decodeFloat)}, nil
	case typeDouble:
		return plan{size: 8, writeJSON: writeDouble, readFloat: infallible(decodeDouble)}, nil
	case typeDecimal:
		return decimalPlan(meta>>8, meta&0xff)
	case typeOldTime, typeOldDatetime, typeOldTimestamp:
		if meta > 0 {
			return plan{}, errOldFraction
		}
		return temporalPlan(column.Type, 0), nil
	case typeDate, typeTime, typeDatetime, typeTimestamp:
		return temporalPlan(column.Type, meta), column.checkMeta(0, maxFractionDigits)
	case typeEnum:
		return enumPlan(column.Labels, meta), column.checkMeta(1, 2)
	case typeSet:
		return setPlan(column.Labels, meta), column.checkMeta(1, 8)
	case typeJSON, typeTypedArray:
		return plan{lengthSize: meta, writeJSON: writeBinaryJSON, appendUTF8: writeBinaryJSON, isDocument: true}, column.checkMeta(1, 4)
	case typeGeometry:
		return geometryPlan(meta), column.checkMeta(1, 4)
	case typeVector:
		return vectorPlan(meta), column.checkMeta(1, 4)
	case typeChar, typeVarchar, typeVarcharCompressed:
		if meta > 255 {
			return binlogStringPlan(column, 2)
		}
		return binlogStringPlan(column, 1)
	case typeBlob, typeBlobCompressed:
		blob, err := binlogStringPlan(column, meta)
		return blob, errors.Join(err, column.checkMeta(1, 4))
	default:
		return plan{}, unknownTypeError(column.Type)
	}
}

func (c *Column) checkMeta(low, high uint16) error {
	if c.Meta < low || c.Meta > high {
		return fmt.Errorf("binlog type %d has parameter %d, outside %d to %d", c.Type, c.Meta, low, high)
	}
	return nil
}

// infallible adapts a decoding that cannot fail to the signature of a plan's reader.
func infallible[T any](decode func(cell []byte) T) func(cell []byte) (T, error) {
	return func(cell []byte) (T, error) { return decode(cell), nil }
}

func isEmpty(cell []byte) bool { return len(cell) == 0 }

func isAllZero(cell []byte) bool {
	for _, b := range cell {
		if b != 0 {
			return false
		}
	}
	return true
}

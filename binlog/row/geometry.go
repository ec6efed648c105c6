package row

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Geometry is the value of a spatial column.
type Geometry struct {
	// SRID identifies the spatial reference system. It is 0 if the value has none.
	SRID uint32
	// WKB is the shape in the Well-Known Binary format, as the server stores it. In a geographic system, the longitude comes first.
	// WKB is empty in a NOT NULL column that was given no value.
	WKB []byte
}

// These are the geometry types of WKB.
const (
	wkbPoint = 1 + iota
	wkbLineString
	wkbPolygon
	wkbMultiPoint
	wkbMultiLineString
	wkbMultiPolygon
	wkbCollection
)

var wktNames = [...]string{
	wkbPoint: "POINT ", wkbLineString: "LINESTRING ", wkbPolygon: "POLYGON ", wkbMultiPoint: "MULTIPOINT ",
	wkbMultiLineString: "MULTILINESTRING ", wkbMultiPolygon: "MULTIPOLYGON ", wkbCollection: "GEOMETRYCOLLECTION ",
}

var (
	errBadGeometry  = errors.New("malformed geometry")
	errDeepGeometry = fmt.Errorf("geometry is nested more than %d deep", maxNesting)
)

// geometryPlan serves both the binlog and a SELECT, which send a geometry in the same form.
func geometryPlan(lengthSize int) plan {
	return plan{lengthSize: lengthSize, writeJSON: writeGeometry, treatAsNull: isEmpty, readGeometry: decodeGeometry}
}

// decodeGeometry splits a cell into its SRID and its WKB. It does not check the WKB.
func decodeGeometry(cell []byte) (Geometry, error) {
	const sridSize = 4
	if isEmpty(cell) {
		return Geometry{}, nil
	}
	if len(cell) <= sridSize {
		return Geometry{}, errBadGeometry
	}
	// The capacity is limited so that appending to the WKB cannot overwrite the next cell.
	return Geometry{SRID: uint32(littleEndian(cell[:sridSize])), WKB: cell[sridSize:len(cell):len(cell)]}, nil
}

// writeGeometry writes a geometry as Well-Known Text (WKT), spaced as Maxwell's geometry library, JTS, spaces it.
func writeGeometry(dst, cell []byte) ([]byte, error) {
	geometry, err := decodeGeometry(cell)
	if err != nil {
		return nil, err
	}
	if len(geometry.WKB) == 0 {
		return append(dst, "null"...), nil
	}
	writer := wktWriter{in: byteReader{data: geometry.WKB}, out: append(dst, '"')}
	writer.writeGeometry(wkbCollection, 0) // the outermost geometry is named, as a member of a collection is
	if writer.err == nil && writer.in.truncated {
		return nil, errBadGeometry
	}
	return append(writer.out, '"'), writer.err
}

// wktWriter converts WKB to WKT.
type wktWriter struct {
	in byteReader
	// bigEndian is the byte order of the geometry that is being read. Each member of a collection declares its own.
	bigEndian bool
	out       []byte
	err       error
}

func (w *wktWriter) readUint(size uint64) uint64 {
	if w.bigEndian {
		return bigEndian(w.in.take(size))
	}
	return w.in.uint(size)
}

// writeGeometry writes one geometry. parentType is the WKB type of the geometry that contains it.
// WKT names the type of each member of a GEOMETRYCOLLECTION, but not of the members of a MULTIPOINT and its like.
func (w *wktWriter) writeGeometry(parentType uint64, depth int) {
	if depth > maxNesting {
		w.err = errDeepGeometry
		return
	}
	w.bigEndian = w.in.byte() == 0
	wkbType := w.readUint(4)
	if wkbType < wkbPoint || wkbType > wkbCollection {
		w.err = errBadGeometry
		return
	}
	if parentType == wkbCollection {
		w.out = append(w.out, wktNames[wkbType]...)
	}
	switch wkbType {
	case wkbPoint:
		w.out = append(w.out, '(')
		w.writePoint()
		w.out = append(w.out, ')')
	case wkbLineString:
		w.writeList(w.writePoint)
	case wkbPolygon:
		w.writeList(func() { w.writeList(w.writePoint) })
	default:
		w.writeList(func() { w.writeGeometry(wkbType, depth+1) })
	}
}

// writeList reads a count, and writes that many items in brackets.
func (w *wktWriter) writeList(writeItem func()) {
	count := w.readUint(4)
	if count == 0 {
		w.out = append(w.out, "EMPTY"...)
		return
	}
	w.out = append(w.out, '(')
	for i := uint64(0); i < count && w.err == nil && !w.in.truncated; i++ {
		if i > 0 {
			w.out = append(w.out, ", "...)
		}
		writeItem()
	}
	w.out = append(w.out, ')')
}

func (w *wktWriter) writePoint() {
	w.out = appendCoordinate(w.out, math.Float64frombits(w.readUint(8)))
	w.out = append(w.out, ' ')
	w.out = appendCoordinate(w.out, math.Float64frombits(w.readUint(8)))
}

// appendCoordinate writes a number as JTS does: with no exponent, and rounded to at most 16 decimals.
func appendCoordinate(dst []byte, coordinate float64) []byte {
	const maxDecimals = 16
	out := strconv.AppendFloat(dst, coordinate, 'f', -1, 64)
	_, decimals, _ := bytes.Cut(out[len(dst):], []byte("."))
	if len(decimals) <= maxDecimals {
		return out
	}
	return trimFraction(strconv.AppendFloat(out[:len(dst)], coordinate, 'f', maxDecimals, 64))
}

package coltype

import (
	"encoding/binary"
	"errors"
	"math"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

var errBadPoint = errors.New("the value is not a POINT")

// These stand for the value of a NOT NULL column that was given none: in WKB, an empty collection and the point (0 0).
var (
	emptyCollection = []byte{1, 7, 0, 0, 0, 0, 0, 0, 0}
	origin          = [pointSize]byte{1, 1}
)

// In WKB, a point is a byte for the byte order, four for the type, and two doubles.
const pointSize = 1 + 4 + 8 + 8

func (c *column) asGeometry() mapping {
	if c.baseType == "POINT" {
		return c.asPoint()
	}
	text := &connect.Node{Type: connect.String}
	node := logical(connect.Struct, "data.geometry.Geometry")
	node.Version, node.Doc, node.Optional = 2, "Geometry", true
	node.Fields = []connect.Field{
		{Name: "wkb", Node: &connect.Node{Type: connect.Bytes}},
		{Name: "srid", Node: &connect.Node{Type: connect.Int32, Optional: true}},
		{Name: "extensions", Node: &connect.Node{Type: connect.Map, Optional: true, Keys: text, Items: text}},
	}
	return mapping{node: node, read: func(image *row.Image) (*connect.Value, error) {
		wkb, srid, err := c.readGeometry(image, emptyCollection)
		c.value.Items = append(c.value.Items[:0], connect.Value{Bytes: wkb}, srid, *connect.Null)
		return &c.value, err
	}}
}

func (c *column) asPoint() mapping {
	node := logical(connect.Struct, "data.geometry.Point")
	node.Doc = "Geometry (POINT)"
	node.Fields = []connect.Field{
		{Name: "x", Node: &connect.Node{Type: connect.Float64}},
		{Name: "y", Node: &connect.Node{Type: connect.Float64}},
		{Name: "wkb", Node: &connect.Node{Type: connect.Bytes, Optional: true}},
		{Name: "srid", Node: &connect.Node{Type: connect.Int32, Optional: true}},
	}
	return mapping{node: node, read: func(image *row.Image) (*connect.Value, error) {
		wkb, srid, err := c.readGeometry(image, origin[:])
		if err != nil {
			return nil, err
		}
		if len(wkb) != pointSize {
			return nil, c.wrap(errBadPoint)
		}
		var order binary.ByteOrder = binary.LittleEndian
		if wkb[0] == 0 {
			order = binary.BigEndian
		}
		x, y := math.Float64frombits(order.Uint64(wkb[5:])), math.Float64frombits(order.Uint64(wkb[13:]))
		c.value.Items = append(c.value.Items[:0], connect.Value{Float: x}, connect.Value{Float: y}, connect.Value{Bytes: wkb}, srid)
		return &c.value, nil
	}}
}

func (c *column) readGeometry(image *row.Image, ifEmpty []byte) (wkb []byte, srid connect.Value, err error) {
	geometry, err := image.Geometry(c.index)
	if len(geometry.WKB) == 0 {
		geometry.WKB = ifEmpty
	}
	return geometry.WKB, connect.Value{Null: geometry.SRID == 0, Int: int64(int32(geometry.SRID))}, err
}

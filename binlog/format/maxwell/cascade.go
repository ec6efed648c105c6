package maxwell

import (
	"bytes"
	"fmt"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

var _ format.CascadeEncoder = (*encoder)(nil)

// EncodeCascade emits a "cascade-delete" or "cascade-update" message, which Maxwell does not have:
//
//	{"database":"shop","table":"line","type":"cascade-delete","ts":1700000000,"data":{"order_id":7}}
//	{"database":"shop","table":"line","type":"cascade-update","ts":1700000000,"data":{"order_id":8},"old":{"order_id":7}}
//
// Like a bootstrap message it has no "xid", "xoffset" or "commit", so a consumer that groups rows by those finds them as Maxwell sends them.
func (e *encoder) EncodeCascade(change *format.Change, emit format.Emit) error {
	if err := e.checkMatchable(change.Before); err != nil {
		return err
	}
	buf := e.buffers
	buf.Topic = e.topics[change.Op]
	buf.PartitionByKey = false
	if err := e.writeCascadeValue(buf, change); err != nil {
		return e.wrapError(err)
	}
	if err := e.writeKey(buf, change); err != nil {
		return e.wrapError(err)
	}
	if err := e.writeHash(buf, change); err != nil {
		return e.wrapError(err)
	}
	return emit(&buf.Message)
}

// checkMatchable returns an error if the condition's JSON would also match rows that the condition does not.
func (e *encoder) checkMatchable(where *row.Image) error {
	for i := range e.dataColumns {
		col := &e.dataColumns[i]
		if !where.Has(col.index) {
			continue
		}
		if col.isNull(where) {
			return fmt.Errorf("%w: a value of column %q is written as null", format.ErrUnmatchable, col.name)
		}
		for j := range e.dataColumns {
			if other := &e.dataColumns[j]; j != i && bytes.Equal(other.prefix, col.prefix) {
				return fmt.Errorf("%w: output_naming_strategy gives columns %q and %q the same name", format.ErrUnmatchable, col.name, other.name)
			}
		}
	}
	return nil
}

func (e *encoder) writeCascadeValue(buf *buffers, change *format.Change) error {
	value := e.appendEnvelope(buf.Value[:0], change)
	data, old := dataAndOld(change)
	value, err := e.appendPresentColumns(append(value, `,"data":`...), data)
	if err == nil && old != nil {
		value, err = e.appendPresentColumns(append(value, `,"old":`...), old)
	}
	buf.Value = append(value, '}')
	return err
}

// appendPresentColumns appends an object with every column that the image has.
// It ignores output_nulls, because SET NULL must name its columns.
func (e *encoder) appendPresentColumns(dst []byte, image *row.Image) ([]byte, error) {
	start := len(dst)
	for i := range e.dataColumns {
		col := &e.dataColumns[i]
		if !image.Has(col.index) {
			continue
		}
		var err error
		dst, err = col.appendJSON(append(dst, col.prefix...), image)
		if err != nil {
			return dst, err
		}
	}
	return enclose(dst, start, '{', '}'), nil
}

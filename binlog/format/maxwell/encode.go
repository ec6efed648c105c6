package maxwell

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/digits"
)

// Encode emits the one message for a change. Once the format's buffers have grown to size, it does not allocate.
func (e *encoder) Encode(change *format.Change, emit format.Emit) error {
	m := e.buffers
	m.Topic = e.topics[change.Op]
	m.PartitionByKey = false
	if err := e.writeValue(m, change); err != nil {
		return e.wrap(err)
	}
	if err := e.writeKey(m, change); err != nil {
		return e.wrap(err)
	}
	if err := e.writeHash(m, change); err != nil {
		return e.wrap(err)
	}
	return emit(&m.Message)
}

// EncodeDeadLetter emits Maxwell's dead letter for a row that is too large: the row's
// key, and a value with the reason and the primary key's columns alone.
func (e *encoder) EncodeDeadLetter(change *format.Change, topicTemplate string, emit format.Emit) error {
	m := e.buffers
	if err := e.writeKey(m, change); err != nil {
		return e.wrap(err)
	}
	m.Topic = expandTopic(topicTemplate, e.database, e.table, change.Op)
	m.PartitionByKey = true

	b := append(m.Value[:0], e.head...)
	b = row.AppendString(append(b, `,"type":`...), typeNames[change.Op])
	b = append(b, `,"reason":"RecordTooLargeException"`...)
	b = append(b, `,"data":`...)
	open := len(b)
	for _, c := range e.keyOf(change) {
		var err error
		if b, err = c.appendJSON(append(b, c.member...), change.ImageWith(c.index)); err != nil {
			return e.wrap(err)
		}
	}
	m.Value = append(enclose(b, open, '{', '}'), '}')
	return emit(&m.Message)
}

func (e *encoder) writeValue(m *buffers, change *format.Change) error {
	b, err := e.appendKeyFields(e.appendEnvelope(m.Value[:0], change), change)
	if err != nil {
		return err
	}
	m.spans = slices.Grow(m.spans[:0], e.width)[:e.width]
	data, old := imagesOf(change)
	if b, err = e.appendData(b, data, old, m.spans); err != nil {
		return err
	}
	if old != nil {
		if b, err = e.appendOld(b, data, old, m.spans); err != nil {
			return err
		}
	}
	m.Value = append(b, e.tail...)
	return nil
}

// appendEnvelope appends the fields from "database" to "comment".
func (e *encoder) appendEnvelope(b []byte, change *format.Change) []byte {
	o := e.opts
	b = append(b, e.head...)
	if o.OutputRowQuery && len(change.Query) > 0 && change.Op.FromBinlog() {
		query := cutUTF16(change.Query, o.RowQueryMaxLength)
		// AppendString only reads the text, so it need not be copied for each row.
		b = row.AppendString(append(b, `,"query":`...), unsafe.String(unsafe.SliceData(query), len(query)))
	}
	b = digits.AppendInt(append(b, e.types[change.Op]...), change.Time)
	if change.Op.FromBinlog() {
		b = e.appendSource(b, change)
	}
	if o.OutputSchemaID && change.Op != format.SnapshotStart && change.Op != format.SnapshotEnd {
		b = digits.AppendInt(append(b, e.names.schemaID...), change.SchemaID)
	}
	if o.OutputPushTimestamp {
		b = appendSeconds(append(b, e.names.pushTS...), time.Now().UnixMicro())
	}
	if change.Comment != "" && !change.Op.FromBinlog() {
		b = row.AppendString(append(b, `,"comment":`...), change.Comment)
	}
	return b
}

// appendSource appends the fields that place a row in its transaction and binlog.
func (e *encoder) appendSource(b []byte, change *format.Change) []byte {
	o := e.opts
	if o.OutputCommitInfo {
		if change.HasXID {
			b = digits.AppendUint(append(b, `,"xid":`...), change.XID)
		}
		if change.Last {
			b = append(b, `,"commit":true`...)
		} else if o.OutputXOffset {
			b = digits.AppendInt(append(b, `,"xoffset":`...), int64(change.Index))
		}
	}
	if o.OutputBinlogPosition {
		b = row.AppendString(append(b, `,"position":`...), change.File)
		b[len(b)-1] = ':' // the string goes on
		b = append(digits.AppendUint(b, change.Offset), '"')
	}
	if o.OutputGTIDPosition {
		if b = append(b, `,"gtid":`...); change.GTID == "" {
			b = append(b, null...)
		} else {
			b = row.AppendString(b, change.GTID)
		}
	}
	if o.OutputServerID {
		b = digits.AppendUint(append(b, e.names.serverID...), uint64(change.ServerID))
	}
	if o.OutputThreadID && change.HasThreadID {
		b = digits.AppendUint(append(b, e.names.threadID...), uint64(change.ThreadID))
	}
	return b
}

// appendKeyFields appends "primary_key" and "primary_key_columns".
func (e *encoder) appendKeyFields(b []byte, change *format.Change) ([]byte, error) {
	key := e.keyOf(change)
	if e.opts.OutputPrimaryKeys {
		b = append(b, e.names.primaryKey...)
		open := len(b)
		for i := range key {
			var err error
			if b, err = key[i].appendJSON(append(b, ','), change.ImageWith(key[i].index)); err != nil {
				return b, err
			}
		}
		b = enclose(b, open, '[', ']')
	}
	if e.opts.OutputPrimaryKeyColumns {
		if b = append(b, e.names.primaryKeyColumns...); len(key) == 0 {
			b = append(b, "[]"...)
		} else {
			b = append(b, e.keyNames...)
		}
	}
	return b, nil
}

// appendData appends "data" and records where each value is. Columns that only
// the before image has come after the others.
func (e *encoder) appendData(b []byte, data, old *row.Image, spans []span) (_ []byte, err error) {
	b = append(b, `,"data":`...)
	if data == nil {
		return append(b, "{}"...), nil
	}
	open, partial := len(b), false
	for i := range e.data {
		c := &e.data[i]
		if !data.Has(c.index) {
			partial = true
		} else if b, spans[c.index], err = e.appendMember(b, c, data); err != nil {
			return b, err
		}
	}
	for i := 0; partial && old != nil && i < len(e.data); i++ {
		if c := &e.data[i]; !data.Has(c.index) && old.Has(c.index) {
			if b, _, err = e.appendMember(b, c, old); err != nil {
				return b, err
			}
		}
	}
	return enclose(b, open, '{', '}'), nil
}

// appendOld appends "old" if any value, as written, differs from that in "data".
func (e *encoder) appendOld(b []byte, data, old *row.Image, spans []span) ([]byte, error) {
	without := len(b)
	b = append(b, `,"old":`...)
	open, changed := len(b), false
	for i := range e.old {
		c := &e.old[i]
		if !old.Has(c.index) || !data.Has(c.index) || old.SameRaw(data, c.index) {
			continue
		}
		longer, was, err := e.appendMember(b, c, old)
		if err != nil {
			return b, err
		}
		if now := spans[c.index]; bytes.Equal(longer[was.start:was.end], longer[now.start:now.end]) {
			b = longer[:len(b)]
			continue
		}
		b, changed = longer, true
	}
	if !changed {
		return b[:without], nil
	}
	return enclose(b, open, '{', '}'), nil
}

// appendMember appends `,"name":value` and returns the value's place, which is
// empty for a null. Without output_nulls, a null appends nothing.
func (e *encoder) appendMember(b []byte, c *column, img *row.Image) ([]byte, span, error) {
	if !c.isNull(img) {
		out, err := img.AppendJSON(append(b, c.member...), c.index)
		return out, span{len(b) + len(c.member), len(out)}, err
	}
	if e.opts.OutputNulls {
		b = append(append(b, c.member...), null...)
	}
	return b, span{}, nil
}

// enclose brackets the items after b[:open]. Each was written with a leading
// comma, so the first comma is the place for the opening bracket.
func enclose(b []byte, open int, left, right byte) []byte {
	if len(b) == open {
		return append(b, left, right)
	}
	b[open] = left
	return append(b, right)
}

// appendSeconds appends microseconds as seconds, without trailing zeros.
func appendSeconds(b []byte, micros int64) []byte {
	b = digits.AppendInt(b, micros/1e6)
	if micros%1e6 == 0 {
		return b
	}
	point := len(b)
	b = digits.AppendInt(b, 1e6+micros%1e6)
	b[point] = '.'
	return bytes.TrimRight(b, "0")
}

// cutUTF16 cuts text to at most limit UTF-16 units, between characters.
func cutUTF16(text []byte, limit int) []byte {
	if limit == 0 || len(text) <= limit {
		return text
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if limit -= utf16.RuneLen(r); limit < 0 {
			return text[:i]
		}
		i += size
	}
	return text
}

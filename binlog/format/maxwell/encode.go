package maxwell

import (
	"bytes"
	"fmt"
	"slices"
	"time"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"heaviside/binlog/row"
	"heaviside/internal/digits"
)

// Encode writes ev's topic, key, value and partition hash into m. Once m's
// buffers have grown to size, it does not allocate.
func (e *Encoder) Encode(m *Message, ev *Event) error {
	if int(ev.Type) >= len(typeNames) {
		return e.wrap(fmt.Errorf("unknown message type %d", ev.Type))
	}
	m.Topic = e.topics[ev.Type]
	if err := e.writeValue(m, ev); err != nil {
		return e.wrap(err)
	}
	if err := e.writeKey(m, ev); err != nil {
		return e.wrap(err)
	}
	if err := e.writeHash(m, ev); err != nil {
		return e.wrap(err)
	}
	return nil
}

// EncodeStub writes the dead letter for an event that could not be sent: its
// key, and a value with the reason and the primary key's columns alone. The
// hash is that of Kafka's own Java partitioner.
func (e *Encoder) EncodeStub(m *Message, ev *Event, topicTemplate, reason string) error {
	if err := e.writeKey(m, ev); err != nil {
		return e.wrap(err)
	}
	m.Topic = ExpandTopic(topicTemplate, e.database, e.table, ev.Type)
	m.Hash = kafkaHash(m.Key)

	b := append(m.Value[:0], e.head...)
	b = row.AppendString(append(b, `,"type":`...), ev.Type.String())
	b = row.AppendString(append(b, `,"reason":`...), reason)
	b = append(b, `,"data":`...)
	open := len(b)
	for _, c := range e.keyOf(ev) {
		var err error
		if b, err = c.appendJSON(append(b, c.member...), ev.image(c.index)); err != nil {
			return e.wrap(err)
		}
	}
	m.Value = append(enclose(b, open, '{', '}'), '}')
	return nil
}

func (e *Encoder) writeValue(m *Message, ev *Event) error {
	b, err := e.appendKeyFields(e.appendEnvelope(m.Value[:0], ev), ev)
	if err != nil {
		return err
	}
	m.spans = slices.Grow(m.spans[:0], e.width)[:e.width]
	if b, err = e.appendData(b, ev, m.spans); err != nil {
		return err
	}
	if ev.Data != nil && ev.Old != nil {
		if b, err = e.appendOld(b, ev, m.spans); err != nil {
			return err
		}
	}
	m.Value = append(b, e.tail...)
	return nil
}

// appendEnvelope appends the fields from "database" to "comment".
func (e *Encoder) appendEnvelope(b []byte, ev *Event) []byte {
	o := &e.opts
	b = append(b, e.head...)
	if o.OutputRowQuery && len(ev.Query) > 0 && ev.Type.fromBinlog() {
		query := cutUTF16(ev.Query, o.RowQueryMaxLength)
		// AppendString only reads the text, so it need not be copied for each row.
		b = row.AppendString(append(b, `,"query":`...), unsafe.String(unsafe.SliceData(query), len(query)))
	}
	b = digits.AppendInt(append(b, e.types[ev.Type]...), ev.Time)
	if ev.Type.fromBinlog() {
		b = e.appendSource(b, ev)
	}
	if o.OutputSchemaID && ev.Type != BootstrapStart && ev.Type != BootstrapComplete {
		b = digits.AppendInt(append(b, e.names.schemaID...), ev.SchemaID)
	}
	if o.OutputPushTimestamp {
		b = appendSeconds(append(b, e.names.pushTS...), time.Now().UnixMicro())
	}
	if ev.Comment != "" && !ev.Type.fromBinlog() {
		b = row.AppendString(append(b, `,"comment":`...), ev.Comment)
	}
	return b
}

// appendSource appends the fields that place a row in its transaction and binlog.
func (e *Encoder) appendSource(b []byte, ev *Event) []byte {
	o := &e.opts
	if o.OutputCommitInfo {
		if ev.HasXID {
			b = digits.AppendUint(append(b, `,"xid":`...), ev.XID)
		}
		if ev.Commit {
			b = append(b, `,"commit":true`...)
		} else if o.OutputXOffset {
			b = digits.AppendInt(append(b, `,"xoffset":`...), int64(ev.XOffset))
		}
	}
	if o.OutputBinlogPosition {
		b = row.AppendString(append(b, `,"position":`...), ev.File)
		b[len(b)-1] = ':' // the string goes on
		b = append(digits.AppendUint(b, ev.Offset), '"')
	}
	if o.OutputGTIDPosition {
		if b = append(b, `,"gtid":`...); ev.GTID == "" {
			b = append(b, null...)
		} else {
			b = row.AppendString(b, ev.GTID)
		}
	}
	if o.OutputServerID {
		b = digits.AppendUint(append(b, e.names.serverID...), uint64(ev.ServerID))
	}
	if o.OutputThreadID && ev.HasThreadID {
		b = digits.AppendUint(append(b, e.names.threadID...), uint64(ev.ThreadID))
	}
	return b
}

// appendKeyFields appends "primary_key" and "primary_key_columns".
func (e *Encoder) appendKeyFields(b []byte, ev *Event) ([]byte, error) {
	key := e.keyOf(ev)
	if e.opts.OutputPrimaryKeys {
		b = append(b, e.names.primaryKey...)
		open := len(b)
		for i := range key {
			var err error
			if b, err = key[i].appendJSON(append(b, ','), ev.image(key[i].index)); err != nil {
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
func (e *Encoder) appendData(b []byte, ev *Event, spans []span) (_ []byte, err error) {
	b = append(b, `,"data":`...)
	if ev.Data == nil {
		return append(b, "{}"...), nil
	}
	open, partial := len(b), false
	for i := range e.data {
		c := &e.data[i]
		if !ev.Data.Has(c.index) {
			partial = true
		} else if b, spans[c.index], err = e.appendMember(b, c, ev.Data); err != nil {
			return b, err
		}
	}
	for i := 0; partial && ev.Old != nil && i < len(e.data); i++ {
		if c := &e.data[i]; !ev.Data.Has(c.index) && ev.Old.Has(c.index) {
			if b, _, err = e.appendMember(b, c, ev.Old); err != nil {
				return b, err
			}
		}
	}
	return enclose(b, open, '{', '}'), nil
}

// appendOld appends "old" if any value, as written, differs from that in "data".
func (e *Encoder) appendOld(b []byte, ev *Event, spans []span) ([]byte, error) {
	without := len(b)
	b = append(b, `,"old":`...)
	open, changed := len(b), false
	for i := range e.old {
		c := &e.old[i]
		if !ev.Old.Has(c.index) || !ev.Data.Has(c.index) || ev.Old.SameRaw(ev.Data, c.index) {
			continue
		}
		longer, old, err := e.appendMember(b, c, ev.Old)
		if err != nil {
			return b, err
		}
		if now := spans[c.index]; bytes.Equal(longer[old.start:old.end], longer[now.start:now.end]) {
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
func (e *Encoder) appendMember(b []byte, c *column, img *row.Image) ([]byte, span, error) {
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

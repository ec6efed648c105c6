package changes

import (
	"bytes"
	"strconv"

	"heaviside/binlog"
)

// head is the start of a message as far as its time, such as {"database":"shop","table":"item","type":"insert","ts":7,
// and what that says. Under load, thousands of messages in a row have the same one. Not parsing it again saves a third of the decoding.
type head struct {
	text        []byte
	table       binlog.TableName
	messageType string
	time        int64
	// rest is a buffer for [head.cut].
	rest []byte
}

// remember takes the head from m, just after its time has been read from text. It keeps only one that is spelled as above.
func (h *head) remember(m *Message, text []byte) {
	h.text = append(h.text[:0], `{"database":`...)
	h.text = append(AppendName(h.text, []byte(m.Table.Database)), `,"table":`...)
	h.text = append(AppendName(h.text, []byte(m.Table.Table)), `,"type":`...)
	h.text = append(AppendName(h.text, []byte(m.Type)), `,"ts":`...)
	h.text = append(strconv.AppendInt(h.text, m.Time, 10), `,"`...)
	h.table, h.messageType, h.time = m.Table, m.Type, m.Time
	if !bytes.HasPrefix(text, h.text) {
		h.text = h.text[:0]
	}
}

// cut returns the members that follow the head in a message, as an object. It returns nil if the message has another head.
func (h *head) cut(text []byte) []byte {
	rest, hasHead := bytes.CutPrefix(text, h.text)
	if !hasHead || len(h.text) == 0 {
		return nil
	}
	h.rest = append(append(h.rest[:0], `{"`...), rest...)
	return h.rest
}

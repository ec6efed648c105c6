// Package changes reads the change topic's records, which are JSON messages in Maxwell's format.
//
// [Message.Decode] picks out the messages about the wanted tables. Package marks then says what
// each of them means for a copy of its table.
package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

// The values of [Message.Type]. Maxwell calls a snapshot a bootstrap.
const (
	Insert            = "insert"
	Update            = "update"
	Delete            = "delete"
	BootstrapStart    = "bootstrap-start"
	BootstrapInsert   = "bootstrap-insert"
	BootstrapComplete = "bootstrap-complete"
	// CascadeDelete deletes every row that has all the values in Data.
	CascadeDelete = "cascade-delete"
	// CascadeUpdate sets the values in Data, in every row that has all those in Old.
	CascadeUpdate = "cascade-update"
)

var knownTypes = []string{Insert, Update, BootstrapInsert, Delete, BootstrapStart, BootstrapComplete, CascadeDelete, CascadeUpdate}

// ErrUnrelated is returned by [Message.Decode] for DDL, and for a message that is not about a wanted table.
var ErrUnrelated = errors.New("the message is not about the table's rows")

// Message is a row change, a row of a snapshot, or the start or end of a snapshot. Its slices are valid until the
// next Decode, and only as long as the record is.
type Message struct {
	Table binlog.TableName
	Type  string
	// Time is when the change was made in MySQL, in Unix seconds. It is -1 if the message has no such number.
	Time int64
	// Data is the row, and Old has the previous values of the columns that an update changed.
	Data, Old []Member
	// RowError is set if one of those is not a JSON object. Decode succeeds all the same, because the message may end a transaction.
	RowError error
	// Omitted names the columns that the tailer left out of Data and Old, because the row is too large for Kafka.
	Omitted struct{ Data, Old []string }

	// Key is the Kafka record's key. The other fields come from its headers.
	Key    []byte
	Mark   marks.Mark
	Order  marks.Order
	Spread marks.Spread

	decoder jx.Decoder
	head    head
}

// Kind classifies the message for a [marks.Tracker].
func (m *Message) Kind() marks.Kind {
	switch m.Type {
	case BootstrapStart:
		return marks.SnapshotStart
	case BootstrapComplete:
		return marks.SnapshotEnd
	default:
		return marks.Row
	}
}

// Only returns the argument of [Message.Decode] that wants one table.
func Only(table binlog.TableName) func(binlog.TableName) bool {
	return func(name binlog.TableName) bool { return name == table }
}

// Decode reads a record of the change topic, in place of the message that m had. It returns [ErrUnrelated] as soon as
// it finds that the record is not about the rows of a wanted table. After another error, Table is set if it could be read.
//
// It allocates nothing while one message after another is about the same table.
func (m *Message) Decode(record *kafka.Record, wanted func(binlog.TableName) bool) error {
	previous := m.Table
	*m = Message{Key: record.Key, Time: -1, Data: m.Data[:0], Old: m.Old[:0], head: m.head}
	err := m.decodeMembers(record.Value, previous, wanted)
	switch {
	case errors.Is(err, ErrUnrelated):
		return ErrUnrelated
	case err != nil:
		return fmt.Errorf("not a Maxwell message: %w", err)
	case m.Table.Database == "" || m.Type == "":
		// JSON of another shape might be about a wanted table, so it must not be skipped in silence.
		return errors.New(`not a Maxwell message: it has no "database" or no "type"`)
	case m.Table.Table == "" || strings.HasPrefix(m.Type, "table-"):
		return ErrUnrelated
	case knownType([]byte(m.Type)) == "":
		return fmt.Errorf("the type %.40q is not known", m.Type)
	}
	return m.decodeHeaders(record)
}

func (m *Message) decodeMembers(text []byte, previous binlog.TableName, wanted func(binlog.TableName) bool) error {
	decoder := &m.decoder
	decoder.ResetBytes(text)
	if rest := m.head.cut(text); rest != nil {
		m.Table, m.Type, m.Time = m.head.table, m.head.messageType, m.head.time
		if !wanted(m.Table) {
			return ErrUnrelated
		}
		decoder.ResetBytes(rest)
	}
	members, err := decoder.ObjIter()
	for err == nil && members.Next() {
		switch string(members.Key()) {
		case "database":
			m.Table.Database, err = readName(decoder, previous.Database)
		case "table":
			m.Table.Table, err = readName(decoder, previous.Table)
		case "ts":
			m.Time, err = readTime(decoder)
			m.head.remember(m, text)
			continue
		default:
			err = m.decodeMember(decoder, members.Key())
			continue
		}
		if m.Table.Database != "" && m.Table.Table != "" && !wanted(m.Table) {
			return ErrUnrelated
		}
	}
	if err != nil {
		return err
	}
	if members.Err() == nil && decoder.Next() != jx.Invalid {
		return errors.New("more JSON follows the object")
	}
	return members.Err()
}

func (m *Message) decodeMember(decoder *jx.Decoder, name []byte) (err error) {
	var text []byte
	switch string(name) {
	case "type":
		text, err = decoder.StrBytes()
		m.Type = knownType(text)
		if m.Type == "" {
			m.Type = string(text)
		}
	case "data":
		m.Data, err = m.readRow(m.Data[:0], decoder)
	case "old":
		m.Old, err = m.readRow(m.Old[:0], decoder)
	case "omitted":
		text, err = decoder.Raw()
		if err == nil {
			m.Omitted, err = decodeOmitted(text)
		}
	default:
		err = decoder.Skip()
	}
	return err
}

func (m *Message) readRow(dst []Member, decoder *jx.Decoder) ([]Member, error) {
	next := decoder.Next()
	if next == jx.Object {
		return readMembers(dst, decoder)
	}
	if next != jx.Null {
		m.RowError = fmt.Errorf("the row cannot be read: it is of the JSON type %s, and not an object", next)
	}
	return dst, decoder.Skip()
}

func decodeOmitted(text []byte) (omitted struct{ Data, Old []string }, err error) {
	err = json.Unmarshal(text, &omitted)
	return omitted, err
}

// readTime returns -1 for any value but a whole number.
func readTime(decoder *jx.Decoder) (int64, error) {
	text, err := decoder.Raw()
	if seconds, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return seconds, nil
	}
	return -1, err
}

// readName reads a string. It returns likely if that is the same, which saves an allocation.
func readName(decoder *jx.Decoder, likely string) (string, error) {
	text, err := decoder.StrBytes()
	if string(text) == likely {
		return likely, err
	}
	return string(text), err
}

// knownType returns the constant that equals name, or "" if there is none.
func knownType(name []byte) string {
	for _, known := range knownTypes {
		if string(name) == known {
			return known
		}
	}
	return ""
}

func (m *Message) decodeHeaders(record *kafka.Record) (err error) {
	for _, header := range record.Headers {
		switch header.Key {
		case marks.Header:
			m.Mark, err = marks.Parse(header.Value)
		case marks.OrderHeader:
			m.Order, err = marks.ParseOrder(header.Value)
		case marks.SpreadHeader:
			m.Spread, err = marks.ParseSpread(header.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package maxwell

import (
	"strconv"

	"heaviside/binlog/row"
)

// Type is the kind of a row message.
type Type uint8

// The message types.
const (
	Insert Type = iota
	Update
	Delete
	BootstrapStart
	BootstrapInsert
	BootstrapComplete
)

var typeNames = [...]string{"insert", "update", "delete", "bootstrap-start", "bootstrap-insert", "bootstrap-complete"}

// String returns the type as a message spells it.
func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return typeNames[t]
}

func (t Type) fromBinlog() bool { return t <= Delete }

// Event is one row change or bootstrap message. Bootstrap messages use only
// Type, Time, Data, SchemaID and Comment.
type Event struct {
	Type Type
	Time int64 // epoch seconds
	// Data is the new row, or the removed one for a delete. Old is the before
	// image of an update. Both are nil for the bootstrap markers.
	Data, Old *row.Image

	XID     uint64
	HasXID  bool
	XOffset int  // index among the transaction's rows that passed the filter
	Commit  bool // the last of those rows

	File        string // with Offset, the start of the rows event
	Offset      uint64
	GTID        string
	ServerID    uint32
	ThreadID    uint32
	HasThreadID bool
	Query       []byte // the statement, if the server logged it; see [Encoder.ExcludesColumns] and [Encoder.MayQuote]
	SchemaID    int64
	Comment     string // of the bootstrap request
}

// image returns the image that gives column i its value in "data", or nil. A
// partial after image is completed from the before image.
func (ev *Event) image(i int) *row.Image {
	switch {
	case ev.Data != nil && ev.Data.Has(i):
		return ev.Data
	case ev.Old != nil && ev.Old.Has(i):
		return ev.Old
	}
	return nil
}

// Message is an encoded event. The zero value is ready. Key and Value are
// overwritten by the next call that is given this Message.
type Message struct {
	Topic      string
	Key, Value []byte
	Hash       int32 // see Partition

	spans   []span // by column: where "data" has its value in Value
	scratch []byte
}

type span struct{ start, end int }

// Partition returns the message's partition in a topic that has count of them.
func (m *Message) Partition(count int) int32 {
	if count <= 1 {
		return 0
	}
	p := int64(m.Hash) % int64(count)
	return int32(max(p, -p))
}

// Package maxwell writes the messages of Maxwell's daemon: its JSON values,
// its Kafka keys, its choice of partition and its topic templates.
//
// The value of a message about a row looks like this:
//
//	{"database":"shop","table":"item","type":"update","ts":1700000000,"xid":81,"commit":true,"data":{"id":7,"qty":2},"old":{"qty":1}}
//
// "data" is the row, and "old" has the earlier values of the columns that an update changed. This package
// calls the fields before "data" the envelope. What Heaviside calls a snapshot, Maxwell calls a bootstrap.
//
// [New] returns the format. [Format.Plan] prepares the fixed text for one shape of a table, and returns an encoder
// that fills in each row's values. The encoder runs for every row, so it appends JSON to reused buffers
// and does not use encoding/json. Start reading at plan.go, and go on to encode.go.
package maxwell

import (
	"strings"

	"heaviside/binlog/format"
	"heaviside/internal/digits"
	"heaviside/internal/topicname"
)

// typeNames has the value of the field "type" for each [format.Op].
var typeNames = [...]string{
	format.Insert:        "insert",
	format.Update:        "update",
	format.Delete:        "delete",
	format.SnapshotStart: "bootstrap-start",
	format.SnapshotRow:   "bootstrap-insert",
	format.SnapshotEnd:   "bootstrap-complete",
	format.CascadeDelete: "cascade-delete",
	format.CascadeUpdate: "cascade-update",
}

// Format is Maxwell's [format.Format].
type Format struct {
	opts Options
	// buffers are shared by all the format's encoders, so that memory does not grow with the number of tables.
	buffers buffers
}

// buffers holds a message while it is being written. The next message overwrites it.
type buffers struct {
	format.Message
	// dataSpans locates each value of "data" in the message's Value. It is indexed by column.
	dataSpans []span
	// hashInput is the text that is hashed to choose the partition.
	hashInput []byte
	// time and xid are the same for most rows of a transaction.
	time, xid digits.Repeated
}

// span is a range of byte offsets in a message's value.
type span struct{ start, end int }

func (s span) in(value []byte) []byte { return value[s.start:s.end] }

// New returns the format, or the error from [Options.Validate].
func New(opts Options) (*Format, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	return &Format{opts: opts}, nil
}

// Properties implements [format.Format].
func (f *Format) Properties() format.Properties {
	partitionsByName := f.opts.PartitionBy == ByDatabase || f.opts.PartitionBy == ByTable
	properties := format.Properties{
		Name:                "maxwell",
		Topic:               f.opts.Topic,
		TableOnOnePartition: partitionsByName && !strings.Contains(f.opts.Topic, topicname.TypeField),
		SchemaChanges:       f.opts.OutputDDL,
		Queries:             f.opts.OutputRowQuery,
		GTIDs:               f.opts.OutputGTIDPosition,
	}
	if f.opts.OutputDDL {
		properties.SchemaChangeTopic = f.opts.DDLTopic
	}
	return properties
}

// TopicOf implements [format.Format].
func (f *Format) TopicOf(database, table string) string {
	return expandTopic(f.opts.Topic, database, table, format.Insert)
}

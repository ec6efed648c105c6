// Package maxwell writes the messages of Maxwell's daemon: its JSON values,
// its Kafka keys, its choice of partition and its topic templates.
//
// [New] returns the format. Its Plan method works out the fixed text for one
// shape of a table, and the encoder that it returns fills in each row's values.
package maxwell

import (
	"strings"

	"heaviside/binlog/format"
)

// typeNames has the value of the field "type" for each [format.Op].
var typeNames = [...]string{
	format.Insert:        "insert",
	format.Update:        "update",
	format.Delete:        "delete",
	format.SnapshotStart: "bootstrap-start",
	format.SnapshotRow:   "bootstrap-insert",
	format.SnapshotEnd:   "bootstrap-complete",
}

// Format is Maxwell's [format.Format].
type Format struct {
	opts Options
	// buffers are shared by all the format's encoders, so that memory does not grow with the number of tables.
	buffers buffers
}

// buffers holds a message while it is written. They are reused for the next one.
type buffers struct {
	format.Message
	// spans says, by column, where "data" has that column's value in the message's Value.
	spans []span
	// hashed is the text that chooses the partition.
	hashed []byte
}

type span struct{ start, end int }

// New returns the format, or the first wrong option by its Maxwell name.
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
		Topic:               f.opts.Topic,
		TableOnOnePartition: partitionsByName && !strings.Contains(f.opts.Topic, typeField),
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

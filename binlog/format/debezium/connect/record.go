package connect

// Record is the plan of one kind of message, such as the tombstones of one table.
type Record struct {
	Topic string
	// Key and Value are nil for a null that has no schema, such as a tombstone's value.
	Key, Value *Node
	Headers    []Field
	// Partition is an [Int32]. If it is nil or null, the key chooses the partition.
	Partition *Node
	// Timestamp is an [Int64] of Unix milliseconds. If it is nil or null, the record has the time at which it is sent.
	Timestamp *Node
	// Delete is set in a tombstone that the connector has made. It is the delete that came just before.
	// In Debezium the two share one list of headers, so a transform that adds to the delete's adds to the tombstone's.
	Delete *Record

	// Choose is set, in place of all the other fields, if the plan depends on the row, as when a column names the topic.
	// It returns the plan for the current row, or nil to send nothing. A plan is compiled when it is first seen,
	// so Choose must return the same pointer for the same plan.
	Choose func() (*Record, error)
}

// Transform is one of Connect's single message transforms. It returns the record that takes the place of one, or nil to drop it.
// It is never given a record that has Choose.
type Transform func(*Record) *Record

// Converter turns keys or values into bytes.
type Converter interface {
	// Compile returns the writer of a node in the records of one topic. The node may be nil. Compile never waits.
	Compile(topic string, node *Node) (Writer, error)
}

// Writer appends a node's current value to dst. It returns nil, whatever dst is, if Kafka is to get a null.
// It returns format.ErrUnprepared if the node's schema is yet to be registered.
type Writer func(dst []byte) ([]byte, error)

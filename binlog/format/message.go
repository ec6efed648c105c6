package format

import "heaviside/internal/topicname"

// Header is one of a message's headers. Its Value may be nil.
type Header struct {
	Name  string
	Value []byte
}

// Message is what a destination sends. One that has no topics or partitions, such as a file, may use only Value.
type Message struct {
	// Topic is a final name, and not a template.
	Topic      string
	Key, Value []byte
	Headers    []Header
	// Timestamp is in Unix milliseconds. If it is 0, the message has the time at which it is sent.
	Timestamp int64
	// Hash chooses the partition: see [Message.Partition].
	Hash int32
	// PartitionByKey makes the destination ignore Hash, and partition by Key as its own clients do.
	PartitionByKey bool
	// AllPartitions makes the destination write a copy to every partition of the topic, whatever Hash and PartitionByKey say.
	// The tailer sets it, not the format: on the markers and cascades of a table whose rows are spread over partitions.
	AllPartitions bool
	// Mark is the header with which a consumer drops repeats, or nil. The tailer sets it, not the format.
	Mark []byte
	// EndsTable is set on a transaction's last message for a table. The tailer sets it, not the format.
	EndsTable bool
}

// Partition returns the partition that Hash chooses in a topic with count partitions.
// It is Java's Math.abs(hash % count), so that a format can match a Java producer's choice.
func (m *Message) Partition(count int) int32 {
	if count <= 1 {
		return 0
	}
	remainder := int64(m.Hash) % int64(count)
	return int32(max(remainder, -remainder))
}

// IsTemplate reports whether a topic's name has fields, such as %{table}, that are filled in for each message.
func IsTemplate(topic string) bool { return topicname.IsTemplate(topic) }

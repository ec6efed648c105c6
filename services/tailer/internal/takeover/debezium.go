package takeover

import "heaviside/internal/kafka"

// Debezium is the connector that a tailer may be replacing.
type Debezium struct {
	// Name is the connector's name in Kafka Connect. If it is empty, any connector with the topic prefix counts.
	Name        string
	TopicPrefix string

	// GivenOffsets, unless it is nil, is the JSON of Connect's GET /connectors/NAME/offsets. No topic is then read.
	GivenOffsets []byte
	// StartsAfresh says that the connector's offset is not wanted, whatever it has sent.
	StartsAfresh bool
	// OffsetsTopic is empty unless the configuration names the topic that has the offset.
	OffsetsTopic string

	History History
}

// History says where a connector has stored its schema history. The zero value is for a connector that has none.
type History struct {
	// Topic is on the cluster that Kafka leads to.
	Topic string
	Kafka kafka.Config
	File  string
	// Unreadable, unless it is nil, says why the configured history cannot be read.
	Unreadable error
}

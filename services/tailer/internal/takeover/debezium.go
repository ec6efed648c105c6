package takeover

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

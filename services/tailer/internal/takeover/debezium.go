package takeover

// Debezium is the connector that a tailer may be replacing.
type Debezium struct{}

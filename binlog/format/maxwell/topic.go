package maxwell

import (
	"heaviside/binlog/format"
	"heaviside/internal/topicname"
)

// expandTopic returns the topic of a table's messages of one type. Two tables may share a topic; their messages still carry the true names.
func expandTopic(template, database, table string, op format.Op) string {
	return topicname.Expand(template, database, table, typeNames[op])
}

// CheckTopic returns an error if Kafka would refuse a topic name, or the names that a template gives.
func CheckTopic(template string) error { return topicname.Check(template) }

// SnapshotTopicOf implements [format.SnapshotRouter].
func (f *Format) SnapshotTopicOf(database, table string) string {
	return expandTopic(f.opts.Topic, database, table, format.SnapshotRow)
}

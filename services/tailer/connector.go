package tailer

import (
	"heaviside/binlog/filter"
	"heaviside/services/tailer/internal/takeover"
)

// Connector has the settings of a Debezium connector that Maxwell's options have no place for.
// A tailer that has them knows no Maxwell: it has no schema database, and looks for no Maxwell's position.
type Connector struct {
	// Snapshots is snapshot.mode and its like. See snapshot_mode.go.
	Snapshots SnapshotMode
	// ColumnRules are the connector's lists and masks of columns. They apply beside those of [Config.Columns].
	ColumnRules filter.ColumnRules
	// HeartbeatQuery is zero unless the connector has one.
	HeartbeatQuery HeartbeatQuery
	// Predecessor says where the stopped connector's offset is.
	Predecessor takeover.Debezium
}

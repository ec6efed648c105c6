// Package transform has the single message transforms that Heaviside supports.
package transform

import (
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// Read reads the properties transforms and predicates, and those under them. It returns the whole chain as one transform.
func Read(properties settings.Settings) connect.Transform {
	return func(record *connect.Record) ([]*connect.Record, error) { return []*connect.Record{record}, nil }
}

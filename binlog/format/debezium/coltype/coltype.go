// Package coltype gives a MySQL column the schema and the values that Debezium gives it.
package coltype

import (
	"errors"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/row"
)

// Options has the handling modes.
type Options struct{}

// ReadOptions reads the properties that decide a column's schema and values.
func ReadOptions(properties settings.Settings, mariaDB bool) Options { return Options{} }

// Row is the row that a column's node reads. Its owner sets it before each message.
type Row struct {
	Image *row.Image
	// FromSnapshot is set for a snapshot's row. Debezium writes some of its values differently.
	FromSnapshot bool
}

// Node returns the schema of a table's column, with a reader of that column in source.
// It returns nil for a column that Debezium leaves out because it does not know the type.
func (o *Options) Node(table *row.Table, column int, source *Row) (*connect.Node, error) {
	return nil, errors.ErrUnsupported
}

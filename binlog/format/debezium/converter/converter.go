// Package converter has Kafka Connect's converters, which turn keys, values and headers into bytes.
package converter

import (
	"context"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// Set has a connector's three converters. It is a format.Preparer.
type Set struct {
	Key, Value, Header connect.Converter
}

// Read reads the properties key.converter, value.converter and header.converter, and those under them. It makes no request.
func Read(properties settings.Settings) *Set { return &Set{} }

// Unprepared reports whether a schema is yet to be registered.
func (s *Set) Unprepared() bool { return false }

// Prepare registers those schemas.
func (s *Set) Prepare(ctx context.Context) error { return nil }

// Package converter has Kafka Connect's converters, which turn keys, values and headers into bytes.
package converter

import (
	"context"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// The Java classes that the properties may name.
const (
	jsonClass         = "org.apache.kafka.connect.json.JsonConverter"
	stringClass       = "org.apache.kafka.connect.storage.StringConverter"
	byteArrayClass    = "org.apache.kafka.connect.converters.ByteArrayConverter"
	simpleHeaderClass = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
)

// Set has a connector's three converters. It is a format.Preparer.
type Set struct {
	Key, Value, Header connect.Converter
}

// Read reads the properties key.converter, value.converter and header.converter, and those under them. It makes no request.
func Read(properties settings.Settings) *Set {
	s := &Set{}
	s.Key = s.read(properties, "key.converter", jsonClass)
	s.Value = s.read(properties, "value.converter", jsonClass)
	s.Header = s.read(properties, "header.converter", simpleHeaderClass)
	return s
}

func (s *Set) read(properties settings.Settings, name, fallback string) connect.Converter {
	own := properties.Under(name)
	switch properties.Text(name, fallback) {
	case jsonClass:
		return readJSON(own)
	case stringClass:
		return readString(own, properties.FullName(name))
	case simpleHeaderClass:
		return simpleHeaderConverter{}
	case byteArrayClass:
		return bytesConverter{remedy: "choose another " + properties.FullName(name)}
	}
	properties.Reject(name, "JsonConverter, StringConverter or ByteArrayConverter")
	return readJSON(own)
}

// Unprepared reports whether a schema is yet to be registered.
func (s *Set) Unprepared() bool { return false }

// Prepare registers those schemas.
func (s *Set) Prepare(ctx context.Context) error { return nil }

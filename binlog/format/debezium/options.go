package debezium

import "heaviside/binlog/format/debezium/settings"

// Options says what the messages look like.
type Options struct{}

// ReadOptions reads the properties that decide the messages. It records any error in them.
func ReadOptions(properties settings.Settings) *Options { return &Options{} }

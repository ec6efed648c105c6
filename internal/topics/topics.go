// Package topics names the Kafka topics that more than one service uses.
package topics

import "heaviside/internal/kafka"

// The default names.
const (
	// Changes has the tailer's row changes.
	Changes = "maxwell"
	// Currency has the current rate of each currency.
	Currency = "currency"
	// Positions has each tailer's checkpoint, table definitions and latest progress report.
	Positions = "heaviside.positions"
)

// PositionsSpec returns the settings with which a position topic is created.
func PositionsSpec(name string) kafka.Topic {
	return kafka.Topic{Name: name, Partitions: 1, Compacted: true, Settings: kafka.SmallSegments()}
}

// ProgressOf names the topic on which a mirror reports how current its output topic is.
func ProgressOf(outputTopic string) string { return outputTopic + ".progress" }

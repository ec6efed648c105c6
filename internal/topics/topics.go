// Package topics names the Kafka topics that more than one service or command uses.
//
// The tailer writes row changes to the change topic, and its own state to the
// position topic. A mirror turns one table's changes into a compacted output
// topic, and reports on a progress topic how current that output is. The
// currency topic is the output topic for the currency table.
package topics

import (
	"maps"
	"time"

	"heaviside/internal/kafka"
)

// The default topic names. Each has a flag that overrides it.
const (
	// Changes holds the tailer's row changes, in Maxwell's format.
	Changes = "maxwell"
	// Currency holds the current rate of each currency.
	Currency = "currency"
	// Positions holds each tailer's checkpoint, table definitions and latest progress report.
	Positions = "heaviside.positions"
)

// PositionsSpec returns the settings with which a position topic is created.
// Services may start in any order, so any of them may be the one that creates it.
func PositionsSpec(name string) kafka.Topic {
	settings := kafka.SmallSegments()
	maps.Copy(settings, kafka.StateSettings())
	return kafka.Topic{Name: name, Partitions: 1, Compacted: true, Settings: settings}
}

// The settings with which a mirror creates its output topic. Doctor advises against shorter ones.
const (
	// OutputCompactionLag is min.compaction.lag.ms. A consumer that is less than this
	// far behind reads every record, so it sees whole transactions.
	OutputCompactionLag = time.Hour
	// OutputTombstoneRetention is delete.retention.ms. It is long enough that a slow
	// first read of the topic misses no delete.
	OutputTombstoneRetention = 7 * 24 * time.Hour
)

// ProgressOf returns the name of the topic on which a mirror reports how current its output topic is.
func ProgressOf(outputTopic string) string { return outputTopic + ".progress" }

// StateOf returns the name of the topic in which a mirror keeps its own state.
func StateOf(outputTopic string) string { return outputTopic + ".state" }

// DeadLettersOf returns the name of the topic for the messages that a mirror cannot read.
func DeadLettersOf(outputTopic string) string { return outputTopic + ".dead-letters" }

// Package transform has the single message transforms that Heaviside supports.
//
// A transform rewrites the plan of a message, so it costs nothing for a row. Where the plan depends on the row,
// as when a column names the topic, it is made for the first such row and then looked up: see choose.go.
// Each transform has a file: unwrap.go, router.go and outbox.go.
package transform

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/loglimit"
	"heaviside/internal/topicname"
)

// stage is the chain from some transform to its end. It returns the record that is sent, or nil.
type stage func(*connect.Record) *connect.Record

// step is one transform. It returns nil to drop the record, and otherwise what the rest of the chain makes of its result.
// It is given the rest so that a plan that is made for a row can pass through it too.
//
// A step passes on a copy wherever Connect's transform makes a new record, and changes the headers of the record that
// it is given only where Connect's does. That decides which of a delete's headers reach its tombstone: see [connect.Record.Delete].
type step func(record *connect.Record, rest stage) (*connect.Record, error)

var transformClasses = map[string]func(settings.Settings) step{
	"io.debezium.transforms.ExtractNewRecordState":    readUnwrap,
	"io.debezium.transforms.ToLogicalTopicRouter":     readLogicalTopicRouter,
	"io.debezium.transforms.ByLogicalTableRouter":     readLogicalTableRouter,
	"io.debezium.transforms.outbox.EventRouter":       readOutbox,
	"org.apache.kafka.connect.transforms.RegexRouter": readRegexRouter,
}

// Read reads the properties transforms and predicates, and those under them. It returns the whole chain as one transform.
//
// That may be called from any goroutine. The records that it returns must all be used by one.
// If a record does not suit a transform, the error comes from Choose, so a table that never has such a message stops nothing.
func Read(properties settings.Settings) connect.Transform {
	predicates := readPredicates(properties)
	var steps []step
	for _, alias := range readAliases(properties, "transforms") {
		own := properties.Under("transforms").Under(alias)
		steps = append(steps, conditional(own, predicates, readClass(own, transformClasses)))
	}
	chain := stage(withLegalTopic)
	for _, s := range slices.Backward(steps) {
		chain = link(s, chain)
	}
	return func(record *connect.Record) *connect.Record {
		own := *record
		if record.Delete != nil {
			deleted := *record.Delete
			chain(&deleted)
			own.Headers, own.Delete = deleted.Headers, nil
		}
		return chain(&own)
	}
}

func link(first step, rest stage) stage {
	return func(record *connect.Record) *connect.Record {
		result, err := first(record, rest)
		if err != nil {
			return failing(err)
		}
		return result
	}
}

// withLegalTopic ends the chain. Kafka would refuse the name, and a row that holds it would stop the tailer for good.
func withLegalTopic(record *connect.Record) *connect.Record {
	legal := topicname.Legal(record.Topic)
	if legal != record.Topic {
		rowLog().Warn("a transform has given a topic name that Kafka does not allow, so a similar one is used", "topic", legal)
	}
	return withTopic(record, legal)
}

// rowLog is for the lines that any row may cause.
var rowLog = sync.OnceValue(func() *slog.Logger {
	limited, _ := loglimit.New(slog.Default())
	return limited
})

func readAliases(properties settings.Settings, name string) []string {
	aliases := properties.List(name)
	for i, alias := range aliases {
		if slices.Contains(aliases[:i], alias) {
			properties.Failf(name, "%.100q is listed twice", alias)
		}
	}
	return aliases
}

// readClass reads a transform or a predicate. As in Connect, its class may be named without the package.
func readClass[T any](own settings.Settings, classes map[string]func(settings.Settings) T) (none T) {
	class := required(own, "type")
	for name, read := range classes {
		if class == name || class == settings.SimpleName(name) {
			return read(own)
		}
	}
	own.Reject("type", "one of "+strings.Join(slices.Sorted(maps.Keys(classes)), ", "))
	return none
}

func required(own settings.Settings, name string) string {
	value := own.Text(name, "")
	if value == "" {
		own.Failf(name, "a value is required")
	}
	return value
}

// warnIgnored accepts a property that Debezium 3.7 ignores too, and says so.
func warnIgnored(own settings.Settings, name, advice string) {
	if _, given := own.Verbatim(name); given {
		slog.Warn("this property has no effect, as in Debezium 3.7", "property", own.FullName(name), "advice", advice)
	}
}

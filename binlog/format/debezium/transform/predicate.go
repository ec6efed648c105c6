package transform

import (
	"fmt"
	"slices"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/javaregex"
)

// predicate says whether a transform applies to a record. A plan has all that the supported ones look at.
type predicate func(*connect.Record) (bool, error)

var predicateClasses = map[string]func(settings.Settings) predicate{
	"org.apache.kafka.connect.transforms.predicates.TopicNameMatches":  readTopicNameMatches,
	"org.apache.kafka.connect.transforms.predicates.HasHeaderKey":      readHasHeaderKey,
	"org.apache.kafka.connect.transforms.predicates.RecordIsTombstone": readRecordIsTombstone,
}

func readPredicates(properties settings.Settings) map[string]predicate {
	predicates := map[string]predicate{}
	for _, alias := range readAliases(properties, "predicates") {
		predicates[alias] = readClass(properties.Under("predicates").Under(alias), predicateClasses)
	}
	return predicates
}

func readTopicNameMatches(own settings.Settings) predicate {
	matches, err := javaregex.CompileWhole(required(own, "pattern"))
	if err != nil {
		own.Failf("pattern", "%w", err)
	}
	return func(record *connect.Record) (bool, error) { return matches([]byte(record.Topic)) }
}

func readHasHeaderKey(own settings.Settings) predicate {
	name := required(own, "name")
	return func(record *connect.Record) (bool, error) {
		return slices.ContainsFunc(record.Headers, func(header connect.Field) bool { return header.Name == name }), nil
	}
}

func readRecordIsTombstone(settings.Settings) predicate {
	return func(record *connect.Record) (bool, error) { return isNull(record.Value), nil }
}

// conditional limits a transform to the records that its predicate takes, if it has one.
func conditional(own settings.Settings, predicates map[string]predicate, apply step) step {
	alias, negate := own.Text("predicate", ""), own.Bool("negate", false)
	if alias == "" {
		if negate {
			own.Failf("negate", "there is nothing to negate; set %s", own.FullName("predicate"))
		}
		return apply
	}
	test, listed := predicates[alias]
	if !listed {
		own.Failf("predicate", "%.100q is not listed in predicates", alias)
	}
	return func(record *connect.Record, rest stage) (*connect.Record, error) {
		holds, err := test(record)
		if err != nil {
			return nil, fmt.Errorf("predicates.%s: %w", alias, err)
		}
		if holds == negate {
			return rest(record), nil
		}
		return apply(record, rest)
	}
}

package transform

import (
	"errors"
	"fmt"
	"math"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/javaregex"
)

// renamer is a pair of properties: a regex, and its replacement.
type renamer func(name string) (renamed string, matched bool, err error)

// readRenamer reads the properties whose names are the prefix and then "regex" or "replacement".
// Without defaults, they are required.
func readRenamer(own settings.Settings, prefix, defaultRegex, defaultReplacement string) renamer {
	read := func(name, fallback string) string {
		if fallback == "" {
			return required(own, name)
		}
		return own.Text(name, fallback)
	}
	compiled, err := javaregex.NewRenamer(read(prefix+"regex", defaultRegex), read(prefix+"replacement", defaultReplacement))
	if errors.Is(err, javaregex.ErrReplacement) {
		own.Failf(prefix+"replacement", "%w", err)
	} else if err != nil {
		own.Failf(prefix+"regex", "%w", err)
	}
	return func(name string) (string, bool, error) {
		renamed, matched, err := compiled.Rename(name)
		if err != nil {
			return "", false, fmt.Errorf("%s: %w", own.FullName(prefix+"regex"), err)
		}
		return renamed, matched, nil
	}
}

// readRegexRouter reads Connect's RegexRouter, which changes nothing but the topic.
func readRegexRouter(own settings.Settings) step {
	rename := readRenamer(own, "", "", "")
	return func(record *connect.Record, rest stage) (*connect.Record, error) {
		topic, matched, err := rename(record.Topic)
		if err != nil {
			return nil, err
		}
		if !matched {
			return rest(record), nil
		}
		return rest(withTopic(record, topic)), nil
	}
}

// logicalRouter is ToLogicalTopicRouter, which merges the topics of several tables, and names the schemas after the new topic.
type logicalRouter struct {
	own   settings.Settings
	topic renamer
	names connect.NameAdjuster
	// With uniqueKeys, a key gets a field that holds the old topic, or what keyValue makes of it if that is not nil.
	uniqueKeys bool
	keyField   string
	keyValue   renamer
}

func readLogicalTopicRouter(own settings.Settings) step {
	return readLogicalRouter(own, "__dbz__sourceIdentifier")
}

// readLogicalTableRouter reads the same transform under its older name.
func readLogicalTableRouter(own settings.Settings) step {
	readCacheSize(own, "logical.table.cache.size")
	return readLogicalRouter(own, "__dbz__physicalTableIdentifier")
}

// readCacheSize accepts the size of a cache that is not needed here, where each table's result is part of its plan.
func readCacheSize(own settings.Settings, name string) { own.Number(name, 0, 0, math.MaxInt32) }

func readLogicalRouter(own settings.Settings, defaultKeyField string) step {
	r := &logicalRouter{
		own:        own,
		topic:      readRenamer(own, "topic.", "", ""),
		names:      connect.NameAdjuster(own.Choice("schema.name.adjustment.mode", connect.NameAdjusters...)),
		uniqueKeys: own.Bool("key.enforce.uniqueness", true),
		keyField:   own.Text("key.field.name", defaultKeyField),
	}
	if own.Text("key.field.regex", "") != "" {
		r.keyValue = readRenamer(own, "key.field.", "", "")
	} else {
		warnIgnored(own, "key.field.replacement", "it counts only with key.field.regex")
	}
	readCacheSize(own, "logical.destination.cache.size")
	return r.apply
}

func (r *logicalRouter) apply(record *connect.Record, rest stage) (*connect.Record, error) {
	topic, matched, err := r.topic(record.Topic)
	if err != nil {
		return nil, err
	}
	if !matched || topic == "" {
		return rest(record), nil
	}
	routed := *record
	routed.Topic = topic
	switch {
	case isNull(record.Key):
		routed.Key = nil
	case record.Key.Type == connect.Struct:
		routed.Key, err = r.key(record, topic)
		if err != nil {
			return nil, err
		}
	}
	if isEnvelope(record.Value) {
		routed.Value = r.envelope(record.Value, topic)
	}
	return rest(&routed), nil
}

func (r *logicalRouter) key(record *connect.Record, topic string) (_ *connect.Node, err error) {
	key := opened(record.Key)
	if r.uniqueKeys {
		origin := record.Topic
		if r.keyValue != nil {
			origin, _, err = r.keyValue(origin)
			if err != nil {
				return nil, err
			}
		}
		if err := addField(key, r.keyField, &connect.Node{Type: connect.String, Constant: connect.Text(origin)}); err != nil {
			return nil, fmt.Errorf("%s: %w; choose another name", r.own.FullName("key.field.name"), err)
		}
	}
	key.Name = r.names.Schema(topic + ".Key")
	return key, nil
}

func (r *logicalRouter) envelope(old *connect.Node, topic string) *connect.Node {
	envelope := opened(old)
	envelope.Name = r.names.Schema(topic + ".Envelope")
	for i, field := range envelope.Fields {
		if field.Name == "before" || field.Name == "after" {
			row := *field.Node
			row.Name = r.names.Schema(topic + ".Value")
			envelope.Fields[i].Node = &row
		}
	}
	return envelope
}

package maxwell

import (
	"errors"
	"fmt"
	"strings"

	"heaviside/binlog/format"
)

const (
	databaseField = "%{database}"
	tableField    = "%{table}"
	typeField     = "%{type}"

	maxTopicLength = 249 // Kafka's limit
)

// expandTopic fills in %{database}, %{table} and %{type}. The result is a name
// that Kafka accepts: any character but ASCII letters, digits, '.', '_' and '-'
// becomes '_', and the name is cut at 249 characters. Two tables may thus share
// a topic; their messages still carry the true names.
func expandTopic(template, database, table string, op format.Op) string {
	if !format.IsTemplate(template) {
		return template
	}
	topic := strings.NewReplacer(databaseField, database, tableField, table, typeField, typeNames[op]).Replace(template)
	topic = strings.Map(func(r rune) rune {
		if illegalInTopic(r) {
			return '_'
		}
		return r
	}, topic)
	if topic == "." || topic == ".." {
		return strings.Repeat("_", len(topic))
	}
	return topic[:min(len(topic), maxTopicLength)]
}

// CheckTopic reports why a topic name or template is not one that Kafka accepts.
func CheckTopic(template string) error {
	name := strings.NewReplacer(databaseField, "x", tableField, "x", typeField, "x").Replace(template)
	switch {
	case name == "":
		return errors.New("the topic name is empty")
	case name == "." || name == "..":
		return fmt.Errorf("%q cannot be a topic name", name)
	case format.IsTemplate(name):
		return fmt.Errorf("%q has an unknown field; the fields are %s, %s and %s", template, databaseField, tableField, typeField)
	case strings.ContainsFunc(name, illegalInTopic):
		return fmt.Errorf("%q is not a topic name; use ASCII letters, digits, '.', '_' and '-'", template)
	case len(name) > maxTopicLength:
		return fmt.Errorf("the topic name is longer than %d characters", maxTopicLength)
	}
	return nil
}

func illegalInTopic(r rune) bool {
	return !isASCIIAlphanumeric(r) && r != '.' && r != '_' && r != '-'
}

func isASCIIAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

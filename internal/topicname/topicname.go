// Package topicname fills in the templates that name a Kafka topic for each table, such as "cdc.%{database}.%{table}".
package topicname

import (
	"errors"
	"fmt"
	"strings"
)

// The fields that a template may have.
const (
	DatabaseField = "%{database}"
	TableField    = "%{table}"
	// TypeField stands for a message's type, such as "insert".
	TypeField = "%{type}"
)

// PerTable is the template of a mirror's output topics, unless it is given another.
const PerTable = DatabaseField + "." + TableField

// MaxLength is Kafka's limit.
const MaxLength = 249

// IsTemplate reports whether a topic's name has fields.
func IsTemplate(topic string) bool { return strings.Contains(topic, "%{") }

// ForTable is [Expand] for a template that has no [TypeField].
func ForTable(template, database, table string) string {
	return Expand(template, database, table, TypeField)
}

// Expand fills in a template's fields, and makes the result [Legal]. Two tables may thus share a topic.
func Expand(template, database, table, messageType string) string {
	if !IsTemplate(template) {
		return template
	}
	return Legal(fill(template, database, table, messageType))
}

// Legal returns a name that Kafka accepts. Any character but ASCII letters, digits, '.', '_' and '-'
// becomes '_', and the name is cut at [MaxLength].
func Legal(name string) string {
	name = strings.Map(func(r rune) rune {
		if isIllegal(r) {
			return '_'
		}
		return r
	}, name)
	if name == "." || name == ".." {
		return strings.Repeat("_", len(name))
	}
	return name[:min(len(name), MaxLength)]
}

func fill(template, database, table, messageType string) string {
	return strings.NewReplacer(DatabaseField, database, TableField, table, TypeField, messageType).Replace(template)
}

// Check returns an error if Kafka would refuse a topic name, or the names that a template gives.
func Check(template string) error {
	name := fill(template, "x", "x", "x")
	switch {
	case name == "":
		return errors.New("the topic name is empty")
	case name == "." || name == "..":
		return fmt.Errorf("%q cannot be a topic name", name)
	case IsTemplate(name):
		return fmt.Errorf("%q has an unknown field; the fields are %s, %s and %s", template, DatabaseField, TableField, TypeField)
	case strings.ContainsFunc(name, isIllegal):
		return fmt.Errorf("%q is not a topic name; use ASCII letters, digits, '.', '_' and '-'", template)
	case len(name) > MaxLength:
		return fmt.Errorf("the topic name is longer than %d characters", MaxLength)
	}
	return nil
}

// CheckForTables is [Check] for a template that must give one topic for all of a table's records.
func CheckForTables(template string) error {
	if strings.Contains(template, TypeField) {
		return fmt.Errorf("%q has %s, but a table needs one topic for all its records", template, TypeField)
	}
	return Check(template)
}

func isIllegal(r rune) bool {
	isLetter := ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z')
	isDigit := '0' <= r && r <= '9'
	return !isLetter && !isDigit && r != '.' && r != '_' && r != '-'
}

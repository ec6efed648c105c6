package converter

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// confluentSpace is the namespace of the records that Confluent's converter names itself.
const confluentSpace = "io.confluent.connect.avro"

// avroName is the name of a record. Its namespace may be empty.
type avroName struct{ space, local string }

func (n avroName) full() string { return n.within("") }

// within returns the name as it is written inside a namespace.
func (n avroName) within(space string) string {
	if n.space == space || n.space == "" {
		return n.local
	}
	return n.space + "." + n.local
}

// defaultName returns the name of a schema's nth struct that has none.
func defaultName(nth int) avroName {
	name := avroName{space: confluentSpace, local: "ConnectDefault"}
	if nth > 1 {
		name.local += strconv.Itoa(nth)
	}
	return name
}

// schemaName leaves the namespace for the registry to judge, as Confluent's converter does. Avro's Java library
// allowed any namespace before 1.12, so there are working connectors with a hyphen in their topic.prefix.
func (s avroStyle) schemaName(name string) (avroName, error) {
	parts := strings.Split(name, ".")
	if s.scrub {
		for i, part := range parts {
			parts[i] = scrubName(part)
		}
	}
	last := len(parts) - 1
	if !isAvroName(parts[last]) {
		return avroName{}, fmt.Errorf("the schema name %q is not valid; set schema.name.adjustment.mode=avro, or the converter's scrub.invalid.names=true", name)
	}
	return avroName{space: strings.Join(parts[:last], "."), local: parts[last]}, nil
}

func (s avroStyle) fieldName(name string) (string, error) {
	if s.scrub {
		name = scrubName(name)
	}
	if !isAvroName(name) {
		return name, fmt.Errorf("the field name %q is not valid; set field.name.adjustment.mode=avro", name)
	}
	return name, nil
}

// isAvroName follows Avro's Java library, which allows the letters and digits of any script, and not only those of ASCII.
func isAvroName(name string) bool {
	for i, char := range name {
		isAllowed := char == '_' || unicode.IsLetter(char) || i > 0 && unicode.IsDigit(char)
		if !isAllowed || char > 0xffff {
			return false
		}
	}
	return name != ""
}

// scrubName gives the name that scrub.invalid.names does: the name as a URL's query would have it, with _ for each mark in that.
func scrubName(name string) string {
	var scrubbed []byte
	for i, char := range []byte(name) {
		switch {
		case '0' <= char && char <= '9' && i == 0:
			scrubbed = append(scrubbed, 'x', char)
		case '0' <= char && char <= '9', 'a' <= char && char <= 'z', 'A' <= char && char <= 'Z':
			scrubbed = append(scrubbed, char)
		case strings.IndexByte("_.-* ", char) >= 0:
			scrubbed = append(scrubbed, '_')
		default:
			scrubbed = fmt.Appendf(scrubbed, "_%02X", char)
		}
	}
	return string(scrubbed)
}

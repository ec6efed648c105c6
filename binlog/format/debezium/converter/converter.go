// Package converter has Kafka Connect's converters, which turn keys, values and headers into bytes.
//
// A converter compiles a node into a writer. The planner in plan.go does that for JSON and Avro alike:
// it writes the schema, the punctuation and the constant fields once, so that a row costs only its own values.
package converter

import (
	"context"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter/registry"
	"heaviside/binlog/format/debezium/settings"
)

// The Java classes that the properties may name.
const (
	jsonClass         = "org.apache.kafka.connect.json.JsonConverter"
	stringClass       = "org.apache.kafka.connect.storage.StringConverter"
	byteArrayClass    = "org.apache.kafka.connect.converters.ByteArrayConverter"
	simpleHeaderClass = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
	binaryDataClass   = "io.debezium.converters.BinaryDataConverter"
	avroClass         = "io.confluent.connect.avro.AvroConverter"
	// oldBinaryDataClass is Debezium's earlier name for binaryDataClass.
	oldBinaryDataClass = "io.debezium.converters.ByteArrayConverter"
	apicurioClass      = "io.apicurio.registry.utils.converter.AvroConverter"
)

// The classes that may convert keys and values, and those that may convert headers. The first of each is the default.
var (
	dataClasses   = []string{jsonClass, avroClass, stringClass, byteArrayClass, binaryDataClass}
	headerClasses = []string{simpleHeaderClass, jsonClass, stringClass, byteArrayClass}
)

// Set has a connector's three converters. It is a format.Preparer.
type Set struct {
	Key, Value, Header connect.Converter

	registries []*registry.Registry
}

// Read reads the properties key.converter, value.converter and header.converter, and those under them. It makes no request.
func Read(properties settings.Settings) *Set {
	s := &Set{}
	s.Key = s.read(properties, "key.converter", "key", dataClasses)
	s.Value = s.read(properties, "value.converter", "value", dataClasses)
	s.Header = s.read(properties, "header.converter", "header", headerClasses)
	return s
}

// read returns the converter that a property names. part says what it converts.
func (s *Set) read(properties settings.Settings, name, part string, classes []string) connect.Converter {
	own := properties.Under(name)
	// Only JsonConverter has this property, but configurations often give it to the others, which ignore it.
	withSchemas := own.Bool("schemas.enable", true)
	switch readClass(properties, name, classes) {
	case stringClass:
		return readString(own, properties.FullName(name))
	case simpleHeaderClass:
		return simpleHeaderConverter{}
	case byteArrayClass:
		return bytesConverter{remedy: "choose another " + properties.FullName(name)}
	case binaryDataClass:
		const delegate = "delegate.converter.type"
		if own.Text(delegate, "") == "" {
			return bytesConverter{remedy: "set " + own.FullName(delegate) + " to a converter for such messages"}
		}
		return bytesConverter{delegate: s.read(own, delegate, part, classes)}
	case avroClass:
		avro := readAvro(own, part)
		s.registries = append(s.registries, avro.registry)
		return avro
	default:
		return readJSON(own, withSchemas)
	}
}

// readClass returns one of the classes. As in Connect, a property may leave out the package, and the word Converter too.
func readClass(properties settings.Settings, name string, classes []string) string {
	given := properties.Text(name, classes[0])
	if given == oldBinaryDataClass {
		given = binaryDataClass
	}
	for _, class := range classes {
		simple := settings.SimpleName(class)
		if given == class || given == simple || given+"Converter" == simple {
			return class
		}
	}
	if given == apicurioClass && slices.Contains(classes, avroClass) {
		properties.Failf(name, "%s is not supported, because it uses Apicurio's own API; use %s, "+
			"with a schema.registry.url that ends in /apis/ccompat/v7", given, avroClass)
	}
	properties.Reject(name, "one of "+strings.Join(classes, ", "))
	return classes[0]
}

// NamesAvro reports whether key.converter or value.converter is Avro's. A delegate does not count.
func (s *Set) NamesAvro() bool {
	_, keys := s.Key.(*avroConverter)
	_, values := s.Value.(*avroConverter)
	return keys || values
}

// NeedKafka reports whether there is a registry, or values may be other than text. Neither suits the lines of a file.
func (s *Set) NeedKafka() bool {
	_, valuesAreBytes := s.Value.(bytesConverter)
	return valuesAreBytes || len(s.registries) > 0
}

// Unprepared reports whether a schema is yet to be registered.
func (s *Set) Unprepared() bool {
	return slices.ContainsFunc(s.registries, (*registry.Registry).HasPending)
}

// Prepare registers those schemas.
func (s *Set) Prepare(ctx context.Context) error {
	for _, registry := range s.registries {
		if err := registry.ResolvePending(ctx); err != nil {
			return err
		}
	}
	return nil
}

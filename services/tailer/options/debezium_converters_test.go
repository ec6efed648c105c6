package options

import "testing"

func TestConvertersPropertiesInAFileWithoutTheClass(t *testing.T) {
	for _, test := range []struct {
		property string
		flags    []string
	}{
		{"key.converter.schemas.enable", nil},
		{"header.converter.schemas.enable", nil},
		{"value.converter.auto.register.schemas", nil},
		{"value.converter.schemas.enable", []string{"--debezium.value.converter=JsonConverter"}},
	} {
		_, err := ParseTail(connectorArgs(t, baseConnector+test.property+"=false", test.flags...), nil)
		expectError(t, err, "the file names no class, so Kafka Connect uses the worker's converter, and ignores "+test.property)
	}

	tail := parseConnector(t, "key.converter.schemas.enable=false\nvalue.converter.schemas.enable=true\nkey.converter.plugin.version=1",
		"--debezium.key.converter.schemas.enable=", "--debezium.value.converter.schemas.enable=false")
	expectNotes(t, tail.Remarks, "key.converter is JsonConverter with schemas.enable=true",
		"value.converter is JsonConverter with schemas.enable=false", "these properties have no effect")
}

func TestAvrosPropertiesBesideAnotherConverter(t *testing.T) {
	tail := parseConnector(t, `key.converter=org.apache.kafka.connect.storage.StringConverter
key.converter.schema.registry.url=http://127.0.0.1:1
key.converter.basic.auth.user.info=${env:UNSET}
value.converter=io.debezium.converters.BinaryDataConverter
value.converter.delegate.converter.type=org.apache.kafka.connect.json.JsonConverter
value.converter.delegate.converter.type.auto.register.schemas=false`)
	expectNotes(t, tail.Remarks, "key.converter is String", "value.converter is Binary", "these properties have no effect on the messages, and are ignored: "+
		"key.converter.basic.auth.user.info, key.converter.schema.registry.url, value.converter.delegate.converter.type.auto.register.schemas")

	const url = "value.converter.schema.registry.url=http://127.0.0.1:1"
	_, err := ParseTail(connectorArgs(t, baseConnector, "--debezium."+url), nil)
	expectError(t, err, "is for Avro, but value.converter names no class")
	_, err = ParseTail(connectorArgs(t, baseConnector+"value.converter=AvroConverter\n"+url+"\nvalue.converter.use.schema.id=7"), nil)
	expectError(t, err, "value.converter.use.schema.id is not")
}

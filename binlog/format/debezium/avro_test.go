package debezium

import (
	"testing"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
)

func TestAvroAdjustsFieldNames(t *testing.T) {
	for mode, want := range map[string]string{"": "gr__e", "none": "gr__e", "avro_unicode": "gr_u00f6_u00dfe"} {
		properties := settings.New(map[string]string{
			"topic.prefix": "shop", "field.name.adjustment.mode": mode,
			"key.converter": "io.confluent.connect.avro.AvroConverter", "key.converter.schema.registry.url": "http://127.0.0.1",
		})
		opts := ReadOptions(properties)
		if got := opts.fieldNames.Field("größe"); got != want || opts.schemaNames != "none" || settingstest.FirstFault(properties) != nil {
			t.Errorf("in the mode %q, got the field %s, the schemas' mode %s and the error %v; want %s", mode, got, opts.schemaNames, settingstest.FirstFault(properties), want)
		}
	}
}

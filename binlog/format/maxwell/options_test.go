package maxwell

import (
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

func TestTopics(t *testing.T) {
	for _, test := range []struct{ template, database, table, want string }{
		{"cdc.%{database}.%{table}-%{type}", "shop", "item", "cdc.shop.item-bootstrap-start"},
		{"%{database}.%{table}", "my shop", "a$é😀", "my_shop.a___"},
		{"%{database}.%{table}", "%{table}", "x", "__table_.x"},
		{"%{table}", "shop", "..", "__"},
		{strings.Repeat("x", 247) + "%{table}", "shop", "item", strings.Repeat("x", 247) + "it"},
	} {
		table := &row.Table{Database: test.database, Name: test.table}
		message := encode(t, table, func(o *testOptions) { o.Topic = test.template }, format.Change{Op: format.SnapshotStart})
		expect(t, []byte(message.Topic), test.want)
	}
}

func TestValidateNamesTheOption(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"kafka_key_format":                     func(o *Options) { o.KeyFormat = "json" },
		"kafka_partition_hash":                 func(o *Options) { o.PartitionHash = "crc" },
		"producer_partition_by is":             func(o *Options) { o.PartitionBy = "key" },
		"needs producer_partition_columns":     func(o *Options) { o.PartitionBy = ByColumn },
		"needs producer_partition_by_fallback": func(o *Options) { o.PartitionBy, o.PartitionColumns = ByColumn, []string{"a"} },
		"producer_partition_by_fallback is": func(o *Options) {
			o.PartitionBy, o.PartitionColumns, o.PartitionFallback = ByColumn, []string{"a"}, ByColumn
		},
		"output_naming_strategy": func(o *Options) { o.NamingStrategy = "camel" },
		"row_query_max_length":   func(o *Options) { o.RowQueryMaxLength = -1 },
		"kafka_topic: \"a b\"":   func(o *Options) { o.Topic = "a b" },
		"unknown field":          func(o *Options) { o.Topic = "%{db}" },
		"set ddl_kafka_topic":    func(o *Options) { o.Topic, o.OutputDDL = "%{table}", true },
	} {
		opts := DefaultOptions()
		spoil(&opts)
		if err := opts.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTableOnOnePartition(t *testing.T) {
	for _, test := range []struct {
		options Options
		want    bool
	}{
		{DefaultOptions(), true},
		{Options{PartitionBy: ByTable, Topic: "%{database}.%{table}"}, true},
		{Options{PartitionBy: ByTable, Topic: "%{type}"}, false},
		{Options{PartitionBy: ByPrimaryKey, Topic: "maxwell"}, false},
	} {
		if got := (&Format{opts: test.options}).Properties().TableOnOnePartition; got != test.want {
			t.Errorf("by %s to %s: got %v", test.options.PartitionBy, test.options.Topic, got)
		}
	}
}

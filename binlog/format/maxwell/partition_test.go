package maxwell

import (
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// The expected values were computed by Maxwell 1.45.
func TestHashesAndPartitions(t *testing.T) {
	for text, want := range map[string][2][3]int32{
		"shop":               {{3529462, 1, 10}, {226172948, 2, 8}},
		"inventory":          {{-2020599460, 1, 4}, {-343901542, 1, 10}},
		"42":                 {{1662, 0, 6}, {-1185823928, 2, 8}},
		"café":               {{3045921, 0, 9}, {-1286971093, 1, 1}},
		"a😀":                 {{1866116, 2, 8}, {1979067564, 0, 0}},
		"polygenelubricants": {{-2147483648, 2, 8}, {65225368, 1, 4}},
	} {
		for i, hash := range []Hash{HashDefault, HashMurmur3} {
			m := encode(t, &row.Table{Database: text}, func(o *setup) { o.PartitionHash = hash }, format.Change{Op: format.SnapshotStart})
			if got := [3]int32{m.Hash, m.Partition(3), m.Partition(12)}; got != want[i] {
				t.Errorf("%s of %q: got %v, want %v", hash, text, got, want[i])
			}
		}
	}
}

func TestHashedText(t *testing.T) {
	known := format.Change{After: rowtest.Image(t, regionTable, 7, "eu", nil), XID: 81, HasXID: true, ThreadID: 12, HasThreadID: true}
	for _, c := range []struct {
		mode    PartitionBy
		columns string
		table   *row.Table
		event   format.Change
		want    string
	}{
		{ByDatabase, "", regionTable, known, "shop"},
		{ByTable, "", regionTable, known, "item"},
		{ByPrimaryKey, "", regionTable, known, "eu7"},
		{ByPrimaryKey, "", regionTable, format.Change{Op: format.SnapshotStart}, "None"},
		{ByPrimaryKey, "", regionTable, format.Change{Op: format.SnapshotEnd}, "shopitem"},
		{ByPrimaryKey, "", logTable, format.Change{After: rowtest.Image(t, logTable, "x")}, "shoplog"},
		{ByTransactionID, "", regionTable, known, "81"},
		{ByTransactionID, "", regionTable, format.Change{Op: format.SnapshotStart}, "null"},
		{ByThreadID, "", regionTable, known, "12"},
		{ByColumn, "note,Region,other,qty", regionTable, known, "eu"},
		{ByColumn, "note,Region", regionTable, format.Change{After: rowtest.Image(t, regionTable, 7, "eu", `a"😀`)}, `a"😀eu`},
		{ByColumn, "note,region,id", regionTable, known, "item"}, // null, in another case, and excluded
	} {
		m := encode(t, c.table, func(o *setup) {
			o.PartitionBy, o.PartitionColumns, o.PartitionFallback = c.mode, strings.Split(c.columns, ","), ByTable
			o.ExcludeColumns = []string{"id"}
		}, c.event)
		if m.Hash != HashDefault.Sum([]byte(c.want)) {
			t.Errorf("by %s %s: %q was not what was hashed", c.mode, c.columns, c.want)
		}
	}
}

func TestRandomReachesEveryPartition(t *testing.T) {
	seen := map[int32]bool{}
	for range 200 {
		seen[encode(t, itemTable, func(o *setup) { o.PartitionBy = ByRandom }, format.Change{Op: format.SnapshotStart}).Partition(3)] = true
	}
	if len(seen) != 3 || !seen[0] || !seen[1] || !seen[2] {
		t.Errorf("partitions: %v", seen)
	}
}

func TestTopics(t *testing.T) {
	for _, c := range [][4]string{
		{"cdc.%{database}.%{table}-%{type}", "shop", "item", "cdc.shop.item-bootstrap-start"},
		{"%{database}.%{table}", "my shop", "a$é😀", "my_shop.a___"},
		{"%{database}.%{table}", "%{table}", "x", "__table_.x"},
		{"%{table}", "shop", "..", "__"},
		{strings.Repeat("x", 247) + "%{table}", "shop", "item", strings.Repeat("x", 247) + "it"},
	} {
		m := encode(t, &row.Table{Database: c[1], Name: c[2]}, func(o *setup) { o.Topic = c[0] }, format.Change{Op: format.SnapshotStart})
		expect(t, []byte(m.Topic), c[3])
	}
}

func TestValidateNamesTheOption(t *testing.T) {
	for want, change := range map[string]func(*Options){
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
		o := DefaultOptions()
		change(&o)
		if err := o.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTableOnOnePartition(t *testing.T) {
	for _, c := range []struct {
		options Options
		want    bool
	}{
		{DefaultOptions(), true},
		{Options{PartitionBy: ByTable, Topic: "%{database}.%{table}"}, true},
		{Options{PartitionBy: ByTable, Topic: "%{type}"}, false},
		{Options{PartitionBy: ByPrimaryKey, Topic: "maxwell"}, false},
	} {
		if got := (&Format{opts: c.options}).Properties().TableOnOnePartition; got != c.want {
			t.Errorf("by %s to %s: got %v", c.options.PartitionBy, c.options.Topic, got)
		}
	}
}

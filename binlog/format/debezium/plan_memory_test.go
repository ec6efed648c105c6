package debezium

import (
	"fmt"
	"runtime"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// eightColumns returns a table like the benchmark's narrow one, and one of its rows.
func eightColumns(name string) (table *row.Table, values []any) {
	var columns []row.Column
	for i := range 4 {
		columns = append(columns, rowtest.IntColumn(fmt.Sprint("number", i)), rowtest.TextColumn(fmt.Sprint("text", i)))
		values = append(values, i, "a")
	}
	return rowtest.ShopTable(name, []int{0}, columns...), values
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A tailer keeps an encoder for each table that has changed, and there may be thousands.
func TestEncodersAreSmall(t *testing.T) {
	const most = 20 << 10
	r := newRig(t)
	encoders := make([]format.Encoder, 200)
	before := liveHeap()
	for i := range encoders {
		table, values := eightColumns(fmt.Sprint("t", i))
		encoders[i] = r.encoderOf(table)
		r.must(encoders[i].Encode(r.change(table, format.Insert, nil, values), func(*format.Message) error { return nil }))
	}
	if each := (liveHeap() - before) / len(encoders); each > most {
		t.Errorf("an encoder of inserts, with schemas, keeps %d bytes; want at most %d", each, most)
	}
	runtime.KeepAlive(encoders)
}

// BenchmarkPlan measures what a table costs after each DDL statement, up to its first row.
func BenchmarkPlan(b *testing.B) {
	r := newRig(b)
	table, values := eightColumns("t")
	insert := r.change(table, format.Insert, nil, values)
	b.ReportAllocs()
	for b.Loop() {
		r.must(r.encoderOf(table).Encode(insert, func(*format.Message) error { return nil }))
	}
}

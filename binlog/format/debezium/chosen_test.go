package debezium

import (
	"slices"
	"testing"

	"heaviside/binlog/format/debezium/connect"
)

func TestChosenRecordsAreBounded(t *testing.T) {
	fields := slices.Repeat([]connect.Field{{Node: &connect.Node{Type: connect.Int32}}}, maxChosenNodes/4-2)
	wide := &connect.Node{Type: connect.Array, Items: &connect.Node{Type: connect.Struct, Fields: fields}}
	for value, limit := range map[*connect.Node]int{nil: maxChosen, wide: 4} {
		var chosen chosenRecords
		for i := range limit + 1 {
			record := &connect.Record{Value: value}
			chosen.add(record, &compiledRecord{})
			if want := i%limit + 1; len(chosen.compiled) != want || chosen.compiled[record] == nil {
				t.Fatalf("after %d records, %d are kept; want %d, with the latest among them", i+1, len(chosen.compiled), want)
			}
		}
	}
}

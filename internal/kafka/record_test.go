package kafka

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestConversionKeepsNullApartFromEmpty(t *testing.T) {
	for _, record := range []Record{
		{},
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte("k"), Headers: []Header{{Key: "a", Value: []byte("1")}, {Key: "null"}, {Key: "a", Value: []byte{}}}},
		{Value: []byte("v")},
	} {
		record.Partition = ByKey
		queue := Queue{records: []*kgo.Record{toFranzRecord(ByKey, &record)}}
		var got Record
		allocations := testing.AllocsPerRun(10, func() { got = queue.Head().detached() })
		if allocations > 1 || !reflect.DeepEqual(got, record) {
			t.Errorf("got %#v with %v allocations, want %#v with at most one", got, allocations, record)
		}
	}
}

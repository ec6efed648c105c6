package kafka

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestSlabSharesOnlyEqualHeaders(t *testing.T) {
	a, b := Header{"a", []byte("1")}, Header{"b", []byte("2")}
	lists := [][]Header{{a, b}, {a, b}, {b}, {a}, nil, {{"c", a.Value}}, {{"c", nil}}, {{"c", []byte{}}}, {{"c", nil}}, {b, a, b}}
	s := newSendBuffer(slabBytes, nil).newSlab(slabRecords, slabBytes)
	var copies []*kgo.Record
	for _, headers := range lists {
		record := &Record{Headers: headers}
		copies = append(copies, s.add(0, record, record.Size()))
	}
	for i, want := range lists {
		if got := fromFranzHeaders(copies[i].Headers); !reflect.DeepEqual(got, want) {
			t.Errorf("record %d has the headers %#v; want %#v", i, got, want)
		}
	}
	if &copies[0].Headers[0] != &copies[1].Headers[0] {
		t.Error("equal headers were copied twice")
	}
}

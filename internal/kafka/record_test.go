package kafka

import (
	"reflect"
	"testing"
)

func TestHeadersAreConvertedWithoutAllocation(t *testing.T) {
	for _, headers := range [][]Header{nil, {{Key: "a", Value: []byte("1")}, {Key: "null"}, {Key: "a", Value: []byte{}}}} {
		var got []Header
		allocations := testing.AllocsPerRun(10, func() { got = fromConfluentHeaders(toConfluentHeaders(headers)) })
		if allocations != 0 || !reflect.DeepEqual(got, headers) {
			t.Errorf("got %v with %v allocations, want %v with none", got, allocations, headers)
		}
	}
}

package decode

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"heaviside/binlog/row"
)

type label string

// These types record what their methods are given.
type (
	scanned   struct{ Source any }
	scannedID [4]byte
	fromText  struct{ text string }
	fromJSON  struct{ text string }
)

func (s *scanned) Scan(source any) error {
	s.Source = source
	return nil
}

func (id *scannedID) Scan(source any) error {
	data, _ := source.([]byte)
	if len(data) != len(id) {
		return fmt.Errorf("%v is not an id", source)
	}
	copy(id[:], data)
	return nil
}

func (f *fromText) UnmarshalText(text []byte) error {
	f.text = string(text)
	return nil
}

func (f *fromJSON) UnmarshalJSON(text []byte) error {
	f.text = string(text)
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustNew[K comparable, V any](t testing.TB) *Decoder[K, V] {
	t.Helper()
	d, err := New[K, V]()
	must(t, err)
	return d
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// refused checks that err has each of the texts.
func refused(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error is %v; want one with %q", err, text)
		}
	}
}

func cellJSON(t testing.TB, img *row.Image, column int) json.RawMessage {
	if img.IsNull(column) {
		return json.RawMessage("null")
	}
	text, err := img.AppendJSON(nil, column)
	must(t, err)
	return text
}

// recordOf spells a row as a mirror does.
func recordOf(t testing.TB, shape *row.Table, img *row.Image) []byte {
	members := map[string]json.RawMessage{}
	for i, column := range shape.Columns {
		members[column.Name] = cellJSON(t, img, i)
	}
	record, err := json.Marshal(members)
	must(t, err)
	return record
}

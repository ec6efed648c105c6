package jsonobject

import (
	"encoding/json"
	"maps"
	"reflect"
	"testing"
	"unicode/utf8"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , {"b":null} ] , "a\u0062" : "\ud83d<\n" , "c" : -1.50e3 , "c" : true } `, `{}`, `{"\ud800":1}`,
		`{"a":1} x`, `{"a":1}{}`, `{"a":1},`, `{"a":1} "`, `{"a":1} [`, `{"a":1} -`, `{"a":1} t`, `{"a":1}{"b"`, `{"a":1} 1.`,
		`{"a":01}`, `{"a":1,}`, "{\"a\":\"\t\"}", `{"a":`, `null`, `[1]`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if !utf8.ValidString(data) {
			return
		}
		var want Object
		wantErr := json.Unmarshal([]byte(data), &want)
		got, err := Parse([]byte(data))
		if (err == nil) != (wantErr == nil && want != nil) {
			t.Fatalf("%q gives the error %v, and with encoding/json %v", data, err, wantErr)
		}
		if err != nil {
			return
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gives %s, want %s", data, got, want)
		}
		again, err := Parse(got.Marshal())
		if err != nil || !maps.EqualFunc(got, again, func(a, b json.RawMessage) bool { return string(compact(a)) == string(b) }) {
			t.Fatalf("%q is written as %s (%v)", data, got.Marshal(), err)
		}
	})
}

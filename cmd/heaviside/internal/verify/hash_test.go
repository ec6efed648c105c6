package verify

import "testing"

func TestHashIgnoresOnlySpelling(t *testing.T) {
	// The values in a group are the same row. No two groups are.
	groups := [][]string{
		{`{"a":1,"b":"<é>"}`, `{"b":"\u003c\u00E9\u003e","a":1}`, ` { "a" : 1.0 , "c" : null , "b" : "<é>" } `},
		{`{"a":"<é>","b":1}`},
		{`{"a":"1","b":"<é>"}`},
		{`{"a":10,"b":"<é>"}`},
		{`{"a":1,"b":"<é>"}x`},
		{`{"a":1,"b":"<é>"}{}`},
		{`{"a":1,"b":"<é>"`},
		{`{}`, `{"a":null}`},
		{``},
		{`null`},
		{`{"a":true}`, `{"a": true }`},
		{`{"a":false}`},
		{`{"a":"😀"}`, `{"a":"\uD83D\uDE00"}`},
		{`{"a":0.12345678901234567891}`},
		{`{"a":0.12345678901234567892}`},
		{`{"a":{"x":[3.0,0.00001]}}`, `{"a":{"x": [3, 0.0000100000000000000008180305391403130954586231382563710]}}`},
		{`{"a":[9007199254740993]}`},
		{`{"a":[9007199254740992]}`},
		{`{"a":[1,2]}`},
		{`{"a":[2,1]}`},
		{`{"a":[[1],2]}`},
		{`{"a":{}}`},
		{`{"a":[]}`},
		{`{"a":{"x":null}}`},
		{`0.803`},
	}
	groupOf := map[valueHash]string{hashValue(nil): "no value"}
	for _, group := range groups {
		hash := hashValue([]byte(group[0]))
		if other, taken := groupOf[hash]; taken {
			t.Errorf("%s counts as %s", group[0], other)
		}
		groupOf[hash] = group[0]
		for _, spelling := range group[1:] {
			if hashValue([]byte(spelling)) != hash {
				t.Errorf("%s does not count as %s", spelling, group[0])
			}
		}
	}
}

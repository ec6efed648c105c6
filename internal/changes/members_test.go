package changes

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestSpellingIsThatOfEncodingJSON pins the keys and values that stored topics have.
func TestSpellingIsThatOfEncodingJSON(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("a <>&\"\\\n\u2028€é😀")))
	rapid.Check(t, func(t *rapid.T) {
		name := text.Draw(t, "text")
		var plain strings.Builder
		encoder := json.NewEncoder(&plain)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(name)
		quoted := strings.TrimSpace(plain.String())
		if got := AppendKey(nil, [][]byte{[]byte(quoted)}); string(got) != name {
			t.Fatalf("the key of %s is %q", quoted, got)
		}
		if want, _ := json.Marshal(name); string(AppendName(nil, []byte(name))) != string(want) {
			t.Fatalf("the name %q is not spelled %s", name, want)
		}
		values := []json.RawMessage{[]byte(quoted), []byte("1.50"), []byte(`{"a": [1, ` + quoted + `]}`)}
		want, _ := json.Marshal(values)
		if got := AppendKey(nil, [][]byte{values[0], values[1], values[2]}); string(got) != string(want) {
			t.Fatalf("got %s; want %s", got, want)
		}
	})
}

func TestMembers(t *testing.T) {
	members, err := Members(nil, []byte(` { "a\n" : [1] , "b\t":null}`))
	if err != nil || len(members) != 2 || string(members[0].Name)+string(members[0].Value)+string(members[1].Name) != "a\n[1]b\t" {
		t.Errorf("got %q and %v", members, err)
	}
	for _, bad := range []string{`[1]`, `7`, `{"a"}`, `{"a":tru}`, `{"a":1`} {
		if _, err := Members(nil, []byte(bad)); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

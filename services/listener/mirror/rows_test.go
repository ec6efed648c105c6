package mirror

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/binlog"
)

func TestRowsOfAnyTable(t *testing.T) {
	h := newHarness(t, nil)
	h.kafkaKey = `{"database":"shop","table":"item","pk.id":0}`
	h.expect("", "insert", `"data":{"ID":18446744073709551615,"n":1.50,"s":"a"}`,
		`18446744073709551615={"ID":18446744073709551615,"n":1.50,"s":"a"}.`)
	h.expect("", "update", `"data":{"ID":"x"},"old":{"ID":18446744073709551615,"s":"a"}`,
		"18446744073709551615", `x={"ID":"x","n":1.50}.`)
	h.expect("", "delete", `"data":{"ID":"x"}`, "x.")

	h.kafkaKey = `{"database":"shop","table":"item","pk.z":0,"pk.a":0}`
	h.expect("", "insert", `"data":{"a":1,"z":"eu"}`, `["eu",1]={"a":1,"z":"eu"}.`)

	for _, unusable := range []string{`{"_uuid":"x"}`, `["shop","item",[]]`, `{"pk.b":1}`, `{"pk.a"`} {
		h.kafkaKey = unusable
		if err := h.send("", "insert", `"data":{"a":1}`); err == nil {
			t.Errorf("the key %s is accepted", unusable)
		}
	}
}

func TestRowThatIsTooLargeStaysOutOfTheMirror(t *testing.T) {
	h := newHarness(t, nil)
	h.kafkaKey = `{"database":"shop","table":"item","pk.id":1}`
	expectUnpublished := func(messageType, members string, want ...string) {
		t.Helper()
		err := h.send("", messageType, members)
		if got := h.output(); err == nil || !strings.Contains(err.Error(), "came without body") || !slices.Equal(got, want) {
			t.Fatalf("%s gives %q and %v; want %q", members, got, err, want)
		}
	}
	h.expect("", "insert", `"data":{"id":1,"body":"old","n":1}`, `1={"body":"old","id":1,"n":1}.`)
	expectUnpublished("update", `"data":{"id":1,"n":2},"old":{"n":1},"omitted":{"data":["body"],"old":["body"]}`, "1.")

	// A partial row image does not bring the body, even after a restart that fills a new topic.
	h.restart("topic-2")
	if got := h.output(); !slices.Equal(got, []string{"1."}) {
		t.Fatalf("a new topic gets %q", got)
	}
	expectUnpublished("update", `"data":{"id":2,"n":3},"old":{"id":1}`, "1", "2.")

	h.expect("", "update", `"data":{"id":2,"body":"short"},"omitted":{"data":[],"old":["body"]}`, `2={"body":"short","id":2,"n":3}.`)

	// Under output_nulls=false, only "old" shows that a column became NULL.
	expectUnpublished("bootstrap-insert", `"data":{"id":2,"n":3},"omitted":{"data":["body"],"old":[]}`, "2.")
	h.expect("", "update", `"data":{"id":2,"n":3},"omitted":{"data":[],"old":["body"]}`, `2={"id":2,"n":3}.`)
}

// TestRowIsSpelledAsEncodingJSONWould compares inserts and partial updates with a model that uses maps.
func TestRowIsSpelledAsEncodingJSONWould(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "B", "c<", "d\"", "é", "z"})
	values := rapid.SampledFrom([]json.RawMessage{[]byte(`1.50`), []byte(`"<a b>"`), []byte(`{"x": [1, 2]}`), []byte(`null`)})
	rapid.Check(t, func(t *rapid.T) {
		h := newHarness(t, nil)
		h.kafkaKey = `{"pk.id":1}`
		model := map[string]json.RawMessage{}
		for range 4 {
			data, old := rapid.MapOf(names, values).Draw(t, "data"), rapid.MapOf(names, values).Draw(t, "old")
			data["id"] = []byte("1")
			for name := range old {
				delete(model, name)
			}
			maps.Copy(model, data)
			members := `"data":` + objectInOrder(data, rapid.Permutation(slices.Sorted(maps.Keys(data))).Draw(t, "order")) +
				`,"old":` + string(mustJSON(old))
			h.expect("", "update", members, "1="+string(mustJSON(model))+".")
		}
	})
}

func objectInOrder(values map[string]json.RawMessage, names []string) string {
	var members []string
	for _, name := range names {
		members = append(members, strconv.Quote(name)+":"+string(values[name]))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestATableWithoutAKeyIsNeverComplete(t *testing.T) {
	h := newHarness(t, nil)
	h.kafkaKey = `{"_uuid":"x"}`
	h.expect("s 1 1", "bootstrap-start", noRow)
	if err := h.send("s 1 1", "bootstrap-insert", `"data":{"a":1}`); !errors.Is(err, errNoKey) {
		t.Errorf("the row gives %v", err)
	}
	h.expect("s 1 1 end", "bootstrap-complete", noRow)
	h.expectComplete(false)

	h.restart("topic-1")
	s := &session{Service: new(Service), tables: map[binlog.TableName]*table{testTable: h.table}}
	s.cfg.Tables.Names = []binlog.TableName{testTable}
	if err := s.missingTable(); err == nil || !strings.Contains(err.Error(), "cannot be mirrored") {
		t.Errorf("after a restart, the mirror's readiness is %v", err)
	}
}

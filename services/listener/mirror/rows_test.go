package mirror

import (
	"slices"
	"strings"
	"testing"
)

func TestRowsOfAnyTable(t *testing.T) {
	h := newHarness(t, MapRows)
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
	h := newHarness(t, MapRows)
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

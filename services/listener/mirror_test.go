package listener

import (
	"slices"
	"strings"
	"testing"
)

func TestRowThatIsTooLargeStaysOutOfTheMirror(t *testing.T) {
	b := newBench(t)
	b.ledger.mapping, b.key = rowWrites, `{"database":"cdc","table":"currency","pk.id":1}`
	wantWithheld := func(kind, members string, want ...string) {
		t.Helper()
		err := b.take("", kind, members)
		if got := b.emitted(); err == nil || !strings.Contains(err.Error(), "came without body") || !slices.Equal(got, want) {
			t.Fatalf("%s gives %q and %v; want %q", members, got, err, want)
		}
	}
	b.want("", "insert", `"data":{"id":1,"body":"old","n":1}`, `1={"body":"old","id":1,"n":1}.`)
	wantWithheld("update", `"data":{"id":1,"n":2},"old":{"n":1},"omitted":{"data":["body"],"old":["body"]}`, "1.")

	// A partial row image does not bring the body, even after a restart that fills a new topic.
	b.restart("topic-2")
	if got := b.emitted(); !slices.Equal(got, []string{"1."}) {
		t.Fatalf("a new topic gets %q", got)
	}
	wantWithheld("update", `"data":{"id":2,"n":3},"old":{"id":1}`, "1", "2.")

	b.want("", "update", `"data":{"id":2,"body":"short"},"omitted":{"data":[],"old":["body"]}`, `2={"body":"short","id":2,"n":3}.`)

	// Under output_nulls=false, only "old" shows that a column became NULL.
	wantWithheld("bootstrap-insert", `"data":{"id":2,"n":3},"omitted":{"data":["body"],"old":[]}`, "2.")
	b.want("", "update", `"data":{"id":2,"n":3},"omitted":{"data":[],"old":["body"]}`, `2={"id":2,"n":3}.`)
}

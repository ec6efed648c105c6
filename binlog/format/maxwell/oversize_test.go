package maxwell

import (
	"slices"
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/test/rowtest"
)

func TestDeadLetter(t *testing.T) {
	var message format.Message
	change := format.Change{Op: format.Update, After: rowtest.Image(t, regionTable, 7, "eu", "long")}
	if err := plan(t, regionTable, nil).EncodeDeadLetter(&change, "dead.%{table}", captureInto(&message)); err != nil {
		t.Fatal(err)
	}
	expect(t, message.Value,
		`{"database":"shop","table":"item","type":"update","reason":"RecordTooLargeException","data":{"Region":"eu","id":7}}`)
	expect(t, message.Key, `{"database":"shop","table":"item","pk.region":"eu","pk.id":7}`)
	expect(t, []byte(message.Topic), "dead.item")
	if !message.PartitionByKey {
		t.Error("a dead letter is not partitioned by its key")
	}
}

func TestSmallerMessages(t *testing.T) {
	table := rowtest.ShopTable("t", []int{0}, rowtest.TextColumn("id"), rowtest.TextColumn("big_body"), rowtest.IntColumn("n"))
	long := strings.Repeat(`"`, 200) // 402 bytes as JSON
	change := update(t, table, cells{long, long, 1}, cells{long, "short", 2})
	var got []string
	for smaller := range plan(t, table, func(o *testOptions) { o.NamingStrategy = CamelCase }).Smaller(&change) {
		var message format.Message
		if err := smaller.Encode(&change, captureInto(&message)); err != nil {
			t.Fatal(err)
		}
		_, afterID, _ := strings.Cut(string(message.Value), `\""`)
		got = append(got, afterID)
	}
	want := []string{
		`,"bigBody":"short","n":2},"old":{"n":1},"omitted":{"data":[],"old":["bigBody"]}}`,
		`,"n":2},"old":{"n":1},"omitted":{"data":["bigBody"],"old":["bigBody"]}}`,
		`},"omitted":{"data":["bigBody","n"],"old":["bigBody","n"]}}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

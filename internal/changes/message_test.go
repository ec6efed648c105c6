package changes

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

var items = binlog.TableName{Database: "shop", Table: "item"}

func newRecord(value, mark string) *kafka.Record {
	return &kafka.Record{Key: []byte("key"), Value: []byte(value), Headers: []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}}
}

func TestDecode(t *testing.T) {
	got := Message{Old: []Member{{Name: []byte("stale")}}}
	// The members "key" and "mark" must not reach the fields of those names.
	record := newRecord(`{"database":"shop","table":"item","type":"update","ts":7,"data":{"n":2},"old":{"n":1},"key":1,"mark":1}`, "c 1 2 3 end")
	if err := got.Decode(record, Only(items)); err != nil {
		t.Fatal(err)
	}
	if got.Time != 7 || fmt.Sprintf("%s %s", got.Data, got.Old) != "[{n 2}] [{n 1}]" || got.RowError != nil {
		t.Errorf("got the time %d, the row %s and the old row %s", got.Time, got.Data, got.Old)
	}
	if want := (marks.Mark{Epoch: 1, Tx: 2, Row: 3, End: true}); got.Mark != want || string(got.Key) != "key" {
		t.Errorf("got the mark %+v and the key %q", got.Mark, got.Key)
	}
}

func TestAMessageDecodesAlikeAfterAnyOther(t *testing.T) {
	member := rapid.SampledFrom([]string{
		`"database":"shop"`, `"database":"x"`, `"table":"item"`, `"table":"a,"`, `"type":"insert"`, `"type":"x"`,
		`"ts":7`, `"ts":70`, `"ts":7.5`, `"data":{"n":1}`, `"old":{"n":2}`, `"data":1`, ``, ` "xid":1`,
	})
	start := rapid.SampledFrom([]string{``, `"database":"shop","table":"item","type":"insert",`, `"database":"shop","table":"item","type":"update","ts":7,`})
	describe := func(m *Message, text string) string {
		if err := m.Decode(newRecord(text, "c 1 2 3"), Only(items)); err != nil {
			return fmt.Sprint(errors.Is(err, ErrUnrelated))
		}
		return fmt.Sprintf("%v %s %d %s %s %v", m.Table, m.Type, m.Time, m.Data, m.Old, m.RowError)
	}
	rapid.Check(t, func(t *rapid.T) {
		var reused Message
		for range 20 {
			text := "{" + start.Draw(t, "start") + strings.Join(rapid.SliceOfN(member, 0, 4).Draw(t, "members"), ",") + "}"
			if got, want := describe(&reused, text), describe(new(Message), text); got != want {
				t.Fatalf("%s gives %s; want %s", text, got, want)
			}
		}
	})
}

func TestARowThatIsNoObjectLeavesTheMarkReadable(t *testing.T) {
	var got Message
	err := got.Decode(newRecord(`{"database":"shop","table":"item","type":"insert","data":[1],"old":null}`, "c 1 2 3 end"), Only(items))
	if err != nil || got.RowError == nil || !got.Mark.End {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestDecodePassesOverUnrelatedMessages(t *testing.T) {
	for _, value := range []string{
		`{"database":"other","table":"item","type":"insert"}`,
		`{"database":"shop","table":"item2","type":"unknown"}`,
		`{"database":"shop","table":"item","type":"table-alter"}`,
		`{"database":"shop","type":"database-create"}`,
	} {
		if err := new(Message).Decode(newRecord(value, "malformed"), Only(items)); !errors.Is(err, ErrUnrelated) {
			t.Errorf("%s gives %v", value, err)
		}
	}
}

func TestDecodeRefusesMalformedMessages(t *testing.T) {
	for value, cause := range map[string]string{
		`not JSON`:         "not a Maxwell message",
		``:                 "not a Maxwell message",
		`[1]`:              "not a Maxwell message",
		`{"encrypted":{}}`: `no "database"`,
		`{"database":"shop","table":"item","type":"insert","data":{"a":}}`: "not a Maxwell message",
		`{"database":"shop","table":"item","type":"insert"}{}`:             "more JSON",
		`{"database":"shop","table":"item","type":"upsert"}`:               `the type "upsert" is not known`,
		`{"database":"shop","table":"item","type":"insert"}`:               `header "c 1" is malformed`,
	} {
		if err := new(Message).Decode(newRecord(value, "c 1"), Only(items)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v; want %s", value, err, cause)
		}
	}
}

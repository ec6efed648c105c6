package changes

import (
	"errors"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

var items = binlog.TableName{Database: "shop", Table: "item"}

func newRecord(value, mark string) *kafka.Record {
	return &kafka.Record{Key: []byte("key"), Value: []byte(value), Headers: []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}}
}

func TestDecode(t *testing.T) {
	got := Message{Old: []byte("stale")}
	// The members "key" and "mark" must not reach the fields of those names.
	record := newRecord(`{"database":"shop","table":"item","type":"update","ts":7,"data":{"n":2},"old":{"n":1},"key":1,"mark":1}`, "c 1 2 3 end")
	if err := got.Decode(record, Only(items)); err != nil {
		t.Fatal(err)
	}
	if got.Time != 7 || string(got.Data) != `{"n":2}` || string(got.Old) != `{"n":1}` {
		t.Errorf("got the time %d, the row %s and the old row %s", got.Time, got.Data, got.Old)
	}
	if want := (marks.Mark{Epoch: 1, Tx: 2, Row: 3, End: true}); got.Mark != want || string(got.Key) != "key" {
		t.Errorf("got the mark %+v and the key %q", got.Mark, got.Key)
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

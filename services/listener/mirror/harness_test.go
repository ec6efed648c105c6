package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/cache"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

var testTable = binlog.TableName{Database: "shop", Table: "item"}

const testOutputTopic = "items"

// testingT is a *testing.T or a *rapid.T.
type testingT interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// harness runs a table with no broker.
type harness struct {
	t     testingT
	table *table
	// kafkaKey, partition and headers are those of the records that send makes.
	kafkaKey  string
	partition int32
	headers   []kafka.Header

	// state has all of the state topic. published has the output topic's records that no test has looked at.
	state, published []kafka.Record
	content          progress.MirrorReport
}

func newHarness(t testingT, mapping Mapping) *harness {
	h := &harness{t: t, table: &table{output: testOutputTopic, outputID: "topic-1", mapping: mapping}}
	h.table.meta.Partition = noPartition
	h.table.resume()
	return h
}

// receive is the table's [sendFunc].
func (h *harness) receive(record *kafka.Record) error {
	kept := kafka.Record{Key: slices.Clone(record.Key), Value: slices.Clone(record.Value)}
	for _, header := range record.Headers {
		kept.Headers = append(kept.Headers, kafka.Header{Key: header.Key, Value: slices.Clone(header.Value)})
	}
	switch record.Topic {
	case testOutputTopic:
		h.published = append(h.published, kept)
	case topics.StateOf(testOutputTopic):
		h.state = append(h.state, kept)
	default:
		return json.Unmarshal(record.Value, &h.content)
	}
	return nil
}

// restart keeps only the state that a commit would have stored, and then publishes what is due.
func (h *harness) restart(outputTopicID string) {
	h.reopen(outputTopicID)
	h.publish()
}

func (h *harness) reopen(outputTopicID string) {
	must(h.t, h.table.save(h.receive))
	meta, err := decodeMetadata("state", h.state[len(h.state)-1].Value)
	must(h.t, err)
	h.table = &table{output: testOutputTopic, outputID: outputTopicID, mapping: h.table.mapping, meta: meta}
	decoder := rowlog.Decoder{Log: meta.Log, Use: h.table.store.replay}
	for i := range h.state {
		must(h.t, decoder.Add(&h.state[i]))
	}
	must(h.t, decoder.Finish())
	h.table.resume()
}

// replaceLog starts a new log with a copy of the rows.
func (h *harness) replaceLog() {
	must(h.t, h.table.save(h.receive))
	h.table.meta.Log = rowlog.Log{ID: h.table.meta.Log.ID + 1}
	must(h.t, (&session{send: h.receive}).writeCopy(h.table, &h.table.meta.Log, nil))
}

func (h *harness) publish() {
	err := errUnfinished
	for errors.Is(err, errUnfinished) {
		err = h.table.publish(h.receive)
	}
	must(h.t, err)
}

// handle passes on a message, given as its mark, its type and the rest of its JSON members. The mark may be empty.
func (h *harness) handle(mark, messageType, members string) error {
	record := kafka.Record{
		Key:     []byte(h.kafkaKey),
		Value:   fmt.Appendf(nil, `{"database":"shop","table":"item","type":%q,"ts":1,%s}`, messageType, members),
		Headers: slices.Clone(h.headers),
	}
	if mark != "" {
		record.Headers = append(record.Headers, kafka.Header{Key: marks.Header, Value: []byte(mark)})
	}
	var message changes.Message
	must(h.t, message.Decode(&record, changes.Only(testTable)))
	return h.table.handle(&message, h.partition)
}

// send handles a message, and publishes what is then due.
func (h *harness) send(mark, messageType, members string) error {
	defer h.publish()
	return h.handle(mark, messageType, members)
}

// output returns the records sent to the output topic since the last call, each as
// "KEY=VALUE", or as "KEY" for a tombstone. A detail follows in brackets. The last record of a group ends with a full stop.
func (h *harness) output() []string {
	var texts []string
	for _, record := range h.published {
		text := string(record.Key)
		if record.Value != nil {
			text += "=" + string(record.Value)
		}
		if detail := record.Header(cache.DetailHeader); detail != nil {
			text += " (" + string(detail) + ")"
		}
		if string(record.Header(cache.GroupHeader)) == cache.Last {
			text += "."
		}
		texts = append(texts, text)
	}
	h.published = nil
	return texts
}

// expect sends a message, and checks the output that it causes.
func (h *harness) expect(mark, messageType, members string, want ...string) {
	h.t.Helper()
	if err := h.send(mark, messageType, members); err != nil {
		h.t.Fatalf("%s: %v", members, err)
	}
	if got := h.output(); !slices.Equal(got, want) {
		h.t.Fatalf("%s %s gives %q; want %q", messageType, members, got, want)
	}
}

// expectComplete checks what consumers have been told.
func (h *harness) expectComplete(want bool) {
	h.t.Helper()
	if got := h.content.Snapshot == progress.SnapshotComplete; got != want {
		h.t.Fatalf("complete is %v; want %v", got, want)
	}
}

// noRow is the "data" member of a message that starts or ends a snapshot.
const noRow = `"data":{}`

// pair returns the "data" member of a row for mapPairs.
func pair(key, value string) string { return fmt.Sprintf(`"data":{"key":%q,"value":%q}`, key, value) }

var errNoValue = errors.New("the row has no value")

// mapPairs is a minimal mapping. For a row with no value it makes a delete and returns an error.
func mapPairs(message *changes.Message, rows Rows) error {
	if len(message.Data) != 2 {
		return errors.New("the row is not a pair")
	}
	key, value := changes.AppendBare(nil, message.Data[0].Value), changes.AppendBare(nil, message.Data[1].Value)
	if message.Type == changes.Delete {
		rows.Set(key, nil)
		return nil
	}
	rows.Set(key, value)
	if len(value) == 0 {
		return errNoValue
	}
	return nil
}

package takeover

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

// fixture is a search for a connector of its own.
type fixture struct {
	Search
	t      *testing.T
	client *kafka.Client
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	f.Kafka = kafka.Config{Brokers: testenv.Kafka(t)}
	f.Name, f.TopicPrefix = testenv.Name("connector"), testenv.Name("shop")
	f.TableTopics = []string{f.TopicPrefix + ".db.item"}
	var err error
	f.client, err = kafka.NewClient(f.Kafka)
	f.must(err)
	t.Cleanup(f.client.Close)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// send writes a record to a compacted topic. An empty value is sent as null.
func (f *fixture) send(topic, key, value string) {
	f.t.Helper()
	_, err := f.client.EnsureTopic(f.t.Context(), kafka.Topic{Name: topic, Partitions: 2, Compacted: true})
	f.must(err)
	record := kafka.Record{Topic: topic, Key: []byte(key)}
	if value != "" {
		record.Value = []byte(value)
	}
	f.must(f.client.Send(f.t.Context(), record))
}

func (f *fixture) key() string { return fmt.Sprintf(`[%q,{"server":%q}]`, f.Name, f.TopicPrefix) }

func offsetAt(pos int) string { return fmt.Sprintf(`{"file":"binlog.000001","pos":%d}`, pos) }

// want requires the search to give an offset with this pos, or none if it is 0.
func (f *fixture) want(pos uint64) {
	f.t.Helper()
	offset, err := f.Offset(f.t.Context())
	if err != nil || (offset == nil) != (pos == 0) || (offset != nil && offset.Pos != pos) {
		f.t.Fatalf("got %v and %v; want pos %d", offset, err, pos)
	}
}

func (f *fixture) wantRefusal(text string) {
	f.t.Helper()
	if offset, err := f.Offset(f.t.Context()); !retry.Permanent(err) || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("got %v and %v; want a refusal with %q", offset, err, text)
	}
}

func TestSearchOfOffsetsTopics(t *testing.T) {
	f := newFixture(t)
	topic, second := testenv.Name("connect-offsets"), testenv.Name("my_connect_offsets")
	f.send(topic, fmt.Sprintf(`["another",{"server":%q}]`, f.TopicPrefix), offsetAt(9))
	f.send(topic, `not JSON`, `x`)
	f.send(topic, `{"schema":null,"payload":`+f.key()+`}`, offsetAt(100))
	f.want(100)
	f.send(topic, f.key(), offsetAt(200))
	f.send(second, f.key(), offsetAt(300))
	f.wantRefusal("Say which is right")
	f.OffsetsTopic = topic
	f.want(200)
	f.send(topic, f.key(), "")
	f.wantRefusal("has no offset for a connector")
	f.OffsetsTopic = ""
	f.want(300)
	f.Kafka, f.OffsetsTopic, f.cluster = kafka.Config{}, topic, nil
	f.wantRefusal("only under producer=kafka")
}

func TestSearchWithoutOffset(t *testing.T) {
	f := newFixture(t)
	f.want(0)
	f.History.Topic = testenv.Name("history")
	f.send(f.History.Topic, "key", "{}")
	f.wantRefusal(f.History.Topic + " has records")
	f.History.Topic = ""
	f.send(f.TableTopics[0], "key", "{}")
	f.wantRefusal(f.TableTopics[0] + " has records")
	f.HasOtherStart = true
	f.want(0)
	f.GivenOffsets = []byte(`{"offsets":[]}`)
	f.wantRefusal("debezium_offset has no offset")
	f.StartsAfresh = true
	f.want(0)
}

func TestSearchBesideRunningConnector(t *testing.T) {
	f := newFixture(t)
	f.OffsetsTopic = testenv.Name("cursors")
	f.send(f.OffsetsTopic, f.key(), offsetAt(100))
	statusTopic, statusKey := testenv.Name("connect-status"), "status-task-"+f.Name+"-0"
	f.send(statusTopic, statusKey, `{"state":"RUNNING"}`)
	f.wantRefusal("has its task as RUNNING")
	f.send(statusTopic, statusKey, `{"state":"UNASSIGNED"}`)
	f.want(100)

	f.send(f.TableTopics[0], "key", "{}")
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for retry.Sleep(ctx, 100*time.Millisecond) {
			_ = f.client.Send(ctx, kafka.Record{Topic: f.TableTopics[0], Key: []byte("key")})
		}
	}()
	defer func() { cancel(); <-stopped }()
	f.wantRefusal("grows")
}

func TestUnsentMessagesOfKeyChange(t *testing.T) {
	f := newFixture(t)
	topic := f.TableTopics[0]
	messages := []format.Message{
		{Topic: topic, Key: []byte("1"), Value: []byte("delete")},
		{Topic: topic, Key: []byte("1")},
		{Topic: topic, Key: []byte("2"), Value: []byte("create"), Headers: []format.Header{{Name: oldKeyHeader, Value: []byte("1")}}},
	}
	wantUnsent := func(want int) {
		t.Helper()
		if unsent, err := Unsent(t.Context(), f.Kafka, messages); err != nil || len(unsent) != want {
			t.Fatalf("got %d unsent messages and %v; want %d", len(unsent), err, want)
		}
	}
	f.send(topic, "2", "an earlier row's delete")
	f.send(topic, "1", "delete")
	wantUnsent(2)
	f.send(topic, "1", "")
	wantUnsent(1)
	create := kafka.Record{Topic: topic, Key: []byte("2"), Value: []byte("create"), Headers: []kafka.Header{{Key: oldKeyHeader, Value: []byte("1")}}}
	f.must(f.client.Send(t.Context(), create))
	wantUnsent(0)
}

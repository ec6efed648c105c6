package printer

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"testing"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestPrintedField(t *testing.T) {
	for field, want := range map[string]string{
		`{"a":"é €\n"}`:                    `{"a":"é €\n"}`,
		"12345678":                         "12345678",
		"\x00\x00\x00\x00\x00\x00\x01\x02": "258",
		"two\nlines\x1b[2J":                `"two\nlines\x1b[2J"`,
		"\u202eright to left":              `"\u202eright to left"`,
		"\xff":                             `"\xff"`,
		tombstone:                          `"<tombstone>"`,
		"":                                 "",
	} {
		if got := string(appendField(nil, []byte(field), tombstone)); got != want {
			t.Errorf("%q is shown as %s, want %s", field, got, want)
		}
	}
}

func TestPrint(t *testing.T) {
	brokers := testenv.Kafka(t)
	topic := testenv.Name("print")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	client, err := kafka.NewClient(kafka.Config{Brokers: brokers})
	check(err)
	defer client.Close()
	_, err = client.EnsureTopic(t.Context(), kafka.Topic{Name: topic, Partitions: 1})
	check(err)
	check(client.Send(t.Context(),
		kafka.Record{Topic: topic, Key: []byte("EUR"), Value: []byte("0.803")},
		kafka.Record{Topic: topic, Key: []byte("EUR")},
		kafka.Record{Topic: topic, Value: []byte("plain")}))

	// A record of an aborted transaction must not be printed.
	producer, err := confluent.NewProducer(&confluent.ConfigMap{"bootstrap.servers": brokers, "transactional.id": topic})
	check(err)
	defer producer.Close()
	check(producer.InitTransactions(t.Context()))
	check(producer.BeginTransaction())
	stored := make(chan confluent.Event, 1)
	check(producer.Produce(&confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &topic}, Value: []byte("aborted")}, stored))
	<-stored
	check(producer.AbortTransaction(t.Context()))

	t.Setenv("HEAVISIDE_KAFKA", brokers)
	all := testenv.Start(t, "print", topic, "--exit")
	check(all.Wait())
	if want := "EUR\t0.803\nEUR\t<tombstone>\n<no key>\tplain\n"; all.Stdout() != want {
		t.Errorf("got %q, want %q", all.Stdout(), want)
	}

	follower := testenv.Start(t, "print", topic, "--new")
	testenv.Eventually(t, func() error {
		check(client.Send(t.Context(), kafka.Record{Topic: topic, Key: []byte("GBP"), Value: []byte("0.782")}))
		if !strings.HasPrefix(follower.Stdout(), "GBP\t0.782\n") {
			return fmt.Errorf("got %q", follower.Stdout())
		}
		return nil
	})
	check(follower.Stop())

	missing := testenv.Start(t, "print", topic+"_missing")
	if missing.Wait() == nil || !strings.Contains(missing.Stderr(), "no such topic") {
		t.Errorf("a missing topic: got %q", missing.Stderr())
	}
}

func TestAvroKeyIsNotTakenForACount(t *testing.T) {
	var out strings.Builder
	p := &printer{out: bufio.NewWriter(&out)}
	record := kafka.Record{Key: []byte("\x00\x00\x00\x00\x01\xa0\x9c\x01"), Headers: []kafka.Header{{Key: "__debezium.context.taskId"}}}
	if err := errors.Join(p.printRecord(record), p.out.Flush()); err != nil {
		t.Fatal(err)
	}
	if want := `"\x00\x00\x00\x00\x01\xa0\x9c\x01"` + "\t<tombstone>\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

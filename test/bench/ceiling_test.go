//go:build peers

package bench

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/marks"
	"heaviside/test/testenv"
)

// This file measures the ceiling: how fast a bare Kafka client can produce the tailer's records.
// The bare clients batch and commit as the tailer does in a backlog.
const (
	linger         = 5 * time.Millisecond
	commitInterval = time.Second
)

// recordBuffer holds ready-made records, with no pointers for the garbage collector to follow.
type recordBuffer struct {
	bytes []byte
	// bounds has four indexes into bytes for each record: the starts of its key, value and header, and its end.
	bounds [][4]int
}

func (b *recordBuffer) add(record *kgo.Record) {
	var header []byte
	if len(record.Headers) > 0 {
		header = record.Headers[0].Value
	}
	bounds := [4]int{len(b.bytes)}
	for i, part := range [][]byte{record.Key, record.Value, header} {
		b.bytes = append(b.bytes, part...)
		bounds[i+1] = len(b.bytes)
	}
	b.bounds = append(b.bounds, bounds)
}

// replay sends every record, in transactions of about commitInterval, and returns the speed and the CPU cost.
func (b *recordBuffer) replay(t *testing.T, begin func() error, send func(key, value, header []byte), commit func() error) figures {
	const recordsPerClockRead = 64 // reading the clock for every record would slow the client down
	began := time.Now()
	cpuBefore := cpuSeconds(os.Getpid())
	for i := 0; i < len(b.bounds); {
		must(t, begin())
		opened := time.Now()
		for ; i < len(b.bounds); i++ {
			if i%recordsPerClockRead == 0 && time.Since(opened) >= commitInterval {
				break
			}
			at := b.bounds[i]
			send(b.bytes[at[0]:at[1]], b.bytes[at[1]:at[2]], b.bytes[at[2]:at[3]])
		}
		must(t, commit())
	}
	count := float64(len(b.bounds))
	return figures{rate: count / time.Since(began).Seconds(), cpu: (cpuSeconds(os.Getpid()) - cpuBefore) / count * 1e6}
}

func newConfluent(t *testing.T, brokers string) *confluent.Producer {
	producer, err := confluent.NewProducer(&confluent.ConfigMap{
		"bootstrap.servers": brokers, "transactional.id": testenv.Name("bare"), "log_level": 0,
		"compression.type": "lz4", "linger.ms": int(linger.Milliseconds()), "socket.nagle.disable": true, "retry.backoff.ms": 10,
		"go.delivery.reports": false, "go.events.channel.size": 64, "go.produce.channel.size": 1,
	})
	must(t, err)
	t.Cleanup(producer.Close)
	must(t, producer.InitTransactions(t.Context()))
	return producer
}

func produceConfluent(t *testing.T, to *topic, records *recordBuffer) figures {
	producer := newConfluent(t, to.brokers)
	_, err := producer.GetMetadata(&to.name, false, int(waitTimeout.Milliseconds()))
	must(t, err)
	message := &confluent.Message{
		TopicPartition: confluent.TopicPartition{Topic: &to.name},
		Headers:        []confluent.Header{{Key: marks.Header}},
	}
	send := func(key, value, header []byte) {
		message.Key = key
		message.Value = value
		message.Headers[0].Value = header
		for {
			err := producer.Produce(message, nil)
			if err == nil {
				return
			}
			if cause, _ := errors.AsType[confluent.Error](err); cause.Code() != confluent.ErrQueueFull {
				t.Fatal(err)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return records.replay(t, producer.BeginTransaction, send, func() error { return producer.CommitTransaction(t.Context()) })
}

func newFranz(t *testing.T, to *topic) *kgo.Client {
	client := to.newClient(t, kgo.TransactionalID(testenv.Name("bare")), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerLinger(linger), kgo.MaxBufferedRecords(100_000), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	_, _, err := client.ProducerID(t.Context())
	must(t, err)
	return client
}

func commitFranz(ctx context.Context, client *kgo.Client) error {
	return errors.Join(client.Flush(ctx), client.EndTransaction(ctx, kgo.TryCommit))
}

func produceFranz(t *testing.T, to *topic, records *recordBuffer) figures {
	client := newFranz(t, to)
	ctx := t.Context()
	send := func(key, value, header []byte) {
		client.Produce(ctx, &kgo.Record{Key: key, Value: value, Headers: []kgo.RecordHeader{{Key: marks.Header, Value: header}}}, nil)
	}
	return records.replay(t, client.BeginTransaction, send, func() error { return commitFranz(ctx, client) })
}

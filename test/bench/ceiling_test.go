//go:build peers

package bench

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"heaviside/internal/marks"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/test/testenv"
)

// The bare clients batch and commit as the tailer does in a backlog.
const (
	linger      = 5 * time.Millisecond
	commitEvery = time.Second
)

// tape holds ready-made records, with no pointers for the garbage collector to follow.
type tape struct {
	bytes []byte
	cuts  [][4]int
}

func (p *tape) add(r *kgo.Record) {
	var header []byte
	if len(r.Headers) > 0 {
		header = r.Headers[0].Value
	}
	cut := [4]int{len(p.bytes)}
	for i, part := range [][]byte{r.Key, r.Value, header} {
		p.bytes = append(p.bytes, part...)
		cut[i+1] = len(p.bytes)
	}
	p.cuts = append(p.cuts, cut)
}

// play sends every record, in transactions, and times that.
func (p *tape) play(t *testing.T, begin func() error, send func(key, value, header []byte), commit func() error) figures {
	began, used := time.Now(), cpuSeconds(os.Getpid())
	for i := 0; i < len(p.cuts); {
		check(t, begin())
		for opened := time.Now(); i < len(p.cuts) && (i%64 != 0 || time.Since(opened) < commitEvery); i++ {
			cut := p.cuts[i]
			send(p.bytes[cut[0]:cut[1]], p.bytes[cut[1]:cut[2]], p.bytes[cut[2]:cut[3]])
		}
		check(t, commit())
	}
	n := float64(len(p.cuts))
	return figures{rate: n / time.Since(began).Seconds(), cpu: (cpuSeconds(os.Getpid()) - used) / n * 1e6}
}

func newConfluent(t *testing.T, brokers string) *confluent.Producer {
	producer, err := confluent.NewProducer(&confluent.ConfigMap{
		"bootstrap.servers": brokers, "transactional.id": testenv.Name("bare"), "log_level": 0,
		"compression.type": "lz4", "linger.ms": int(linger.Milliseconds()), "socket.nagle.disable": true, "retry.backoff.ms": 10,
		"go.delivery.reports": false, "go.events.channel.size": 64, "go.produce.channel.size": 1,
	})
	check(t, err)
	t.Cleanup(producer.Close)
	check(t, producer.InitTransactions(t.Context()))
	return producer
}

func produceConfluent(t *testing.T, to *topic, records *tape) figures {
	producer := newConfluent(t, to.brokers)
	_, err := producer.GetMetadata(&to.name, false, int(patience.Milliseconds()))
	check(t, err)
	message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &to.name}, Headers: []confluent.Header{{Key: marks.Header}}}
	send := func(key, value, header []byte) {
		message.Key, message.Value, message.Headers[0].Value = key, value, header
		for err := producer.Produce(message, nil); err != nil; err = producer.Produce(message, nil) {
			if cause, _ := errors.AsType[confluent.Error](err); cause.Code() != confluent.ErrQueueFull {
				t.Fatal(err)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return records.play(t, producer.BeginTransaction, send, func() error { return producer.CommitTransaction(t.Context()) })
}

func newFranz(t *testing.T, to *topic) *kgo.Client {
	client := to.newClient(t, kgo.TransactionalID(testenv.Name("bare")), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerLinger(linger), kgo.MaxBufferedRecords(100_000), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	_, _, err := client.ProducerID(t.Context())
	check(t, err)
	return client
}

func commitFranz(ctx context.Context, client *kgo.Client) error {
	return errors.Join(client.Flush(ctx), client.EndTransaction(ctx, kgo.TryCommit))
}

func produceFranz(t *testing.T, to *topic, records *tape) figures {
	client, ctx := newFranz(t, to), t.Context()
	send := func(key, value, header []byte) {
		client.Produce(ctx, &kgo.Record{Key: key, Value: value, Headers: []kgo.RecordHeader{{Key: marks.Header, Value: header}}}, nil)
	}
	return records.play(t, client.BeginTransaction, send, func() error { return commitFranz(ctx, client) })
}

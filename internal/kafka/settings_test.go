package kafka_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

func newStage(t *testing.T, partitions int, settings map[string]string) *stage {
	s := &stage{t: t, proxy: kafkaproxy.New(t, testenv.Kafka(t)), name: testenv.Name("settings")}
	s.cfg = kafka.Config{Brokers: s.proxy.Brokers, Settings: settings}
	testenv.CreateTopic(t, s.cfg.Brokers, s.name, partitions)
	return s
}

func TestSettingsReachTheTransactionalProducer(t *testing.T) {
	t.Parallel()
	for codec, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		s := newStage(t, 1, map[string]string{
			"compression.codec": name, "compression.level": "3", "client.id": "mine", "request.timeout.ms": "7000", "transaction.timeout.ms": "45000",
			"socket.send.buffer.bytes": "65536", "broker.address.family": "v4", "linger.ms": "0.5",
		})
		s.cfg.Brokers = "PLAINTEXT://" + s.cfg.Brokers
		seen := make(chan string, 100)
		s.proxy.Observe(func(r kafkaproxy.Request) {
			switch body := r.Body.(type) {
			case *kmsg.InitProducerIDRequest:
				if body.TransactionTimeoutMillis != 45000 {
					t.Errorf("the transaction time-out is %d ms", body.TransactionTimeoutMillis)
				}
			case *kmsg.ProduceRequest:
				var batch kmsg.RecordBatch
				err := batch.ReadFrom(body.Topics[0].Partitions[0].Records)
				seen <- fmt.Sprint(r.ClientID, " ", body.TimeoutMillis, batch.Attributes&7, err)
			}
		})
		value := strings.Repeat("compressible ", 100)
		s.must(s.commit(s.producer(), value))
		if got, want := <-seen, fmt.Sprint("mine 7000 ", codec, " <nil>"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		s.want(value)
	}
}

func TestBothProducersPutAKeyOnOnePartition(t *testing.T) {
	t.Parallel()
	s := newStage(t, 7, nil)
	p, records := s.producer(), []kafka.Record{{Topic: s.name, Key: []byte{}}}
	for i := range 200 {
		records = append(records, kafka.Record{Topic: s.name, Key: []byte(strings.Repeat("é", i%5) + fmt.Sprint(i))})
	}
	for i := range records {
		s.must(p.Send(t.Context(), kafka.ByKey, &records[i]))
	}
	s.must(p.Commit(t.Context()))
	s.must(testenv.KafkaClient(t, s.cfg.Brokers).Send(t.Context(), records...))
	places := map[string][]int32{}
	for _, r := range testenv.ReadTopic(t, s.cfg.Brokers, s.name) {
		places[string(r.Key)] = append(places[string(r.Key)], r.Partition)
	}
	for _, r := range records {
		if got := places[string(r.Key)]; len(got) != 2 || got[0] != got[1] {
			t.Errorf("key %q is on partitions %v", r.Key, got)
		}
	}
}

// The limit for one topic's large records must not let batches outgrow a stock topic.
func TestBatchesFitAStockTopicUnderALargerLimit(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1, map[string]string{"message.max.bytes": "20000000", "compression.type": "none", "linger.ms": "1000"})
	p, value := s.producer(), strings.Repeat("x", 10_000)
	for range 500 {
		s.must(p.Send(t.Context(), 0, s.record(value)))
	}
	s.must(p.Commit(t.Context()))
}

func TestSendAllocatesNothingForARecord(t *testing.T) {
	s := &stage{t: t, cfg: kafka.Config{Brokers: testenv.Kafka(t)}, name: testenv.Name("allocations")}
	testenv.CreateTopic(t, s.cfg.Brokers, s.name, 1)
	p, r := s.producer(), s.record("value")
	r.Key, r.Headers = []byte("key"), []kafka.Header{{Key: "header", Value: []byte("mark")}}
	const count = 50_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range count {
		if err := p.Send(t.Context(), 0, r); err != nil {
			t.Fatal(err)
		}
	}
	s.must(p.Commit(t.Context()))
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > count/2 {
		t.Errorf("%d records took %d allocations", count, n)
	}
}

func TestSettingWithNoMeaningIsNotedOnce(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	unused := testenv.Name("unused") // notes last for the process
	cfg := kafka.Config{Brokers: "127.0.0.1:1", Settings: map[string]string{unused: "1", "linger.ms": "1"}}
	for range 2 {
		if err := cfg.ValidateTransactional(); err != nil {
			t.Fatal(err)
		}
	}
	if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "setting="+unused) {
		t.Errorf("the log has %q", text)
	}
}

func TestSettingsThatCannotBeSecureAreRefused(t *testing.T) {
	for want, settings := range map[string]map[string]string{
		"GSSAPI is not supported":     {"security.protocol": "SASL_SSL", "sasl.mechanism": "GSSAPI"},
		"needs sasl.mechanism":        {"security.protocol": "sasl_plaintext"},
		"needs a source of tokens":    {"security.protocol": "SASL_SSL", "sasl.mechanisms": "OAUTHBEARER"},
		"ssl.ca.location is set, but": {"ssl.ca.location": "probe"},
		"sasl.password is set, but":   {"security.protocol": "SSL", "sasl.password": "hunter2"},
	} {
		_, err := kafka.NewClient(kafka.Config{Brokers: "127.0.0.1:1", Settings: settings})
		if !retry.Permanent(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a stop with %q", err, want)
		}
	}
	for name, value := range map[string]string{
		"ssl.sigalgs.list": "RSA+SHA256", "ssl.engine.location": "engine.so", "ssl.providers": "fips", "plugin.library.paths": "plugin.so",
		"ssl.cipher.suites": "DHE-RSA-AES256-GCM-SHA384", "ssl.curves.list": "brainpoolP256r1", "ssl.crl.location": "missing.pem",
		"sasl.oauthbearer.metadata.authentication.type": "azure_imds", "compression.type": "brotli", "linger.ms": "soon",
	} {
		err := kafka.Config{Brokers: "127.0.0.1:1", Settings: map[string]string{"security.protocol": "SSL", name: value}}.ValidateTransactional()
		if !retry.Permanent(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a stop that names %s", err, name)
		}
	}
}

package kafka_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

func TestSettingsReachTheTransactionalProducer(t *testing.T) {
	t.Parallel()
	for codec, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		f := newFixture(t, 1, map[string]string{
			"compression.codec": name, "compression.level": "3", "client.id": "mine",
			"request.timeout.ms": "7000", "transaction.timeout.ms": "45000",
			"socket.send.buffer.bytes": "65536", "broker.address.family": "v4", "linger.ms": "0.5",
		})
		f.cfg.Brokers = "PLAINTEXT://" + f.cfg.Brokers
		seen := make(chan string, 100)
		f.proxy.Observe(func(request kafkaproxy.Request) {
			switch body := request.Body.(type) {
			case *kmsg.InitProducerIDRequest:
				if body.TransactionTimeoutMillis != 45000 {
					t.Errorf("the transaction time-out is %d ms", body.TransactionTimeoutMillis)
				}
			case *kmsg.ProduceRequest:
				var batch kmsg.RecordBatch
				err := batch.ReadFrom(body.Topics[0].Partitions[0].Records)
				seen <- fmt.Sprint(request.ClientID, " ", body.TimeoutMillis, batch.Attributes&7, err)
			}
		})
		value := strings.Repeat("compressible ", 100)
		f.must(f.commit(f.newProducer(), value))
		if got, want := <-seen, fmt.Sprint("mine 7000 ", codec, " <nil>"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		f.wantValues(value)
	}
}

// Raising message.max.bytes for one topic's large records must not let batches outgrow a topic that has the default limit.
func TestBatchesFitADefaultTopicUnderALargerLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, map[string]string{"message.max.bytes": "20000000", "compression.type": "none", "linger.ms": "1000"})
	producer := f.newProducer()
	value := strings.Repeat("x", 10_000)
	for range 500 {
		f.must(producer.Send(t.Context(), 0, f.record(value)))
	}
	f.must(producer.Commit(t.Context()))
}

func TestSettingWithNoMeaningIsLoggedOnce(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	unused := testenv.Name("unused") // A name is logged once in the life of the process, so it must be new.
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
		"sasl.oauthbearer.metadata.authentication.type": "azure_imds", "compression.type": "brotli", "linger.ms": "contextWithDeadline",
	} {
		cfg := kafka.Config{Brokers: "127.0.0.1:1", Settings: map[string]string{"security.protocol": "SSL", name: value}}
		err := cfg.ValidateTransactional()
		if !retry.Permanent(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a stop that names %s", err, name)
		}
	}
}

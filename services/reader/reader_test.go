package reader_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/topics"
	"heaviside/internal/web"
	"heaviside/internal/writetoken"
	"heaviside/services/reader"
	"heaviside/test/testenv"
)

// fixture is a reader on real Kafka, for which the test plays the listener.
type fixture struct {
	t                   *testing.T
	client              *kafka.Client
	producer            *kafka.Producer
	topic, topicID, url string
}

func newFixture(t *testing.T) *fixture { return newFixtureWith(t, reader.Config{}) }

func newFixtureWith(t *testing.T, cfg reader.Config) *fixture {
	t.Parallel()
	kafkaConfig := kafka.Config{Brokers: testenv.Kafka(t)}
	f := &fixture{t: t, client: testenv.KafkaClient(t, kafkaConfig.Brokers), topic: testenv.Name("currency")}
	for _, name := range []string{topics.ProgressOf(f.topic), f.topic} {
		info, err := f.client.EnsureTopic(t.Context(), kafka.Topic{Name: name, Partitions: 1, Compacted: true})
		f.must(err)
		f.topicID = info.ID
	}
	var err error
	f.producer, err = kafka.NewProducer(t.Context(), kafkaConfig, f.topic)
	f.must(err)
	cfg.Kafka, cfg.CurrencyTopic, cfg.FreshTimeout = kafkaConfig, f.topic, 200*time.Millisecond
	cfg.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	service, err := reader.New(cfg)
	f.must(err)
	server := httptest.NewServer(web.Handler(web.Config{}, service))
	done := make(chan error)
	go func() { done <- service.Run(t.Context()) }()
	t.Cleanup(func() {
		server.Close()
		f.producer.Close()
		f.must(<-done)
	})
	f.url = server.URL
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// write commits records as one group. Each is given as "EUR=0.8", or as "EUR" for a tombstone. A detail may follow after a space.
func (f *fixture) write(records ...string) {
	for i, text := range records {
		symbol, value, hasValue := strings.Cut(text, "=")
		record := kafka.Record{Topic: f.topic, Key: []byte(symbol)}
		if i < len(records)-1 {
			record.Headers = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.More)}}
		}
		value, detail, hasDetail := strings.Cut(value, " ")
		if hasDetail {
			record.Headers = append(record.Headers, kafka.Header{Key: cache.DetailHeader, Value: []byte(detail)})
		}
		if hasValue {
			record.Value = []byte(value)
		}
		f.must(f.producer.Send(f.t.Context(), 0, &record))
	}
	f.must(f.producer.Commit(f.t.Context()))
}

func binlogPoint(offset uint64) binlog.Point {
	return binlog.Point{Server: "s", File: "binlog.000001", Offset: offset}
}

// report sends a progress report: the topic covers binlogOffset once it has recordsAhead more records.
func (f *fixture) report(binlogOffset uint64, recordsAhead int64, age time.Duration) {
	ends, err := f.client.EndOffsets(f.t.Context(), f.topic, 1)
	f.must(err)
	value, err := json.Marshal(progress.MirrorReport{
		Report: progress.Report{
			Version: progress.Version, ClientID: "maxwell", Position: binlogPoint(binlogOffset), Time: time.Now().Add(-age).UnixMilli(),
		},
		Snapshot: progress.SnapshotComplete, TopicID: f.topicID, Offset: ends[0] + recordsAhead,
	})
	f.must(err)
	for _, key := range []string{progress.ContentKey, progress.MirrorKey} {
		f.must(f.client.Send(f.t.Context(), kafka.Record{Topic: topics.ProgressOf(f.topic), Key: []byte(key), Value: value}))
	}
}

func (f *fixture) get(ctx context.Context, path, header, value string) *http.Response {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url+path, nil)
	f.must(err)
	if header != "" {
		request.Header.Set(header, value)
	}
	response, err := http.DefaultClient.Do(request)
	f.must(err)
	return response
}

// await waits until a GET gives the status and a body that has the text. It returns the response's header.
func (f *fixture) await(path string, status int, text string) (header http.Header) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		response := f.get(f.t.Context(), path, "", "")
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		header = response.Header
		if response.StatusCode != status || !strings.Contains(string(body), text) {
			return fmt.Errorf("%s gives %d %s, %w", path, response.StatusCode, body, err)
		}
		return nil
	})
	return header
}

func TestReadinessStalenessAndTokens(t *testing.T) {
	f := newFixture(t)
	f.write("EUR=0.8", `<"X">=1`)
	f.await("/currencies", http.StatusServiceUnavailable, "first snapshot")
	f.report(100, 0, time.Hour)
	header := f.await("/currencies?after="+writetoken.Encode(binlogPoint(100)), http.StatusOK, `{"\u003c\"X\"\u003e":1,"EUR":0.8}`)
	if age, err := time.ParseDuration(header.Get(reader.AgeHeader) + "s"); err != nil || age < time.Hour {
		t.Errorf("the age is %v, %v", age, err)
	}

	f.await("/currencies/%3C%22%58%22%3E", http.StatusOK, `"rate":1}`)

	f.report(200, 2, 0) // a report that is ahead of the records counts only when they come
	f.await("/currencies/EUR?after="+writetoken.Encode(binlogPoint(200)), http.StatusGatewayTimeout, "200ms")
	f.write("EUR=0.9", "GBP=0.7")
	f.await("/currencies/EUR?after="+writetoken.Encode(binlogPoint(200)), http.StatusOK, `"rate":0.9`)
	f.await("/currencies?after="+writetoken.Encode(binlog.Point{Server: "other", File: "binlog.000001"}), http.StatusGatewayTimeout, "message")
	for _, token := range []string{"x", "!!", writetoken.Encode(binlog.Point{ByGTID: true, GTIDs: "a:b"})} {
		f.await("/currencies?after="+token, http.StatusBadRequest, "malformed")
	}
}

func TestOneSymbolReplacesAnother(t *testing.T) {
	f := newFixture(t)
	f.write("GBP=0.7", "EUR=0.8")
	f.report(100, 0, 0)
	f.await("/currencies", http.StatusOK, `{"EUR":0.8,"GBP":0.7}`)
	f.write("GBP=0.6")
	f.await("/currencies", http.StatusOK, `{"EUR":0.8,"GBP":0.6}`)
	f.write("GBP", "CHF=0.9")
	f.await("/currencies", http.StatusOK, `{"CHF":0.9,"EUR":0.8}`)
}

func TestETag(t *testing.T) {
	f := newFixture(t)
	f.write("EUR=0.8")
	f.report(1, 0, 0)
	status := func(path, tag string) int {
		response := f.get(t.Context(), path, "If-None-Match", tag)
		defer response.Body.Close()
		return response.StatusCode
	}
	all := f.await("/currencies", http.StatusOK, "EUR").Get("ETag")
	one := f.await("/currencies/EUR", http.StatusOK, "EUR").Get("ETag")
	if got := status("/currencies", `"other", W/`+all); got != http.StatusNotModified {
		t.Errorf("unchanged rates give %d", got)
	}
	f.write("GBP=0.7")
	f.await("/currencies", http.StatusOK, "GBP")
	if status("/currencies", all) != http.StatusOK || status("/currencies/EUR", one) != http.StatusNotModified {
		t.Error("only the list has changed")
	}
}

// events returns a function that gives the id and the "name data" of the next event about rates.
func (f *fixture) events(lastID string) func() (id, event string) {
	response := f.get(f.t.Context(), "/events", "Last-Event-ID", lastID)
	f.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func() (id, event string) {
		for {
			line, err := lines.ReadString('\n')
			f.must(err)
			field, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			switch {
			case field == "id":
				id = value
			case field == "event":
				event = value
			case field == "data" && event != "status":
				return id, event + " " + value
			}
		}
	}
}

func TestEvents(t *testing.T) {
	f := newFixture(t)
	f.write("EUR=0.8", "GBP=0.7")
	f.report(1, 0, 0)
	f.await("/currencies", http.StatusOK, "EUR")
	want := func(next func() (string, string), text string) string {
		t.Helper()
		id, event := next()
		if !strings.HasPrefix(event, text) {
			t.Fatalf("got %.200s; want %s", event, text)
		}
		return id
	}
	live := f.events("")
	first := want(live, `snapshot {"EUR":0.8,"GBP":0.7}`)
	f.write("EUR", "CHF=0.9")
	want(live, `change {"CHF":0.9,"EUR":null}`)
	f.write("CHF=1")
	want(live, `change {"CHF":1}`)
	want(f.events(first), `change {"CHF":1,"EUR":null}`)
	want(f.events("junk"), `snapshot {"CHF":1,"GBP":0.7}`)

	// The client `live` now reads nothing, while far more is written than its socket holds. The reader must not wait for it.
	many := make([]string, 9000)
	for round := range 8 {
		for i := range many {
			many[i] = fmt.Sprintf("%0100d=%d", i, round)
		}
		f.write(many...)
		f.await("/currencies/"+many[0][:100], http.StatusOK, fmt.Sprintf(`"rate":%d`, round))
	}
	want(f.events(first), `snapshot {`) // the journal no longer reaches back
}

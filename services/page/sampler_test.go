package page

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

var currency = binlog.TableName{Database: "cdc", Table: "currency"}

func TestOnlyTheTablesSymbolsAndRatesAreShown(t *testing.T) {
	const ours = `{"database":"cdc","table":"currency","ts":60,`
	for _, test := range []struct{ message, want string }{
		{
			message: ours + `"type":"insert","data":{"symbol":"eur","rate":803.000000001,"secret":1}}`,
			want:    `{"type":"insert","time":"1970-01-01T00:01:00Z","symbol":"EUR","rate":0.803000000001}`,
		},
		{
			message: ours + `"type":"update","data":{"symbol":"A","rate":2},"old":{"symbol":"B","rate":1,"secret":1}}`,
			want:    `{"type":"update","time":"1970-01-01T00:01:00Z","symbol":"A","rate":0.002,"old_symbol":"B","old_rate":0.001}`,
		},
		{
			message: ours + `"type":"delete","data":{"symbol":"A","rate":null}}`,
			want:    `{"type":"delete","time":"1970-01-01T00:01:00Z","symbol":"A"}`,
		},
		// None of these is shown.
		{message: ours + `"type":"bootstrap-start","data":{}}`},
		{message: ours + `"type":"table-alter","sql":"secret"}`},
		{message: `{"database":"other","table":"currency","type":"insert","data":{"symbol":"secret"}}`},
		{message: `{"database":"cdc","table":"users","type":"insert","data":{"table":"currency"}}`},
		{message: `not JSON about currency`},
	} {
		var got []byte
		if parsed, ok := parseChange(currency, &kafka.Record{Value: []byte(test.message)}); ok {
			got, _ = json.Marshal(parsed)
		}
		if string(got) != test.want {
			t.Errorf("%s\n got %s\nwant %s", test.message, got, test.want)
		}
	}
}

// The test controls the sampler's clock, so the sampler reads the same records on a machine of any speed.
// Time stands still, which puts every record in the same second, and the pause lasts until the whole flood is in the topic.
func TestSamplerSkipsAheadOfAFlood(t *testing.T) {
	kafkaConfig := kafka.Config{Brokers: testenv.Kafka(t), Partitions: 1}
	topic := testenv.Name("changes")
	client, err := kafka.NewClient(kafkaConfig)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: topic}); err != nil {
		t.Fatal(err)
	}

	sampler := newSampler(kafkaConfig, topic, currency, slog.Default())
	frozenTime := time.Now()
	floodSent, endPause := context.WithCancel(t.Context())
	defer endPause()
	sampler.now = func() time.Time { return frozenTime }
	sampler.sleep = func(context.Context, time.Duration) bool {
		<-floodSent.Done()
		return true
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { sampler.run(ctx) })
	t.Cleanup(running.Wait)
	defer stop()

	// Each record's symbol is its number in the topic, counted from 1.
	sent := 0
	send := func(count int) {
		records := make([]kafka.Record, count)
		for i := range records {
			sent++
			value := fmt.Appendf(nil, `{"database":"cdc","table":"currency","type":"insert","data":{"symbol":"%d"}}`, sent)
			records[i] = kafka.Record{Topic: topic, Value: value}
		}
		if err := client.Send(ctx, records...); err != nil {
			t.Fatal(err)
		}
	}

	send(3)
	if list := waitForNewest(t, sampler, sent); list.Skipped || list.Error != "" {
		t.Errorf("before the flood: %+v", list)
	}

	send(5 * maxRecordsPerSecond)
	endPause()
	waitForNewest(t, sampler, sent)
	stop()
	running.Wait()
	// The sampler must have read one second's worth, skipped, and then read the end of the topic.
	if got, want := sampler.recent.added, maxRecordsPerSecond+lookBackRecords; got != want {
		t.Errorf("the sampler read %d of %d records, want %d", got, sent, want)
	}
	if got, want := sampler.recent.gapUntil, maxRecordsPerSecond+keptChanges; got != want {
		t.Errorf("the gap was reported until change %d, want %d", got, want)
	}
}

// waitForNewest waits until the sampler lists the changes up to the one with the given number, newest first.
func waitForNewest(t *testing.T, sampler *sampler, newest int) changeList {
	t.Helper()
	var want []string
	for i := range min(newest, keptChanges) {
		want = append(want, strconv.Itoa(newest-i))
	}
	testenv.Eventually(t, func() error {
		var got []string
		for _, listed := range sampler.recent.list().Changes {
			got = append(got, listed.Symbol)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the latest changes are %v, want %v", got, want)
		}
		return nil
	})
	return sampler.recent.list()
}

func TestFloodMeter(t *testing.T) {
	for name, test := range map[string]struct {
		records, size int
		interval      time.Duration
		want          bool
	}{
		"just under the record limit": {records: maxRecordsPerSecond - 1, size: 1, want: false},
		"at the record limit":         {records: maxRecordsPerSecond, size: 1, want: true},
		"just under the byte limit":   {records: 1, size: maxBytesPerSecond - 1, want: false},
		"at the byte limit":           {records: 2, size: maxBytesPerSecond / 2, want: true},
		"steady traffic":              {records: 10 * maxRecordsPerSecond, size: 1000, interval: time.Millisecond, want: false},
	} {
		var meter floodMeter
		now := time.Now()
		for range test.records {
			meter.count(now, test.size)
			now = now.Add(test.interval)
		}
		if got := meter.flooded(); got != test.want {
			t.Errorf("%s: flooded is %v, want %v", name, got, test.want)
		}
	}
}

func TestAGapIsReportedUntilItLeavesTheList(t *testing.T) {
	var recent recentChanges
	recent.add(change{})
	recent.markGap()
	for range keptChanges {
		if !recent.list().Skipped {
			t.Fatalf("after %d changes the gap is not reported", recent.added)
		}
		recent.add(change{})
	}
	if recent.list().Skipped {
		t.Error("the gap is still reported")
	}
}

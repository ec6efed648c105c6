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

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

var currency = binlog.TableName{Database: "cdc", Table: "currency"}

func TestOnlyTheTablesSymbolsAndRatesAreShown(t *testing.T) {
	const ours = `{"database":"cdc","table":"currency","ts":60,`
	for message, want := range map[string]string{
		ours + `"type":"insert","data":{"symbol":"eur","rate":803.000000001,"secret":1}}`:                 `{"type":"insert","time":"1970-01-01T00:01:00Z","symbol":"EUR","rate":0.803000000001}`,
		ours + `"type":"update","data":{"symbol":"A","rate":2},"old":{"symbol":"B","rate":1,"secret":1}}`: `{"type":"update","time":"1970-01-01T00:01:00Z","symbol":"A","rate":0.002,"old_symbol":"B","old_rate":0.001}`,
		ours + `"type":"delete","data":{"symbol":"A","rate":null}}`:                                       `{"type":"delete","time":"1970-01-01T00:01:00Z","symbol":"A"}`,

		ours + `"type":"bootstrap-start","data":{}}`:                                         "",
		ours + `"type":"table-alter","sql":"secret"}`:                                        "",
		`{"database":"other","table":"currency","type":"insert","data":{"symbol":"secret"}}`: "",
		`{"database":"cdc","table":"users","type":"insert","data":{"table":"currency"}}`:     "",
		`not JSON about currency`:                                                            "",
	} {
		var got []byte
		if c, ok := readChange(currency, []byte(message)); ok {
			got, _ = json.Marshal(c)
		}
		if string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestSamplerSkipsAheadOfAFlood(t *testing.T) {
	kafkaConfig, topic := kafka.Config{Brokers: testenv.Kafka(t), Partitions: 1}, testenv.Name("changes")
	client, err := kafka.NewClient(kafkaConfig)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	s := newSampler(kafkaConfig, topic, currency, slog.Default())
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if _, err := client.EnsureTopic(ctx, kafka.Topic{Name: topic}); err != nil {
		t.Fatal(err)
	}
	running.Go(func() { s.run(ctx) })

	var sent int
	send := func(n int) latest {
		records := make([]kafka.Record, n)
		for i := range records {
			sent++
			records[i] = kafka.Record{Topic: topic, Value: fmt.Appendf(nil, `{"database":"cdc","table":"currency","type":"insert","data":{"symbol":"%d"}}`, sent)}
		}
		if err := client.Send(ctx, records...); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, func() error {
			var got, want []string
			for _, c := range s.latest().Changes {
				got = append(got, c.Symbol)
			}
			for i := range min(sent, keptChanges) {
				want = append(want, strconv.Itoa(sent-i))
			}
			if !slices.Equal(got, want) {
				return fmt.Errorf("the latest changes are %v, want %v", got, want)
			}
			return nil
		})
		return s.latest()
	}
	if got := send(3); got.Skipped || got.Fault != "" {
		t.Errorf("before the flood: %+v", got)
	}
	send(25 * maxRecords)
	stop()
	running.Wait()
	if s.added > sent/2 {
		t.Errorf("it read %d of %d records, so it did not skip", s.added, sent)
	}
}

func TestAGapIsReportedUntilItLeavesTheList(t *testing.T) {
	var s sampler
	s.add(change{})
	s.noteGap()
	for range keptChanges {
		if !s.latest().Skipped {
			t.Fatalf("after %d changes the gap is not reported", s.added)
		}
		s.add(change{})
	}
	if s.latest().Skipped {
		t.Error("the gap is still reported")
	}
}

package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"heaviside/internal/marks"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// stage is one service behind a Kafka proxy. It is fed numbered records, and each should give one record on its output topic.
type stage struct {
	// t owns the service's processes, which outlive a subtest.
	t       *testing.T
	brokers string
	proxy   *kafkaproxy.Proxy
	process *testenv.Process

	args   []string
	output string
	// readyLog, when set, is what a new process logs once it would notice input.
	readyLog       string
	commitsOffsets bool
	// write gives the service one record for each label, together.
	write func(t *testing.T, labels []string, filler string)

	// marked gives input records the tailer's header, by which the listener drops those that it has seen.
	marked bool
	sent   int
	mu     sync.Mutex
	seen   []int
}

// labelPattern finds a record's number in its key or value.
var labelPattern = regexp.MustCompile(`NO(\d+)X`)

// startStage returns once a first record has passed through the service.
func startStage(t *testing.T, level int, prepare func(*testing.T, *stage)) *stage {
	s := &stage{t: t, brokers: testenv.KafkaAt(t, level)}
	s.proxy = kafkaproxy.New(t, s.brokers)
	prepare(t, s)
	s.start(t)
	last := s.feed(t, false)
	s.watch()
	testenv.Eventually(t, func() error { return s.hasSeen(last) })
	return s
}

// consume prepares a service whose input is a topic. format makes a record's value of its label.
func (s *stage) consume(t *testing.T, topic, format string) {
	testenv.CreateTopic(t, s.brokers, topic, 1)
	client := testenv.KafkaClient(t, s.brokers)
	s.commitsOffsets = true
	s.write = func(t *testing.T, labels []string, _ string) {
		var records []kafka.Record
		for i, label := range labels {
			record := kafka.Record{Topic: topic, Value: fmt.Appendf(nil, format, label)}
			if s.marked {
				record.Headers = []kafka.Header{{Key: marks.Header, Value: fmt.Appendf(nil, "c 1 %d %d end", s.sent, i)}}
			}
			records = append(records, record)
		}
		if err := client.Send(t.Context(), records...); err != nil {
			t.Fatal(err)
		}
	}
}

func (s *stage) start(t *testing.T) {
	s.process = testenv.Start(s.t, append(slices.Clip(s.args), "--listen", testenv.FreeAddr(t))...)
	s.process.WaitLog(t, s.readyLog)
}

func (s *stage) restart(t *testing.T) {
	if err := s.process.Stop(); err != nil {
		t.Fatalf("the service did not stop cleanly: %v", err)
	}
	s.start(t)
}

// watch reads the output topic as a read_committed consumer, straight from the broker.
func (s *stage) watch() {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.brokers), kgo.ConsumeTopics(s.output),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(200*time.Millisecond), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	go func() {
		for s.t.Context().Err() == nil {
			client.PollFetches(s.t.Context()).EachRecord(s.note)
		}
	}()
}

func (s *stage) note(r *kgo.Record) {
	match := labelPattern.FindSubmatch(slices.Concat(r.Key, r.Value))
	if match == nil {
		return
	}
	number, _ := strconv.Atoi(string(match[1])) // the pattern allows only digits
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, number)
}

// feed writes one record, or three that are too large to share a Produce request. It returns the last number.
func (s *stage) feed(t *testing.T, large bool) int {
	count, noise := 1, []byte{}
	if large {
		count, noise = 3, make([]byte, 300<<10)
		_, _ = rand.Read(noise) // it cannot fail
	}
	var labels []string
	for range count {
		labels = append(labels, fmt.Sprintf("NO%dX", s.sent))
		s.sent++
	}
	s.write(t, labels, hex.EncodeToString(noise))
	return s.sent - 1
}

// flow writes one record and waits for it.
func (s *stage) flow(t *testing.T) {
	t.Helper()
	last := s.feed(t, false)
	testenv.Eventually(t, func() error { return s.hasSeen(last) })
}

func (s *stage) hasSeen(number int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.seen, number) {
		return fmt.Errorf("record %d has not come; the output is %v", number, s.seen)
	}
	return nil
}

// seenSince returns the output that follows the first arrival of the record before first.
func (s *stage) seenSince(first int) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen[slices.Index(s.seen, first-1)+1:])
}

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

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// proxiedService is one service behind a Kafka proxy. A test feeds it numbered records,
// and each of those must give exactly one record on the output topic.
type proxiedService struct {
	// t owns the service's processes, which outlive a subtest.
	t       *testing.T
	brokers string
	proxy   *kafkaproxy.Proxy
	process *testenv.Process

	// A prepare function sets these fields for its kind of service.
	args   []string
	output string // the output topic
	// readyLog, when set, is what a new process logs once it would notice input.
	readyLog string
	// commitsOffsets is true for a service that consumes a topic, and so commits offsets in its transactions.
	commitsOffsets bool
	// write gives the service one record for each label, all at once.
	write func(t *testing.T, labels []string, filler string)

	// withMarkHeader gives input records the tailer's header, by which the listener drops records that it has already seen.
	withMarkHeader bool
	sent           int // the number of records fed so far, which is also the next record's number

	mu   sync.Mutex
	seen []int // the numbers on the output topic, in order
}

// labelPattern finds a record's number in its key or value.
var labelPattern = regexp.MustCompile(`NO(\d+)X`)

// startProxiedService returns once a first record has passed through the service.
func startProxiedService(t *testing.T, level int, prepare func(*testing.T, *proxiedService)) *proxiedService {
	s := &proxiedService{t: t, brokers: testenv.KafkaAt(t, level)}
	s.proxy = kafkaproxy.New(t, s.brokers)
	prepare(t, s)
	s.start(t)
	last := s.feed(t, oneSmallRecord)
	s.watchOutput()
	testenv.Eventually(t, func() error { return s.hasSeen(last) })
	return s
}

// consumeFrom prepares a service whose input is a topic. format turns a label into a record's value.
func (s *proxiedService) consumeFrom(t *testing.T, topic, format string) {
	testenv.CreateTopic(t, s.brokers, topic, 1)
	client := testenv.KafkaClient(t, s.brokers)
	s.commitsOffsets = true
	s.write = func(t *testing.T, labels []string, _ string) {
		var records []kafka.Record
		for i, label := range labels {
			record := kafka.Record{Topic: topic, Value: fmt.Appendf(nil, format, label)}
			if s.withMarkHeader {
				record.Headers = []kafka.Header{{Key: marks.Header, Value: fmt.Appendf(nil, "c 1 %d %d end", s.sent, i)}}
			}
			records = append(records, record)
		}
		if err := client.Send(t.Context(), records...); err != nil {
			t.Fatal(err)
		}
	}
}

func (s *proxiedService) start(t *testing.T) {
	s.process = testenv.Start(s.t, append(slices.Clip(s.args), "--listen", testenv.FreeAddr(t))...)
	s.process.WaitLog(t, s.readyLog)
}

func (s *proxiedService) restart(t *testing.T) {
	if err := s.process.Stop(); err != nil {
		t.Fatalf("the service did not stop cleanly: %v", err)
	}
	s.start(t)
}

// watchOutput reads the output topic as a read_committed consumer, bypassing the proxy.
func (s *proxiedService) watchOutput() {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.brokers), kgo.ConsumeTopics(s.output),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(200*time.Millisecond), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	go func() {
		for s.t.Context().Err() == nil {
			client.PollFetches(s.t.Context()).EachRecord(s.recordSeen)
		}
	}()
}

func (s *proxiedService) recordSeen(r *kgo.Record) {
	match := labelPattern.FindSubmatch(slices.Concat(r.Key, r.Value))
	if match == nil {
		return
	}
	number, _ := strconv.Atoi(string(match[1])) // the pattern allows only digits
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, number)
}

// batchSize says how much one call of feed writes.
type batchSize int

const (
	oneSmallRecord batchSize = iota
	// threeLargeRecords are too large to share a Produce request.
	threeLargeRecords
)

// feed writes a batch of input, and returns the number of its last record.
func (s *proxiedService) feed(t *testing.T, size batchSize) int {
	count := 1
	var noise []byte // random, so that compression cannot shrink it
	if size == threeLargeRecords {
		count = 3
		noise = make([]byte, 300<<10)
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

// feedAndAwait writes one record and waits for it.
func (s *proxiedService) feedAndAwait(t *testing.T) {
	t.Helper()
	last := s.feed(t, oneSmallRecord)
	testenv.Eventually(t, func() error { return s.hasSeen(last) })
}

func (s *proxiedService) hasSeen(number int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.seen, number) {
		return fmt.Errorf("record %d has not come; the output is %v", number, s.seen)
	}
	return nil
}

// seenSince returns the output after the first occurrence of record first-1. With no loss or repeat, it starts at first.
func (s *proxiedService) seenSince(first int) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen[slices.Index(s.seen, first-1)+1:])
}

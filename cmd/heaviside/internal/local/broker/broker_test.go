package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/child"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

const victimVariable = "BROKER_TEST_VICTIM"

// TestMain makes the test binary double as a process that can be killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv(victimVariable); dir != "" {
		b, err := Start(dir, 0, slog.Default())
		if err == nil {
			err = count(b.Addr())
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ensure(addr string, topics ...kafka.Topic) error {
	client, err := kafka.NewClient(kafka.Config{Brokers: addr})
	if err != nil {
		return err
	}
	defer client.Close()
	for _, topic := range topics {
		if _, err := client.EnsureTopic(context.Background(), topic); err != nil {
			return err
		}
	}
	return nil
}

func newProducer(addr string) (*confluent.Producer, error) {
	p, err := confluent.NewProducer(&confluent.ConfigMap{
		"bootstrap.servers": addr, "transactional.id": "test", "compression.type": "lz4",
		"linger.ms": 0, "retry.backoff.ms": 1, "log_level": 0,
	})
	if err != nil {
		return nil, err
	}
	return p, p.InitTransactions(context.Background())
}

// begin opens a transaction and stores one record on each topic. An empty value is a tombstone.
func begin(p *confluent.Producer, key, value string, topics ...string) error {
	if err := p.BeginTransaction(); err != nil {
		return err
	}
	stored := make(chan confluent.Event, 1)
	for _, topic := range topics {
		m := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &topic}, Key: []byte(key)}
		if value != "" {
			m.Value = []byte(value)
		}
		if err := p.Produce(m, stored); err != nil {
			return err
		}
		if err := (<-stored).(*confluent.Message).TopicPartition.Error; err != nil {
			return err
		}
	}
	return nil
}

func committed(addr string) (int64, error) {
	client, err := kafka.NewClient(kafka.Config{Brokers: addr})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	offsets, err := client.CommittedOffsets(context.Background(), "counter", "a", 1)
	if e, ok := errors.AsType[confluent.Error](err); ok && e.Code() == confluent.ErrGroupIDNotFound {
		return 0, nil // where Apache Kafka answers with no offsets
	}
	if err != nil {
		return 0, err
	}
	return max(offsets[0], 0), nil
}

var countTopics = []string{"a", "b", "c"}

// count writes 0, 1, 2 and so on to three topics, keeping its place in a group's
// offset. It prints each number just before it commits it.
func count(addr string) error {
	if err := ensure(addr, kafka.Topic{Name: "a"}, kafka.Topic{Name: "b"}, kafka.Topic{Name: "c"}); err != nil {
		return err
	}
	p, err := newProducer(addr)
	if err != nil {
		return err
	}
	group, err := confluent.NewTestConsumerGroupMetadata("counter")
	if err != nil {
		return err
	}
	n, err := committed(addr)
	for ctx := context.Background(); err == nil; n++ {
		if err = begin(p, "n", fmt.Sprint(n), countTopics...); err == nil {
			err = p.SendOffsetsToTransaction(ctx, []confluent.TopicPartition{{Topic: &countTopics[0], Offset: confluent.Offset(n + 1)}}, group)
		}
		if err == nil {
			fmt.Println(n)
			err = p.CommitTransaction(ctx)
		}
	}
	return err
}

func read(t *testing.T, addr, topic string) (records []kafka.Record, end int64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	config := kafka.Config{Brokers: addr}
	client, err := kafka.NewClient(config)
	check(t, err)
	defer client.Close()
	ends, err := client.EndOffsets(ctx, topic, 1)
	check(t, err)
	consumer, err := kafka.NewConsumer(config, topic, kafka.FromStart(1))
	check(t, err)
	defer consumer.Close()
	check(t, consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		records = append(records, r)
		return nil
	}))
	return records, ends[0]
}

func mustStart(t *testing.T, dir string) *Broker {
	t.Helper()
	b, err := Start(dir, 0, slog.New(slog.NewTextHandler(t.Output(), nil)))
	check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// killWhileCommitting returns how many numbers the victim saw committed.
func killWhileCommitting(t *testing.T, dir string, delay time.Duration) int64 {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), victimVariable+"="+dir), t.Output()
	out, err := cmd.StdoutPipe()
	check(t, err)
	victim, err := child.Start(cmd)
	check(t, err)
	defer victim.Kill()
	lines := bufio.NewScanner(out)
	for range 2 { // one whole commit, and then the one to interrupt
		if !lines.Scan() {
			t.Fatal("the victim ended by itself")
		}
	}
	time.Sleep(delay)
	n, err := strconv.ParseInt(lines.Text(), 10, 64)
	check(t, err)
	return n
}

func TestTransactionsAreAtomicAcrossKills(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var acknowledged int64
	for range 12 {
		acknowledged = killWhileCommitting(t, dir, time.Duration(random.IntN(3000))*time.Microsecond)
	}
	b := mustStart(t, dir)
	n, err := committed(b.Addr())
	check(t, err)
	if n < acknowledged {
		t.Errorf("the group is at %d, after %d acknowledged commits", n, acknowledged)
	}
	var want strings.Builder
	for i := range n {
		fmt.Fprint(&want, i, " ")
	}
	for _, topic := range countTopics {
		var got strings.Builder
		records, _ := read(t, b.Addr(), topic)
		for _, r := range records {
			fmt.Fprintf(&got, "%s ", r.Value)
		}
		if got.String() != want.String() {
			t.Errorf("topic %s:\n got %s\nwant %s", topic, &got, &want)
		}
	}
}

func TestStartCleansTopics(t *testing.T) {
	dir := t.TempDir()
	b := mustStart(t, dir)
	small := map[string]string{"segment.bytes": "1000"}
	check(t, ensure(b.Addr(),
		kafka.Topic{Name: "compacted", Compacted: true, Settings: small},
		kafka.Topic{Name: "lagging", Compacted: true, Settings: map[string]string{"min.compaction.lag.ms": "86400000000"}},
		kafka.Topic{Name: "plain", Settings: small}))
	p, err := newProducer(b.Addr())
	check(t, err)
	want := map[string]string{}
	const writes = 42
	for i := range writes {
		key, value := fmt.Sprint("busy", i%2), strings.Repeat(fmt.Sprint(i), 50)
		if i < 4 {
			key = "quiet"
		}
		if i == writes-1 {
			value = ""
		}
		want[key] = value
		check(t, begin(p, key, value, "compacted", "lagging", "plain"))
		check(t, p.CommitTransaction(t.Context()))
	}
	check(t, begin(p, "quiet", "aborted", "compacted"))
	check(t, p.AbortTransaction(t.Context()))
	check(t, begin(p, "quiet", "left open", "compacted"))
	check(t, b.Close())
	p.Close()

	check(t, tidy(dir, time.Now().Add(2*defaultRetention)))
	stored, err := readPartition(dir, "compacted", 0)
	check(t, err)
	var batches int
	for range stored.batches {
		batches++
	}
	if most := 2*(len(want)+1) + 1; batches > most {
		t.Errorf("%d batches are left, want at most %d", batches, most)
	}

	addr := mustStart(t, dir).Addr()
	got := map[string]string{}
	records, end := read(t, addr, "compacted")
	for _, r := range records {
		got[string(r.Key)] = string(r.Value)
	}
	if !maps.Equal(got, want) || end != 2*(writes+2) {
		t.Errorf("compacted: got %v ending at %d, want %v", got, end, want)
	}
	if records, _ := read(t, addr, "lagging"); len(records) != writes {
		t.Errorf("lagging: %d records are left, want all", len(records))
	}
	if records, end := read(t, addr, "plain"); len(records) > writes/4 || end != 2*writes {
		t.Errorf("plain: %d records are left, ending at %d", len(records), end)
	}
}

func TestTransactionCutByARestartCannotCommit(t *testing.T) {
	dir, port := t.TempDir(), testenv.FreePort(t)
	b, err := Start(dir, port, slog.Default())
	check(t, err)
	defer b.Close()
	check(t, ensure(b.Addr(), kafka.Topic{Name: "a"}))
	p, err := newProducer(b.Addr())
	check(t, err)
	defer p.Close()
	check(t, begin(p, "k", "kept", "a"))
	check(t, p.CommitTransaction(t.Context()))
	check(t, begin(p, "k", "cut", "a"))
	check(t, b.Close())

	b, err = Start(dir, port, slog.Default())
	check(t, err)
	defer b.Close()
	if err := p.CommitTransaction(t.Context()); err == nil {
		t.Error("the commit was acknowledged")
	}
	if records, _ := read(t, b.Addr(), "a"); len(records) != 1 || string(records[0].Value) != "kept" {
		t.Errorf("got %v", records)
	}
}

func TestGroupSharesPartitions(t *testing.T) {
	config := kafka.Config{Brokers: mustStart(t, t.TempDir()).Addr()}
	check(t, ensure(config.Brokers, kafka.Topic{Name: "work", Partitions: 2}))
	var members []*kafka.Group
	for range 2 {
		member, err := kafka.JoinGroup(config, "workers", "work")
		check(t, err)
		defer member.Close()
		members = append(members, member)
	}
	testenv.Eventually(t, func() error {
		var shares [2][]int32
		for i, member := range members {
			_, _, err := member.Poll(10 * time.Millisecond)
			check(t, err)
			shares[i], _ = member.Assignment()
		}
		if got := fmt.Sprint(shares); got != "[[0] [1]]" && got != "[[1] [0]]" {
			return fmt.Errorf("the members hold %s", got)
		}
		return nil
	})
}

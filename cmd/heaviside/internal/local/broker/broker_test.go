package broker

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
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
func TestMain(message *testing.M) {
	if dir := os.Getenv(victimVariable); dir != "" {
		cleanInterval = time.Microsecond // The victim is cleaning whenever it is killed.
		b, err := Start(dir, 0, slog.Default())
		if err == nil {
			err = countForEver(b.Addr())
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	cleanInterval = time.Hour // Tests choose when to clean, and at what time.
	message.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ensureTopics(addr string, topics ...kafka.Topic) error {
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
	producer, err := confluent.NewProducer(&confluent.ConfigMap{
		"bootstrap.servers": addr, "transactional.id": "test", "compression.type": "lz4",
		"linger.ms": 0, "retry.backoff.ms": 1, "log_level": 0,
	})
	if err != nil {
		return nil, err
	}
	return producer, producer.InitTransactions(context.Background())
}

// begin opens a transaction and stores one record on each topic. An empty value is a tombstone.
func begin(producer *confluent.Producer, key, value string, topics ...string) error {
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	stored := make(chan confluent.Event, 1)
	for _, topic := range topics {
		message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &topic}, Key: []byte(key)}
		if value != "" {
			message.Value = []byte(value)
		}
		if err := producer.Produce(message, stored); err != nil {
			return err
		}
		if err := (<-stored).(*confluent.Message).TopicPartition.Error; err != nil {
			return err
		}
	}
	return nil
}

// committedOffset returns the offset of the group "counter", or 0 if it has none.
func committedOffset(addr string) (int64, error) {
	client, err := kafka.NewClient(kafka.Config{Brokers: addr})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	offsets, err := client.StableOffsets(context.Background(), "counter", "a", 1)
	if err != nil {
		return 0, err
	}
	return max(offsets[0], 0), nil
}

var countTopics = []string{"a", "b", "c"}

// compactedTopic gets the same numbers as countTopics, under compactedKeys keys in turn.
const (
	compactedTopic = "compacted"
	compactedKeys  = 5
)

// countForEver writes 0, 1, 2 and so on to three topics, and keeps the next number as a group's
// offset. It prints each number just before it commits it.
func countForEver(addr string) error {
	small := map[string]string{"segment.bytes": "1"}
	topics := []kafka.Topic{
		{Name: "a"}, {Name: "b", Settings: small}, {Name: "c", Settings: small}, {Name: compactedTopic, Compacted: true, Settings: small},
	}
	if err := ensureTopics(addr, topics...); err != nil {
		return err
	}
	producer, err := newProducer(addr)
	if err != nil {
		return err
	}
	group, err := confluent.NewTestConsumerGroupMetadata("counter")
	if err != nil {
		return err
	}
	first, err := committedOffset(addr)
	if err != nil {
		return err
	}
	ctx := context.Background()
	for n := first; ; n++ {
		if err := begin(producer, fmt.Sprint(n%compactedKeys), fmt.Sprint(n), append(countTopics, compactedTopic)...); err != nil {
			return err
		}
		next := []confluent.TopicPartition{{Topic: &countTopics[0], Offset: confluent.Offset(n + 1)}}
		if err := producer.SendOffsetsToTransaction(ctx, next, group); err != nil {
			return err
		}
		fmt.Println(n)
		if err := producer.CommitTransaction(ctx); err != nil {
			return err
		}
	}
}

func readTopic(t *testing.T, addr, topic string) (records []kafka.Record, end int64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	config := kafka.Config{Brokers: addr}
	client, err := kafka.NewClient(config)
	must(t, err)
	defer client.Close()
	ends, err := client.EndOffsets(ctx, topic, 1)
	must(t, err)
	consumer, err := kafka.NewConsumer(config, topic, kafka.FromStart(1))
	must(t, err)
	defer consumer.Close()
	must(t, consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		records = append(records, r)
		return nil
	}))
	return records, ends[0]
}

func mustStart(t *testing.T, dir string) *Broker {
	t.Helper()
	b, err := Start(dir, 0, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// killWhileCommitting runs countForEver in a child process, and kills it after delay into a commit.
// It returns how many of the numbers had been acknowledged as committed.
func killWhileCommitting(t *testing.T, dir string, delay time.Duration) int64 {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), victimVariable+"="+dir)
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	must(t, err)
	victim, err := child.Start(cmd)
	must(t, err)
	defer victim.Kill()
	lines := bufio.NewScanner(out)
	for range 4 { // Let a few commits finish, and interrupt the next.
		if !lines.Scan() {
			t.Fatal("the victim ended by itself")
		}
	}
	time.Sleep(delay)
	n, err := strconv.ParseInt(lines.Text(), 10, 64)
	must(t, err)
	return n
}

func TestTransactionsAreAtomicAcrossKills(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	var acknowledged int64
	for range 12 {
		acknowledged = killWhileCommitting(t, dir, time.Duration(random.IntN(3000))*time.Microsecond)
	}
	b := mustStart(t, dir)
	n, err := committedOffset(b.Addr())
	must(t, err)
	if n < acknowledged {
		t.Errorf("the group is at %d, after %d acknowledged commits", n, acknowledged)
	}
	var want strings.Builder
	for i := range n {
		fmt.Fprint(&want, i, " ")
	}
	for _, topic := range countTopics {
		var got strings.Builder
		records, _ := readTopic(t, b.Addr(), topic)
		for _, r := range records {
			fmt.Fprintf(&got, "%s ", r.Value)
		}
		if got.String() != want.String() {
			t.Errorf("topic %s:\n got %s\nwant %s", topic, &got, &want)
		}
	}
	records, _ := readTopic(t, b.Addr(), compactedTopic)
	latest := map[string]string{}
	for _, r := range records {
		latest[string(r.Key)] = string(r.Value)
	}
	for i := n - compactedKeys; i < n; i++ {
		if latest[fmt.Sprint(i%compactedKeys)] != fmt.Sprint(i) {
			t.Errorf("after %d commits the compacted topic has %v", n, latest)
		}
	}
	if int64(len(records)) == n {
		t.Error("no victim has compacted anything")
	}
}

func TestTransactionCutByARestartCannotCommit(t *testing.T) {
	dir := t.TempDir()
	port := testenv.FreePort(t)
	b, err := Start(dir, port, slog.Default())
	must(t, err)
	defer b.Close()
	must(t, ensureTopics(b.Addr(), kafka.Topic{Name: "a"}))
	producer, err := newProducer(b.Addr())
	must(t, err)
	defer producer.Close()
	must(t, begin(producer, "k", "kept", "a"))
	must(t, producer.CommitTransaction(t.Context()))
	must(t, begin(producer, "k", "cut", "a"))
	must(t, b.Close())

	b, err = Start(dir, port, slog.Default())
	must(t, err)
	defer b.Close()
	if err := producer.CommitTransaction(t.Context()); err == nil {
		t.Error("the commit was acknowledged")
	}
	if records, _ := readTopic(t, b.Addr(), "a"); len(records) != 1 || string(records[0].Value) != "kept" {
		t.Errorf("got %v", records)
	}
}

func TestGroupSharesPartitions(t *testing.T) {
	config := kafka.Config{Brokers: mustStart(t, t.TempDir()).Addr()}
	must(t, ensureTopics(config.Brokers, kafka.Topic{Name: "work", Partitions: 2}))
	var members []*kafka.Group
	for range 2 {
		member, err := kafka.JoinGroup(config, "workers", "work")
		must(t, err)
		defer member.Close()
		members = append(members, member)
	}
	testenv.Eventually(t, func() error {
		var shares [2][]int32
		for i, member := range members {
			_, _, err := member.Poll(10 * time.Millisecond)
			must(t, err)
			shares[i], _ = member.Assignment()
		}
		if got := fmt.Sprint(shares); got != "[[0] [1]]" && got != "[[1] [0]]" {
			return fmt.Errorf("the members hold %s", got)
		}
		return nil
	})
}

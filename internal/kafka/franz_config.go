package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka/security"
)

const (
	// brokerDefaultBatchBytes is a broker's default max.message.bytes, which limits the size of a batch.
	brokerDefaultBatchBytes = 1<<20 + 12
	// franzMinTimeout is the shortest timeout or interval that is passed to franz-go, which refuses very short ones.
	franzMinTimeout = 100 * time.Millisecond
)

// franzConfig is a [Config] translated for franz-go.
type franzConfig struct {
	// commonOptions are for every client. A producer, a consumer and a group member each add their own.
	commonOptions   []kgo.Opt
	producerOptions []kgo.Opt
	consumerOptions []kgo.Opt
	memberOptions   []kgo.Opt
	dial            dialFunc

	// maxBatchBytes limits the size of a batch, and therefore of a record.
	maxBatchBytes int
	// sendBufferBytes limits the size of the records that Kafka has not yet acknowledged.
	sendBufferBytes    int
	transactionTimeout time.Duration
	// groupInstanceID is nil unless the user has asked for static group membership.
	groupInstanceID *string

	// lastConnectResult points to the result of the latest attempt to connect, which is nil after a success.
	lastConnectResult atomic.Pointer[error]
}

// ValidateTransactional returns an error if the settings cannot be used for transactions or consumer groups.
// It does not connect to Kafka.
func (c Config) ValidateTransactional() error {
	_, err := newFranzConfig(c)
	return err
}

// newFranzConfig translates the settings, and logs those that have no equivalent in franz-go.
func newFranzConfig(cfg Config) (*franzConfig, error) {
	cfg, err := cfg.translated()
	if err != nil {
		return nil, err
	}
	f := &franzConfig{}
	reader := &settingsReader{unread: maps.Clone(cfg.Settings)}
	if err := f.readConnectionSettings(cfg, reader); err != nil {
		return nil, invalidSettings(err)
	}
	if err := f.readProducerSettings(cfg, reader); err != nil {
		return nil, err
	}
	f.readConsumerSettings(reader)
	f.readMemberSettings(reader)
	if reader.err != nil {
		return nil, invalidSettings(reader.err)
	}
	if err := kgo.ValidateOpts(slices.Concat(f.commonOptions, f.producerOptions, f.consumerOptions, f.memberOptions)...); err != nil {
		return nil, invalidSettings(err)
	}
	for _, name := range slices.Sorted(maps.Keys(reader.unread)) {
		if !security.Covers(name) {
			logUnusedSetting(name)
		}
	}
	return f, nil
}

// loggedSettings holds the names that logUnusedSetting has logged.
var loggedSettings sync.Map

// logUnusedSetting logs each name once in the life of the process, since a new producer is made after every failure.
func logUnusedSetting(name string) {
	_, logged := loggedSettings.LoadOrStore(name, true)
	if !logged {
		slog.Info("a Kafka setting has no meaning for the client that reads and writes records, which goes without it", "setting", name)
	}
}

func (f *franzConfig) readConnectionSettings(cfg Config, reader *settingsReader) error {
	secure, err := security.Load(cfg.Settings, cfg.seedBrokers())
	if err != nil {
		return err
	}
	reader.markRead("bootstrap.servers", "metadata.broker.list")
	f.dial = readDialer(reader, secure).dial
	minBackoff := reader.durationOr(defaultRetryBackoff, "retry.backoff.ms")
	maxBackoff := reader.durationOr(time.Second, "retry.backoff.max.ms")
	f.commonOptions = []kgo.Opt{
		kgo.SeedBrokers(cfg.seedBrokers()...),
		kgo.ClientID(reader.stringOr(defaultClientID, "client.id")),
		kgo.Dialer(f.dial),
		kgo.WithHooks(f),
		kgo.DisableClientMetrics(),
		// franz-go would take a connection that closes at once for a wrong security.protocol. A librdkafka
		// client has already connected with these settings, so the cause is a broker that is restarting.
		kgo.AlwaysRetryEOF(),
		kgo.RequestRetries(math.MaxInt32), // Retries are limited by time instead.
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			doublings := min(max(failures-1, 0), 16)
			return min(minBackoff<<doublings, maxBackoff)
		}),
		kgo.RequestTimeoutOverhead(max(reader.durationOr(requestTimeout, "socket.timeout.ms"), franzMinTimeout)),
		// franz-go retries a failed write only after it has refreshed the metadata, so refreshes must not be held back.
		kgo.MetadataMinAge(20 * time.Millisecond),
		kgo.MetadataMaxAge(reader.intervalOr(5*time.Minute, time.Hour, "topic.metadata.refresh.interval.ms", "metadata.max.age.ms")),
		kgo.ConnIdleTimeout(reader.intervalOr(30*time.Second, 15*time.Minute, "connections.max.idle.ms")),
	}
	if secure.SASL != nil {
		f.commonOptions = append(f.commonOptions, kgo.SASL(secure.SASL))
	}
	if reader.stringOr("", "debug") != "" {
		f.commonOptions = append(f.commonOptions, kgo.WithLogger(franzLog{}))
	}
	return nil
}

// splitBrokers splits a list of brokers, and removes any prefix such as "SSL://", which librdkafka allows.
func splitBrokers(list string) []string {
	brokers := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for i, broker := range brokers {
		if _, addr, found := strings.Cut(broker, "://"); found {
			brokers[i] = addr
		}
	}
	return brokers
}

func (f *franzConfig) readProducerSettings(cfg Config, reader *settingsReader) error {
	limits, err := cfg.producerLimits()
	if err != nil {
		return err
	}
	reader.markRead(maxRecordSetting, queueSizeSetting)
	f.maxBatchBytes = limits.maxRecordBytes
	f.sendBufferBytes = readSendBufferBytes(reader, limits)
	f.transactionTimeout = reader.durationOr(defaultTransactionTimeout, "transaction.timeout.ms")
	f.producerOptions = []kgo.Opt{
		kgo.TransactionTimeout(f.transactionTimeout),
		kgo.ConcurrentTransactionsBackoff(coordinatorBackoff),
		// Commit flushes at once, so lingering adds no latency. It only builds larger batches under load.
		kgo.ProducerLinger(min(reader.durationOr(5*time.Millisecond, "linger.ms", "queue.buffering.max.ms"), time.Minute)),
		kgo.ProduceRequestTimeout(max(reader.durationOr(requestTimeout, "request.timeout.ms"), franzMinTimeout)),
		readCompression(reader),
		kgo.ProducerBatchMaxBytes(int32(f.maxBatchBytes)),
		kgo.BrokerMaxWriteBytes(int32(max(f.maxBatchBytes+1<<20, 100<<20))),
		kgo.MaxBufferedRecords(math.MaxInt32), // The sendBuffer limits them instead.
		kgo.RecordPartitioner(partitioner{stickyTime: reader.durationOr(10*time.Millisecond, "sticky.partitioning.linger.ms")}),
		// A new topic takes a moment to appear in every broker's metadata.
		kgo.UnknownTopicRetries(100),
	}
	return nil
}

// readSendBufferBytes returns the size of the send buffer that enforces all of librdkafka's queue and batch limits.
func readSendBufferBytes(reader *settingsReader, limits producerLimits) int {
	size := limits.queueKiB << 10
	if maxRecords := reader.intOr(0, "queue.buffering.max.messages"); maxRecords > 0 {
		slabs := max(maxRecords/slabRecords, 1)
		size = min(size, slabs*slabBytes)
	}
	// franz-go has a single limit for records and batches. If the user raises it for one topic's large records,
	// batches of small records could outgrow batch.size, or another topic's default limit. So the buffer
	// then holds only one batch of the smaller size. A larger record still passes, on its own.
	batchBytes := cmp.Or(reader.intOr(0, "batch.size"), brokerDefaultBatchBytes)
	if batchBytes < limits.maxRecordBytes {
		size = min(size, max(batchBytes-batchOverhead, 1))
	}
	return size
}

func (f *franzConfig) readConsumerSettings(reader *settingsReader) {
	// A consumer holds only a few fetches, so the limit on its queue is a limit on each of them.
	const maxResponseBytes = 1 << 30
	queueBytes := reader.intOr(16<<10, "queued.max.messages.kbytes") << 10
	fetchBytes := min(reader.intOr(queueBytes, "fetch.max.bytes"), queueBytes, maxResponseBytes)
	f.consumerOptions = []kgo.Opt{
		kgo.FetchMaxBytes(int32(fetchBytes)),
		kgo.FetchMaxPartitionBytes(int32(reader.intOr(1<<20, "max.partition.fetch.bytes", "fetch.message.max.bytes"))),
		kgo.FetchMinBytes(int32(reader.intOr(1, "fetch.min.bytes"))),
		kgo.BrokerMaxReadBytes(maxResponseBytes), // A broker sends a record that is over the limits above all the same.
		kgo.Rack(reader.stringOr("", "client.rack")),
	}
	if wait := reader.durationOr(-1, "fetch.wait.max.ms"); wait >= 0 {
		const franzMinFetchWait = 10 * time.Millisecond
		f.consumerOptions = append(f.consumerOptions, kgo.FetchMaxWait(max(wait, franzMinFetchWait)))
	}
}

func (f *franzConfig) readMemberSettings(reader *settingsReader) {
	f.memberOptions = []kgo.Opt{
		kgo.SessionTimeout(reader.durationOr(defaultSessionTimeout, "session.timeout.ms")),
		kgo.HeartbeatInterval(reader.durationOr(defaultHeartbeatInterval, "heartbeat.interval.ms")),
		kgo.RebalanceTimeout(reader.durationOr(5*time.Minute, "max.poll.interval.ms")),
	}
	if id := reader.stringOr("", "group.instance.id"); id != "" {
		f.groupInstanceID = &id
		f.memberOptions = append(f.memberOptions, kgo.InstanceID(id))
	}
}

// newClient returns a franz-go client that has the common options, followed by the given ones.
func (f *franzConfig) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat(f.commonOptions, options)...)
	if err != nil {
		return nil, invalidSettings(err)
	}
	return client, nil
}

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (f *franzConfig) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	f.lastConnectResult.Store(&err)
}

// addConnectionError adds the latest connection error to err if err is a timeout, which it has probably caused.
func (f *franzConfig) addConnectionError(err error) error {
	result := f.lastConnectResult.Load()
	if result == nil || *result == nil || !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w: %w", err, *result)
}

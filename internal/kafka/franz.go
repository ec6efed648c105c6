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
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka/security"
	"heaviside/internal/retry"
)

// stockBatchLimit is the max.message.bytes of a stock broker.
const stockBatchLimit = 1<<20 + 12

// franzSettings is a [Config] as franz-go needs it.
type franzSettings struct {
	// common is for every client. producer and member are added for those roles.
	common, producer, member []kgo.Opt
	dial                     dialFunc

	// largest is the most bytes in a batch, and so in a record.
	largest int
	// bufferBytes is how much may wait for Kafka's answer.
	bufferBytes        int
	transactionTimeout time.Duration
	instanceID         *string

	// connectionFault is why the latest attempt to connect failed, or nil.
	connectionFault atomic.Pointer[error]
}

// ValidateTransactional fails for settings that a [Producer] or a [Group] cannot honour. It does not connect.
func (c Config) ValidateTransactional() error {
	_, err := c.franz()
	return err
}

// franz translates the settings, and notes those that have no meaning for franz-go.
func (c Config) franz() (*franzSettings, error) {
	f, r := &franzSettings{}, &settingsReader{unread: maps.Clone(c.Settings)}
	if err := f.readConnection(c, r); err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	if err := f.readProducer(c, r); err != nil {
		return nil, err
	}
	f.readMember(r)
	if r.err != nil {
		return nil, retry.Stopf("Kafka settings: %w", r.err)
	}
	if err := kgo.ValidateOpts(slices.Concat(f.common, f.producer, f.member)...); err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.unread)) {
		if !security.Covers(name) {
			noteUnused(name)
		}
	}
	return f, nil
}

// noted holds the names that noteUnused has logged.
var noted sync.Map

func noteUnused(name string) {
	if _, done := noted.LoadOrStore(name, true); !done {
		slog.Info("a Kafka setting has no meaning for the transactional producer, which goes without it", "setting", name)
	}
}

func (f *franzSettings) readConnection(c Config, r *settingsReader) error {
	secure, err := security.Load(c.Settings)
	if err != nil {
		return err
	}
	f.dial = readDialer(r, secure).dial
	firstPause := r.duration(10*time.Millisecond, "retry.backoff.ms")
	longestPause := r.duration(time.Second, "retry.backoff.max.ms")
	// A failed write is retried after the next look at the metadata, so that must not be held back.
	const metadataPause = 20 * time.Millisecond
	f.common = []kgo.Opt{
		kgo.SeedBrokers(seeds(r.text(c.Brokers, "bootstrap.servers", "metadata.broker.list"))...),
		kgo.ClientID(r.text("heaviside", "client.id")),
		kgo.Dialer(f.dial),
		kgo.WithHooks(f),
		kgo.DisableClientMetrics(),
		// A connection that closes at once is a broker that restarts. librdkafka has checked the protocol.
		kgo.AlwaysRetryEOF(),
		kgo.RequestRetries(math.MaxInt32), // time bounds them
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(firstPause<<min(max(failures-1, 0), 16), longestPause)
		}),
		kgo.RequestTimeoutOverhead(max(r.duration(requestTimeout, "socket.timeout.ms"), 100*time.Millisecond)),
		kgo.MetadataMinAge(metadataPause),
		kgo.MetadataMaxAge(r.interval(5*time.Minute, time.Hour, "topic.metadata.refresh.interval.ms", "metadata.max.age.ms")),
		kgo.ConnIdleTimeout(r.interval(30*time.Second, 15*time.Minute, "connections.max.idle.ms")),
	}
	if secure.SASL != nil {
		f.common = append(f.common, kgo.SASL(secure.SASL))
	}
	if r.text("", "debug") != "" {
		f.common = append(f.common, kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelDebug, nil)))
	}
	return nil
}

// seeds splits a list of brokers, each of which librdkafka allows to start with a protocol.
func seeds(list string) []string {
	brokers := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for i, broker := range brokers {
		if _, addr, found := strings.Cut(broker, "://"); found {
			brokers[i] = addr
		}
	}
	return brokers
}

func (f *franzSettings) readProducer(c Config, r *settingsReader) error {
	largest, queueKiB, err := c.sizes()
	if err != nil {
		return err
	}
	r.text("", largestSetting, queueSetting)
	f.largest, f.bufferBytes = largest, queueKiB<<10
	if records := r.number(0, "queue.buffering.max.messages"); records > 0 {
		f.bufferBytes = min(f.bufferBytes, max(records/slabRecords, 1)*slabBytes)
	}
	// franz-go has one limit for a record and a batch. One topic may take large records while another takes only
	// batches of batch.size or the stock size. So no more than one such batch is ever handed over, or a large record alone.
	if batch := cmp.Or(r.number(0, "batch.size"), stockBatchLimit); batch < largest {
		f.bufferBytes = min(f.bufferBytes, max(batch-batchOverhead, 1))
	}
	f.transactionTimeout = r.duration(transactionTimeout, "transaction.timeout.ms")
	f.producer = []kgo.Opt{
		kgo.TransactionTimeout(f.transactionTimeout),
		kgo.ConcurrentTransactionsBackoff(coordinatorPause),
		// Commit flushes at once, so lingering only builds larger batches under load.
		kgo.ProducerLinger(min(r.duration(5*time.Millisecond, "linger.ms", "queue.buffering.max.ms"), time.Minute)),
		kgo.ProduceRequestTimeout(max(r.duration(requestTimeout, "request.timeout.ms"), 100*time.Millisecond)),
		readCompression(r),
		kgo.ProducerBatchMaxBytes(int32(largest)),
		kgo.BrokerMaxWriteBytes(int32(max(largest+1<<20, 100<<20))),
		kgo.MaxBufferedRecords(math.MaxInt32), // the send buffer bounds them
		kgo.RecordPartitioner(partitioner{stickFor: r.duration(10*time.Millisecond, "sticky.partitioning.linger.ms")}),
		// A new topic takes a moment to reach every broker's metadata.
		kgo.UnknownTopicRetries(100),
	}
	return nil
}

func (f *franzSettings) readMember(r *settingsReader) {
	f.member = []kgo.Opt{
		kgo.SessionTimeout(r.duration(sessionTimeout, "session.timeout.ms")),
		kgo.HeartbeatInterval(r.duration(heartbeatInterval, "heartbeat.interval.ms")),
		kgo.RebalanceTimeout(r.duration(5*time.Minute, "max.poll.interval.ms")),
	}
	if id := r.text("", "group.instance.id"); id != "" {
		f.instanceID = &id
		f.member = append(f.member, kgo.InstanceID(id))
	}
}

func (f *franzSettings) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat(f.common, options)...)
	if err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	return client, nil
}

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (f *franzSettings) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	f.connectionFault.Store(&err)
}

// withConnectionFault adds the connection fault that lies behind a time-out.
func (f *franzSettings) withConnectionFault(err error) error {
	if fault := f.connectionFault.Load(); fault != nil && *fault != nil && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", err, *fault)
	}
	return err
}

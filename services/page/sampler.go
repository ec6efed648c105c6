package page

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// The sampler reads at most this much in a second, however busy the topic is.
	maxRecordsPerSecond = 2000
	maxBytesPerSecond   = 4 << 20
	// lookBackRecords is how far before the end of each partition the sampler starts, and resumes after a flood.
	lookBackRecords = 1000
	// floodPause is how long the sampler rests once it has reached a limit.
	floodPause = time.Second
)

// sampler follows the change topic and keeps the latest changes to one table.
//
// It shares a process with the pipeline, and must not compete with it for CPU. So when the topic is flooded,
// the sampler does not try to catch up. It pauses, and then skips to just before the end of the topic.
type sampler struct {
	kafkaConfig kafka.Config
	topic       string
	table       binlog.TableName
	log         *slog.Logger
	// now and sleep are the sampler's clock. Whether a burst of records counts as a flood depends on nothing else.
	now   func() time.Time
	sleep func(context.Context, time.Duration) bool

	// nextOffsets has each partition's first unread offset. They apply only to the topic
	// with the id topicID, since a topic can be deleted and created again under the same name.
	nextOffsets map[int32]int64
	topicID     string

	recent recentChanges
}

func newSampler(kafkaConfig kafka.Config, topic string, table binlog.TableName, log *slog.Logger) *sampler {
	settings := map[string]string{}
	maps.Copy(settings, kafkaConfig.Settings)
	settings["queued.max.messages.kbytes"] = "1024" // Prefetch little, because a skip discards what was prefetched.
	kafkaConfig.Settings = settings
	return &sampler{kafkaConfig: kafkaConfig, topic: topic, table: table, log: log, now: time.Now, sleep: retry.Sleep}
}

// run follows the topic until ctx ends, or until an error that a retry cannot fix.
func (s *sampler) run(ctx context.Context) {
	err := retry.Do(ctx, s.log, func(ctx context.Context) error {
		err := s.follow(ctx)
		s.recent.setError("topic " + s.topic + " cannot be read; the service's log has the cause")
		return err
	})
	if err != nil {
		s.log.Error("the page cannot show row changes", "error", err)
	}
}

// follow reads the topic until Kafka fails or ctx ends. It never returns nil.
func (s *sampler) follow(ctx context.Context) error {
	client, err := kafka.NewClient(s.kafkaConfig)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(ctx, kafka.Topic{Name: s.topic}); err != nil {
		return err
	}
	for {
		if err := s.skipNearEnd(ctx, client); err != nil {
			return err
		}
		s.recent.setError("")
		if err := s.readUntilFlood(ctx); err != nil {
			return err
		}
		s.sleep(ctx, floodPause)
	}
}

// skipNearEnd moves each partition's next offset to within lookBackRecords of the partition's end.
func (s *sampler) skipNearEnd(ctx context.Context, client *kafka.Client) error {
	info, err := client.Describe(ctx, s.topic)
	if err != nil {
		return err
	}
	if info.ID != s.topicID {
		s.topicID = info.ID
		s.nextOffsets = map[int32]int64{}
	}
	starts, err := client.StartOffsets(ctx, s.topic, info.Partitions)
	if err != nil {
		return err
	}
	ends, err := client.EndOffsets(ctx, s.topic, info.Partitions)
	if err != nil {
		return err
	}
	for partition := range int32(info.Partitions) {
		previous, resuming := s.nextOffsets[partition]
		earliest := max(starts[partition], ends[partition]-lookBackRecords)
		next := max(earliest, min(previous, ends[partition]))
		s.nextOffsets[partition] = next
		if resuming && next > previous {
			s.recent.markGap()
		}
	}
	return nil
}

// readUntilFlood reads from nextOffsets on. It returns nil when it has reached the limit for one second.
func (s *sampler) readUntilFlood(ctx context.Context) error {
	consumer, err := kafka.NewConsumer(s.kafkaConfig, s.topic, s.nextOffsets)
	if err != nil {
		return err
	}
	defer consumer.Close()
	var meter floodMeter
	for !meter.flooded() && ctx.Err() == nil {
		record, ok, err := consumer.PollContext(ctx, time.Minute)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		meter.count(s.now(), len(record.Value))
		s.nextOffsets[record.Partition] = record.Offset + 1
		if rowChange, ok := parseChange(s.table, &record); ok {
			s.recent.add(rowChange)
		}
	}
	return ctx.Err()
}

// floodMeter counts records and bytes in windows of one second.
type floodMeter struct {
	windowStart    time.Time
	records, bytes int
}

// count adds a record of the given size. The first record after a window has ended starts the next window.
func (m *floodMeter) count(now time.Time, size int) {
	if now.Sub(m.windowStart) > time.Second {
		*m = floodMeter{windowStart: now}
	}
	m.records++
	m.bytes += size
}

// flooded reports whether the current window has reached either limit.
func (m *floodMeter) flooded() bool {
	return m.records >= maxRecordsPerSecond || m.bytes >= maxBytesPerSecond
}

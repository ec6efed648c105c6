package page

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// keptChanges is how many row changes the page lists.
	keptChanges = 20
	// A sampler reads at most this much in a second, whatever the topic carries.
	maxRecords = 2000
	maxBytes   = 4 << 20
	// lookBack is how far before a partition's end a sampler starts, and goes on after a flood.
	lookBack = 1000
)

// latest is the newest row changes.
type latest struct {
	// Changes has the newest first.
	Changes []change `json:"changes"`
	// Skipped is set while records were passed over since the oldest of them.
	Skipped bool `json:"skipped"`
	// Fault says why the topic cannot be read.
	Fault string `json:"fault,omitempty"`
}

// sampler keeps the latest changes to one table. It leaves the processor to
// the pipeline: when the topic is flooded, it skips ahead and does not catch up.
type sampler struct {
	kafkaConfig kafka.Config
	topic       string
	table       binlog.TableName
	log         *slog.Logger

	// next is each partition's first unread offset, on the topic that has topicID.
	next    map[int32]int64
	topicID string

	mu    sync.Mutex
	ring  [keptChanges]change
	added int
	// gapUntil is the value of added at which the last gap has left the ring.
	gapUntil int
	fault    string
}

func newSampler(kafkaConfig kafka.Config, topic string, table binlog.TableName, log *slog.Logger) *sampler {
	settings := map[string]string{}
	maps.Copy(settings, kafkaConfig.Settings)
	settings["queued.max.messages.kbytes"] = "1024" // what is fetched ahead in a flood is thrown away
	kafkaConfig.Settings = settings
	return &sampler{kafkaConfig: kafkaConfig, topic: topic, table: table, log: log}
}

func (s *sampler) run(ctx context.Context) {
	err := retry.Do(ctx, s.log, func(ctx context.Context) error {
		err := s.follow(ctx)
		s.setFault("topic " + s.topic + " cannot be read; the service's log has the cause")
		return err
	})
	if err != nil {
		s.log.Error("the page cannot show row changes", "error", err)
	}
}

// follow returns only with an error, which is ctx's when that ends.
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
		if err := s.moveNearEnd(ctx, client); err != nil {
			return err
		}
		s.setFault("")
		if err := s.readUntilFlood(ctx); err != nil {
			return err
		}
		retry.Sleep(ctx, time.Second)
	}
}

func (s *sampler) moveNearEnd(ctx context.Context, client *kafka.Client) error {
	info, err := client.Describe(ctx, s.topic)
	if err != nil {
		return err
	}
	if info.ID != s.topicID {
		s.topicID, s.next = info.ID, map[int32]int64{}
	}
	starts, err := client.StartOffsets(ctx, s.topic, info.Partitions)
	if err != nil {
		return err
	}
	ends, err := client.EndOffsets(ctx, s.topic, info.Partitions)
	if err != nil {
		return err
	}
	for p := range int32(info.Partitions) {
		was, begun := s.next[p]
		if s.next[p] = max(min(was, ends[p]), starts[p], ends[p]-lookBack); begun && s.next[p] > was {
			s.noteGap()
		}
	}
	return nil
}

// readUntilFlood returns nil once it has read its fill within one second.
func (s *sampler) readUntilFlood(ctx context.Context) error {
	consumer, err := kafka.NewConsumer(s.kafkaConfig, s.topic, s.next)
	if err != nil {
		return err
	}
	defer consumer.Close()
	var second time.Time
	for records, size := 0, 0; records < maxRecords && size < maxBytes && ctx.Err() == nil; {
		r, ok, err := consumer.Poll(kafka.PollInterval)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if time.Since(second) > time.Second {
			second, records, size = time.Now(), 0, 0
		}
		records, size, s.next[r.Partition] = records+1, size+len(r.Value), r.Offset+1
		if c, ok := readChange(s.table, r.Value); ok {
			s.add(c)
		}
	}
	return ctx.Err()
}

func (s *sampler) add(c change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ring[s.added%keptChanges] = c
	s.added++
}

func (s *sampler) noteGap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gapUntil = s.added + keptChanges
}

func (s *sampler) setFault(fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

func (s *sampler) latest() latest {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := make([]change, min(s.added, keptChanges))
	for i := range changes {
		changes[i] = s.ring[(s.added-1-i)%keptChanges]
	}
	return latest{changes, s.added < s.gapUntil, s.fault}
}

package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/topics"
	"heaviside/internal/writetoken"
)

// mirrorTopic is the [tableCopy] on a mirror's output topic.
type mirrorTopic struct {
	kafka   kafka.Config
	name    string
	timeout time.Duration

	client  *kafka.Client
	topicID string
	// records reads the output topic. It is nil before the first read, and after a rewind.
	records *kafka.Consumer
	// reports reads the progress topic, whose two records are latest and content.
	reports         *kafka.Consumer
	latest, content progress.MirrorReport
}

// open fails unless the topic is a mirror's.
func (t *mirrorTopic) open(ctx context.Context, table binlog.TableName) (err error) {
	t.client, err = kafka.NewClient(t.kafka)
	if err != nil {
		return err
	}
	if err := t.client.Ping(ctx); err != nil {
		return err
	}
	for _, topic := range []string{topics.ProgressOf(t.name), t.name} {
		info, err := t.client.Describe(ctx, topic)
		if errors.Is(err, kafka.ErrNoTopic) {
			return fmt.Errorf("%s has no mirror on topic %s, since Kafka at %s has no topic %s: "+
				"run `heaviside mirror %[1]s`, or name the mirror's topic with --topic", table, t.name, t.kafka.Brokers, topic)
		}
		if err != nil {
			return err
		}
		t.topicID = info.ID
	}
	t.reports, err = kafka.NewConsumer(t.kafka, topics.ProgressOf(t.name), kafka.FromStart(1))
	return err
}

func (t *mirrorTopic) close() {
	t.rewind()
	if t.reports != nil {
		t.reports.Close()
	}
	if t.client != nil {
		t.client.Close()
	}
}

func (t *mirrorTopic) rewind() {
	if t.records != nil {
		t.records.Close()
		t.records = nil
	}
}

func (*mirrorTopic) showsEveryWrite() bool { return true }

func (*mirrorTopic) keyOf(topicKey []byte) []byte { return topicKey }

func (t *mirrorTopic) await(ctx context.Context, token string) (copyStatus, error) {
	point, err := writetoken.Parse(token)
	if err != nil {
		return copyStatus{}, err
	}
	err = t.awaitReport(ctx, t.timeout, func() bool {
		// An error means that the report is about another server, as it can be just after a failover.
		covers, err := t.latest.Position.Covers(point)
		return err == nil && covers
	})
	status := copyStatus{clientID: t.latest.ClientID}
	switch {
	case t.latest.Snapshot != progress.SnapshotComplete:
		status.incomplete = "the table is not in the tailer's --snapshot, or the tailer cannot keep it whole: see `heaviside status`"
	case t.content.Snapshot != progress.SnapshotComplete:
		status.incomplete = progress.LostChanges + ": --repair fixes that"
	}
	return status, err
}

// awaitReport reads the progress topic until the latest report is enough. It gives up if the mirror makes no
// progress for the length of the timeout. To report later times is progress only while the mirror works through a backlog.
func (t *mirrorTopic) awaitReport(ctx context.Context, timeout time.Duration, isEnough func() bool) error {
	began := time.Now()
	if err := readToEnd(ctx, t.client, t.reports, topics.ProgressOf(t.name), t.timeout, t.noteReport); err != nil {
		return err
	}
	lastProgress := time.Now()
	for t.latest.ClientID == "" || t.latest.TopicID != t.topicID || !isEnough() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(lastProgress) > timeout {
			return t.staleError(timeout)
		}
		record, ok, err := t.reports.Poll(kafka.PollInterval)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		previousTime := t.latest.Time
		if err := t.noteReport(record); err != nil {
			return err
		}
		if t.latest.Time > previousTime && previousTime < began.UnixMilli() {
			lastProgress = time.Now()
		}
	}
	return nil
}

func (t *mirrorTopic) noteReport(record kafka.Record) (err error) {
	switch {
	case record.Value == nil:
	case string(record.Key) == progress.MirrorKey:
		t.latest, err = progress.Decode[progress.MirrorReport](record.Value)
	case string(record.Key) == progress.ContentKey:
		t.content, err = progress.Decode[progress.MirrorReport](record.Value)
	}
	return err
}

func (t *mirrorTopic) staleError(timeout time.Duration) error {
	lastSeen := fmt.Sprintf("it stands at %s of server %s", t.latest.Position, t.latest.Position.Server)
	switch {
	case t.latest.TopicID == "":
		lastSeen = "it has not reported yet"
	case t.latest.ClientID == "":
		return fmt.Errorf("the mirror on topic %s does not know how far it is, since no `heaviside tail` feeds it; it cannot be verified", t.name)
	case t.latest.TopicID != t.topicID:
		lastSeen = "the topic was created again"
	}
	return fmt.Errorf("the mirror on topic %s is stale: it has not caught up with the table within %s (%s); check that the tailer and the mirror "+
		"run, that they follow this MySQL server, and that no snapshot of the table is running", t.name, timeout.Round(time.Second), lastSeen)
}

// read goes to the topic's end and not just to the report's offset, so that it also sees what other programs have written.
func (t *mirrorTopic) read(ctx context.Context, token string, _ []string, use func(key, value []byte)) (err error) {
	if token != "" {
		if _, err := t.await(ctx, token); err != nil {
			return err
		}
	}
	if t.records == nil {
		t.records, err = kafka.NewConsumer(t.kafka, t.name, kafka.FromStart(1))
		if err != nil {
			return err
		}
	}
	return readToEnd(ctx, t.client, t.records, t.name, t.timeout, func(record kafka.Record) error {
		use(record.Key, record.Value)
		return nil
	})
}

// readToEnd reads a topic of one partition up to its present end. It fails if the consumer does not move for the length of the timeout.
func readToEnd(ctx context.Context, client *kafka.Client, consumer *kafka.Consumer, topic string, timeout time.Duration, use func(kafka.Record) error) error {
	ends, err := client.EndOffsets(ctx, topic, 1)
	if err != nil {
		return err
	}
	for previous := kafka.Oldest; ; {
		stepCtx, cancel := context.WithTimeout(ctx, timeout)
		err := consumer.ReadTo(stepCtx, ends, use)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		positions := consumer.Positions()
		if positions[0] <= previous {
			return fmt.Errorf("topic %s could not be read to its end within %s", topic, timeout)
		}
		previous = positions[0]
	}
}

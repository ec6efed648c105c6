package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/topics"
)

// MirrorMode says whether a topic is the output of `heaviside mirror`, and so whether to wait for the mirror's word that the table is loaded.
type MirrorMode uint8

const (
	// DetectMirror takes TOPIC for a mirror's if the topic TOPIC.progress exists, and the Kafka user may see it.
	DetectMirror MirrorMode = iota
	// RequireMirror waits for a mirror. Use it if the topic may be created before the mirror first runs.
	RequireMirror
	// NoMirror ignores TOPIC.progress.
	NoMirror
)

// topic is a topic to follow, with what outlasts each attempt to do so.
type topic struct {
	name            string
	mirror          MirrorMode
	allowIncomplete bool
	target          target
	// keepsBytes is set if the target may keep the keys and values that it is given.
	keepsBytes bool
	// outlastsRefusals is set if, once the map is loaded, only a record that cannot be decoded stops it.
	outlastsRefusals bool
	log              *slog.Logger

	// These are shared with the other topics.
	kafka      kafka.Config
	client     *kafka.Client
	subscriber *kafka.Subscriber

	// loadedID is the id that the topic had when it was last loaded.
	loadedID string
}

// followAll follows topics until ctx ends or one of them fails permanently. They share their Kafka clients.
func followAll(ctx context.Context, cfg kafka.Config, all ...*topic) error {
	client, err := kafka.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	subscriber := kafka.NewSubscriber(cfg)
	defer subscriber.Wait()

	followers, ctx := errgroup.WithContext(ctx)
	for _, t := range all {
		t.kafka = cfg
		t.client = client
		t.subscriber = subscriber
		t.target.setWaiting("Kafka at " + cfg.Brokers + " has not answered yet")
		followers.Go(func() error { return retry.Do(ctx, t.log, t.attempt) })
	}
	return followers.Wait()
}

// attempt builds the map and keeps it current, until that fails or ctx ends.
func (t *topic) attempt(ctx context.Context) error {
	err := t.follow(ctx)
	if ctx.Err() == nil {
		t.target.setWaiting(err.Error())
	}
	if _, isUndecodable := errors.AsType[undecodableError](err); t.outlastsRefusals && t.loadedID != "" && !isUndecodable {
		return errors.New(err.Error()) // The text alone is not permanent.
	}
	return err
}

// topicIDs describes a topic and its progress topic. The map must be built again when either changes.
type topicIDs struct {
	records kafka.TopicInfo
	// reports is zero if the topic is not a mirror's.
	reports kafka.TopicInfo
}

func (t *topic) describe(ctx context.Context) (ids topicIDs, err error) {
	// A mirror creates its progress topic first, so asking in this order cannot miss it.
	ids.records, err = t.client.Describe(ctx, t.name)
	if err != nil || t.mirror == NoMirror {
		return ids, err
	}
	ids.reports, err = t.client.Describe(ctx, topics.ProgressOf(t.name))
	if t.mirror == DetectMirror && (errors.Is(err, kafka.ErrNoTopic) || kafka.Denied(err)) {
		return ids, nil
	}
	return ids, err
}

// waitToExist describes the topic, and waits a few seconds if it does not exist yet.
// A writer that started at the same time as the cache is about to create it, which is not worth a warning in the log.
func (t *topic) waitToExist(ctx context.Context) (ids topicIDs, err error) {
	if err := t.client.Ping(ctx); err != nil {
		return ids, err
	}
	const attempts = 50
	for range attempts {
		ids, err = t.describe(ctx)
		if !errors.Is(err, kafka.ErrNoTopic) {
			break
		}
		if t.mirror == RequireMirror {
			err = fmt.Errorf("%w; `heaviside mirror` creates it", err)
		}
		t.target.setWaiting(err.Error())
		if !retry.Sleep(ctx, kafka.PollInterval) {
			break
		}
	}
	if errors.Is(err, kafka.ErrNoTopic) && ids.records.Partitions > 0 {
		// Any error of this check matters less than the missing progress topic.
		if isDebeziums, _ := changes.HasDebeziumFormat(ctx, t.client, t.kafka, t.name); isDebeziums {
			return ids, retry.Stopf("topic %s has Debezium's messages, and is not a mirror's: "+
				"run `heaviside mirror` behind a tailer with Maxwell's format, and read its topic", t.name)
		}
	}
	return ids, err
}

// errReplaced ends an attempt whose topics are no longer the ones that it began with.
var errReplaced = errors.New("the topic or its progress topic was created again, or gained partitions, so the map is being rebuilt")

// watch checks the topic until ctx ends, and gives its end offsets to lag. It sends the result of each check on results.
func (t *topic) watch(ctx context.Context, original topicIDs, lag *lagMonitor, results chan<- error) {
	for retry.Tick(ctx, checkInterval) {
		select {
		case results <- t.check(ctx, original, lag):
		case <-ctx.Done():
		}
	}
}

func (t *topic) check(ctx context.Context, original topicIDs, lag *lagMonitor) error {
	checkTime := wallClock()
	ids, err := t.describe(ctx)
	if err != nil {
		return err
	}
	if ids != original {
		return errReplaced
	}
	if !lag.wantsSample(checkTime) {
		return nil
	}
	ends, err := t.client.EndOffsets(ctx, t.name, ids.records.Partitions)
	if err != nil {
		return err
	}
	lag.observeEnds(checkTime, ends)
	return nil
}

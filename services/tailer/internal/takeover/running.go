package takeover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// growthWatch is how long the connector's topics must stay as they are. It is twice the connector's default poll.interval.ms.
const growthWatch = time.Second

// activity is what Kafka shows of a connector at one moment.
// MySQL shows nothing, since Debezium reads the binlog without registering as a replica.
type activity struct {
	at        time.Time
	taskState string
	topics    []string
	spans     map[kafka.Partition]span
}

// readActivity must come before the offset is read. Otherwise the connector could stop in between, and store a later one.
func (s *Search) readActivity(ctx context.Context) (seen activity, err error) {
	// A topic without the prefix in its name may be shared with other connectors.
	seen.topics = slices.DeleteFunc(slices.Clone(s.TableTopics), func(topic string) bool { return !strings.Contains(topic, s.TopicPrefix) })
	seen.spans, err = s.cluster.spans(ctx, seen.topics...)
	seen.at = time.Now()
	if err == nil && s.GivenOffsets == nil {
		seen.taskState, err = s.taskState(ctx)
	}
	return seen, err
}

// refuseIfRunning fails if there is a sign that the connector still runs.
func (s *Search) refuseIfRunning(ctx context.Context, before activity, offset *Offset) error {
	const advice = "Stop it with PUT /connectors/NAME/stop, and start the tailer again"
	if before.taskState == "RUNNING" || before.taskState == "PAUSED" {
		body, _ := offset.RESTBody(s.TopicPrefix)
		return retry.Stopf("the connector %q is still running: Kafka Connect has its task as %s. %s. "+
			"If its worker has died, give its offset as --debezium_offset '%s'", s.Name, before.taskState, advice, body)
	}
	if len(before.spans) == 0 {
		return nil
	}
	if !retry.Sleep(ctx, time.Until(before.at.Add(growthWatch))) {
		return context.Cause(ctx)
	}
	after, err := s.cluster.spans(ctx, before.topics...)
	for partition, span := range after {
		if span.end > before.spans[partition].end {
			return retry.Stopf("the connector is still running, since its topic %s grows. %s", partition.Topic, advice)
		}
	}
	return err
}

// taskState returns the latest state of the connector's task in any worker's status topic, or "".
func (s *Search) taskState(ctx context.Context) (string, error) {
	topics, err := s.cluster.workerTopics(ctx, "status")
	if err != nil {
		return "", err
	}
	// A MySQL connector has one task.
	key := fmt.Sprintf("status-task-%s-0", s.Name)
	var state string
	var stateAt time.Time
	for _, topic := range topics {
		err := s.cluster.read(ctx, topic, func(record *kafka.Record) error {
			if string(record.Key) == key && !record.Time.Before(stateAt) {
				var status struct{ State string }
				_ = json.Unmarshal(record.Value, &status) // a task that has been removed has a null value, and so no state
				state, stateAt = status.State, record.Time
			}
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	return state, nil
}

package takeover

import (
	"context"
	"log/slog"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// waysOn ends the message of a search that has found no offset to start from.
const waysOn = "To start without the connector's offset, give --debezium_offset none, which starts as a new connector would, with its snapshot"

// Search looks for the offset of a stopped connector, for a tailer that has no position.
type Search struct {
	Debezium
	// Kafka is the cluster that gets the messages. It has no brokers if they go elsewhere.
	Kafka kafka.Config
	// TableTopics are the topics of the captured tables.
	TableTopics []string
	// HasOtherStart says that the operator has named a place at which to start if the connector has no offset.
	HasOtherStart bool
	// Replay says that this tailer only replays. It may then run beside the connector, and use an offset again.
	Replay bool

	// cluster is nil if Kafka has no brokers.
	cluster *cluster
}

// Offset returns the connector's offset, or nil if the tailer is to start as a new connector would.
// It fails if the connector still runs, or if starting so would repeat its messages or leave a gap after them.
func (s *Search) Offset(ctx context.Context) (offset *Offset, err error) {
	if s.StartsAfresh {
		return nil, nil
	}
	if s.Kafka.Brokers == "" {
		return s.readOffset(ctx)
	}
	s.cluster, err = openCluster(ctx, s.Kafka)
	if err != nil {
		return nil, err
	}
	defer s.cluster.client.Close()
	before, err := s.readActivity(ctx)
	if err != nil {
		return nil, err
	}
	offset, err = s.readOffset(ctx)
	if err != nil || s.Replay {
		return offset, err
	}
	if offset == nil {
		return nil, s.refuseIfItHasRun(ctx)
	}
	if err := s.refuseIfRunning(ctx, before, offset); err != nil {
		return nil, err
	}
	switch isUsed, err := s.wasTakenOver(ctx, offset); {
	case err != nil:
		return nil, err
	case !isUsed:
		return offset, nil
	case s.HasOtherStart:
		return nil, nil
	default:
		return nil, retry.Stopf("a tailer has already taken over from the connector's offset %s, so starting there would repeat all that it has sent. "+
			"This tailer has no stored position: check its client_id and position_topic. If the position is lost, --init_position or "+
			"--start_at can say where to go on. %s", offset, waysOn)
	}
}

func (s *Search) readOffset(ctx context.Context) (*Offset, error) {
	switch {
	case s.GivenOffsets != nil:
		offset, err := offsetIn(s.GivenOffsets, s.TopicPrefix)
		if err != nil {
			return nil, retry.Stopf("debezium_offset: %w", err)
		}
		if offset == nil {
			return nil, retry.Stopf("debezium_offset has no offset for the topic.prefix %q. %s", s.TopicPrefix, waysOn)
		}
		return offset, nil
	case s.cluster != nil:
		offset, err := s.offsetInTopics(ctx)
		if err == nil && offset == nil && s.OffsetsTopic != "" {
			return nil, retry.Stopf("the topic %s has no offset for a connector with the name %q and the topic.prefix %q, "+
				"or this Kafka user cannot see that topic. %s", s.OffsetsTopic, s.Name, s.TopicPrefix, waysOn)
		}
		return offset, err
	case s.OffsetsTopic != "":
		return nil, retry.Stopf("the topic %s is read only under producer=kafka; give the connector's offset as --debezium_offset. %s",
			s.OffsetsTopic, waysOn)
	default:
		return nil, nil
	}
}

// refuseIfItHasRun is for a connector whose offset has not been found.
func (s *Search) refuseIfItHasRun(ctx context.Context) error {
	if s.HasOtherStart {
		return nil
	}
	topic, err := s.topicWithRecords(ctx)
	if err != nil || topic == "" {
		return err
	}
	return retry.Stopf("the topic %s has records, but this tailer has no stored position, and no topic that it can read has an offset "+
		"for a connector with the name %q and the topic.prefix %q. To take over from a connector, stop it, and name its worker's topic as "+
		"--debezium.offset.storage.topic, or give the JSON of GET /connectors/NAME/offsets as --debezium_offset. "+
		"If a tailer has sent those records, check client_id and position_topic. %s", topic, s.Name, s.TopicPrefix, waysOn)
}

// topicWithRecords returns one of the connector's topics that is not empty, or "".
func (s *Search) topicWithRecords(ctx context.Context) (string, error) {
	// The topic prefix is also the name of the topic for schema changes.
	spans, err := s.cluster.spans(ctx, append([]string{s.TopicPrefix, s.History.Topic}, s.TableTopics...)...)
	var first string
	for partition := range spans {
		if first == "" || partition.Topic < first {
			first = partition.Topic
		}
	}
	return first, err
}

// WarnOfSnapshot logs a snapshot that the connector was sending on request, and that the tailer does not finish.
func (o *Offset) WarnOfSnapshot(log *slog.Logger) {
	const advice = "; send the tables again with `heaviside snapshot`"
	switch kind := o.snapshot(); {
	case o.incrementalTables() != "":
		log.Warn("the connector has not finished an incremental snapshot"+advice, "tables", o.incrementalTables())
	case kind == blockingSnapshot || kind == incrementalSnapshot:
		log.Warn("the connector's last message was a row of a snapshot that a signal had asked for, which may be unfinished"+advice, "kind", kind)
	}
}

package takeover

import (
	"context"

	"heaviside/internal/kafka"
)

// usedOffsetsTopic has a key for each offset that a tailer has moved on from. If that tailer's position is lost,
// the key stops it from sending everything since the take-over again. So it must not be in the position topic.
const usedOffsetsTopic = "heaviside.takeovers"

func (d *Debezium) usedOffsetKey(offset *Offset) string { return d.TopicPrefix + " " + offset.String() }

// RecordTakeover notes in Kafka that a tailer has a position of its own, which replaces the offset.
func (d *Debezium) RecordTakeover(ctx context.Context, cfg kafka.Config, offset *Offset, clientID string) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	client, err := kafka.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(ctx, kafka.Topic{Name: usedOffsetsTopic, Partitions: 1, Compacted: true}); err != nil {
		return err
	}
	return client.Send(ctx, kafka.Record{Topic: usedOffsetsTopic, Key: []byte(d.usedOffsetKey(offset)), Value: []byte(clientID)})
}

func (s *Search) wasTakenOver(ctx context.Context, offset *Offset) (isUsed bool, err error) {
	key := s.usedOffsetKey(offset)
	err = s.cluster.read(ctx, usedOffsetsTopic, func(record *kafka.Record) error {
		if string(record.Key) == key {
			isUsed = record.Value != nil
		}
		return nil
	})
	if kafka.Denied(err) {
		return false, nil
	}
	return isUsed, err
}

package tailer

import (
	"context"
	"errors"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// oneShotFlags lists the given flags that are meant for the moment at which the tailer is started.
// They do not apply if another tailer has led since that moment. A standby that takes over
// a week later would otherwise rewind the stream, or skip a part of it.
func (c *Config) oneShotFlags() (names []string) {
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"--init_position", c.InitPosition.File != ""},
		{"--resnapshot", c.Resnapshot},
		{"--resync", c.Resync},
		{"--recapture_schema", c.RecaptureSchema},
	} {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

// electedOutput returns the output if other tailers could lead in place of this one, and otherwise nil.
func (s *Service) electedOutput() *kafkaOutput {
	if out, ok := s.out.(*kafkaOutput); ok && !s.cfg.Replay {
		return out
	}
	return nil
}

// markPositionTopic notes where the position topic ends, before this tailer joins the election.
// Whatever is written after that under its client id comes from another leader.
func (s *Service) markPositionTopic(ctx context.Context) error {
	out := s.electedOutput()
	if out == nil || s.started || s.positionTopicEnd != nil || len(s.cfg.oneShotFlags()) == 0 {
		return nil
	}
	end, err := out.positionTopicEnd(ctx)
	if err == nil {
		s.positionTopicEnd = &end
	}
	return err
}

// topicEnd is where a topic of one partition ends. The zero value is for a topic that does not exist.
type topicEnd struct {
	topicID string
	offset  int64
}

func (o *kafkaOutput) positionTopicEnd(ctx context.Context) (topicEnd, error) {
	info, err := o.client.Describe(ctx, o.cfg.PositionTopic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return topicEnd{}, nil
	}
	if err != nil {
		return topicEnd{}, err
	}
	ends, err := o.client.EndOffsets(ctx, o.cfg.PositionTopic, 1)
	if err != nil {
		return topicEnd{}, err
	}
	return topicEnd{info.ID, ends[0]}, nil
}

// dropSpentFlags turns off the one-shot flags that are not this session's to apply.
func (s *Service) dropSpentFlags(ctx context.Context, stored *checkpoint) error {
	if s.positionTopicEnd == nil {
		return nil
	}
	anotherLed, err := s.electedOutput().writtenSince(ctx, *s.positionTopicEnd)
	if err != nil {
		return err
	}
	s.positionTopicEnd = nil // this session's own records come next
	switch {
	case stored == nil:
	case anotherLed:
		s.cfg.Log.Warn("going on from the stored position: another tailer has led since this one was started, so its one-shot flags do not apply. "+
			"To apply them, stop the other tailers first", "flags", strings.Join(s.cfg.oneShotFlags(), " "))
		s.cfg.InitPosition, s.cfg.Resnapshot, s.cfg.Resync, s.cfg.RecaptureSchema = binlog.Point{}, false, false, false
		s.resync = nil
	case s.initPosition != "" && stored.InitPosition == s.initPosition:
		s.cfg.Log.Warn("going on from the stored position: this is a restart after a crash, and --init_position has already been applied. "+
			"To apply it again, stop this tailer with SIGTERM and start it again", "init_position", s.initPosition)
		s.cfg.InitPosition = binlog.Point{}
	}
	return nil
}

// writtenSince reports whether the position topic has got a checkpoint or a report of this client id since it ended at then.
func (o *kafkaOutput) writtenSince(ctx context.Context, then topicEnd) (written bool, err error) {
	now, err := o.positionTopicEnd(ctx)
	if err != nil || now == then {
		return false, err
	}
	from := kafka.FromStart(1)
	if now.topicID == then.topicID { // else the topic was created since
		from[0] = then.offset
	}
	consumer, err := kafka.NewUncommittedConsumer(o.cfg.Kafka, o.cfg.PositionTopic, from)
	if err != nil {
		return false, err
	}
	defer consumer.Close()
	err = consumer.ReadTo(ctx, []int64{now.offset}, func(r kafka.Record) error {
		client, _, _ := strings.Cut(string(r.Key), "/")
		written = written || client == o.cfg.ClientID
		return nil
	})
	return written, err
}

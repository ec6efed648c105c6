package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// A table's state includes the messages below the offsets of the group in its [metadata]. That is another group when
// the table moves between mirrors, as from `mirror shop.item` to `mirror 'shop.*'`. The session then reads from the
// lowest offsets that any table needs, and each of the others skips what it has had.

// inputSurvey is what Kafka says of a change topic when tables on it are opened.
type inputSurvey struct {
	topic, id    string
	tables       []*table
	starts, ends []int64
	// committed has offsets by group and partition.
	committed map[string]map[int32]int64
}

// openInputs decides where each table resumes, and starts to read the topics that are new to the session.
func (s *session) openInputs(ctx context.Context, tablesByTopic map[string][]*table) error {
	var surveys []*inputSurvey
	for topic, tables := range tablesByTopic {
		surveys = append(surveys, &inputSurvey{topic: topic, tables: tables})
	}
	if err := forEach(ctx, surveys, s.survey); err != nil {
		return err
	}
	for _, survey := range surveys {
		if err := s.openInput(survey); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) survey(ctx context.Context, survey *inputSurvey) error {
	info, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: survey.topic})
	if err != nil {
		return err
	}
	survey.id = info.ID
	groups := map[string]bool{s.group: true}
	for _, t := range survey.tables {
		groups[t.meta.Group] = true
	}
	survey.committed = map[string]map[int32]int64{}
	for group := range groups {
		survey.committed[group], err = s.client.StableOffsets(ctx, group, survey.topic, info.Partitions)
		if err != nil {
			return err
		}
	}
	survey.starts, err = s.client.StartOffsets(ctx, survey.topic, info.Partitions)
	if err != nil {
		return err
	}
	survey.ends, err = s.client.EndOffsets(ctx, survey.topic, info.Partitions)
	return err
}

func (s *session) openInput(survey *inputSurvey) error {
	from, err := s.planOffsets(survey)
	if err != nil {
		return err
	}
	in := s.inputs[survey.topic]
	if in == nil {
		in = &input{topic: survey.topic}
		s.inputs[in.topic] = in
		s.startReading(in, kafka.OffsetsOn(in.topic, from))
	}
	for _, t := range survey.tables {
		for _, p := range in.partitions {
			number := p.Partition.Number
			if t.meta.From[number] < p.Position() && t.meta.Group != s.group {
				return errRewind
			}
			if t.meta.From[number] <= p.Position() {
				delete(t.meta.From, number)
			}
		}
		t.meta.Group = s.group
	}
	return nil
}

// pinOffsets stores in a pattern's table how far it has come. The table may not be open when a later session
// moves the group's offsets back for another one.
func (s *session) pinOffsets(t *table) {
	in := s.inputs[t.input]
	if len(s.cfg.Tables.Patterns) == 0 || in == nil {
		return
	}
	if t.meta.From == nil {
		t.meta.From = map[int32]int64{}
	}
	for _, p := range in.partitions {
		t.meta.From[p.Partition.Number] = max(t.meta.From[p.Partition.Number], p.Position())
	}
}

// planOffsets sets each table's From to where it resumes, and returns the lowest of those offsets.
func (s *session) planOffsets(survey *inputSurvey) (map[int32]int64, error) {
	var lowest map[int32]int64
	if len(s.cfg.Tables.Patterns) > 0 {
		// Tables that are not open yet go on from the group's own offsets.
		own, gap := survey.resolve(s.group, nil, false)
		if err := s.allowGap(gap); err != nil {
			return nil, err
		}
		lowest = own
	}
	for _, t := range survey.tables {
		if t.meta.InputID != survey.id && t.meta.InputID != "" {
			t.meta.From = nil
			t.loseTrack() // The change topic has been created again.
		}
		t.meta.InputID = survey.id
		from, gap := survey.resolve(t.meta.Group, t.meta.From, t.meta.hasState())
		if err := s.allowGap(gap); err != nil {
			return nil, err
		}
		if gap != nil {
			t.loseTrack()
		}
		t.meta.From = from
		if lowest == nil {
			lowest = maps.Clone(from)
		}
		for partition, offset := range from {
			lowest[partition] = min(lowest[partition], offset)
		}
	}
	return lowest, nil
}

// resolve returns the offsets at which to go on from a group's, or from those in atLeast where they are higher.
// gap is set if messages have been lost since. Those partitions go on from their oldest message.
func (v *inputSurvey) resolve(group string, atLeast map[int32]int64, hasState bool) (from map[int32]int64, gap error) {
	committed := v.committed[group]
	if hasState && slices.Max(slices.Collect(maps.Values(committed))) == kafka.Oldest {
		gap = fmt.Errorf("group %s has state for %s, but Kafka no longer has its offsets", group, v.topic)
	}
	from = map[int32]int64{}
	for partition, offset := range committed {
		if floor, hasFloor := atLeast[partition]; hasFloor {
			offset = max(offset, floor)
		}
		start, end := v.starts[partition], v.ends[partition]
		if offset != kafka.Oldest && (offset < start || offset > end) {
			gap = fmt.Errorf("group %s was at offset %d of %s, partition %d, which now runs from %d to %d, so records were lost",
				group, offset, v.topic, partition, start, end)
			offset = kafka.Oldest
		}
		from[partition] = max(offset, start)
	}
	return from, gap
}

// allowGap returns a permanent error with the remedy, unless gap is nil or the operator has accepted the loss.
func (s *session) allowGap(gap error) error {
	if gap == nil {
		return nil
	}
	if !s.cfg.SkipGap {
		return retry.Stopf("%w; start the listener or mirror once with --skip-gap, then send the table again "+
			"with `heaviside verify --repair` or the tailer's --resnapshot", gap)
	}
	s.cfg.Log.Warn("going on from the oldest record", "cause", gap.Error())
	return nil
}

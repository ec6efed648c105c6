package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
)

// openAtOnce is how many tables have their topics checked and their state read at the same time.
const openAtOnce = 8

// errRewind ends a session that has read past the place where a table's state ends. The next one opens that table first.
var errRewind = errors.New("a table that another mirror has served needs older messages, so this one starts again")

// openFirstTables opens the tables that are known at the start.
func (s *session) openFirstTables(ctx context.Context) error {
	found, _ := s.shared.takeNews()
	if err := s.openTables(ctx, slices.Concat(s.cfg.Tables.Names, slices.Collect(maps.Keys(s.matched)), found)); err != nil {
		return err
	}
	s.updateReadiness()
	return nil
}

// openMore opens tables in a running session. It commits first, since that may take long.
func (s *session) openMore(ctx context.Context, names []binlog.TableName) error {
	if len(names) == 0 {
		return nil
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	return s.openTables(ctx, names)
}

// openTables restores the tables that are not open yet, and starts to read their topics.
func (s *session) openTables(ctx context.Context, names []binlog.TableName) error {
	byInput := map[string][]*table{}
	if !topicname.IsTemplate(s.cfg.ChangeTopic) {
		byInput[s.cfg.ChangeTopic] = nil // A pattern may match a table of which only a message tells.
	}
	var opened []*table
	for _, name := range names {
		if s.tables[name] != nil {
			continue
		}
		if err := s.owners.add(&s.cfg, name); err != nil {
			return err
		}
		t := &table{name: name, input: s.cfg.inputOf(name), output: s.cfg.outputOf(name), mapping: s.cfg.Mapping, minCommits: s.minCommits}
		if s.shared.sentElsewhere()[name] == t.output {
			return errOutputIsInput(t.output)
		}
		s.matched[name] = true
		s.tables[name] = t
		byInput[t.input] = append(byInput[t.input], t)
		opened = append(opened, t)
	}
	err := forEach(ctx, opened, func(ctx context.Context, t *table) error {
		if err := s.ensureTopics(ctx, t); err != nil {
			return err
		}
		return s.restore(ctx, t)
	})
	if err != nil {
		return err
	}
	if err := s.openInputs(ctx, byInput); err != nil {
		return err
	}
	return s.resumeTables(ctx, opened)
}

func forEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openAtOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// ensureTopics creates a table's topics, apart from its state topic, or checks those that exist.
func (s *session) ensureTopics(ctx context.Context, t *table) error {
	// The progress topic comes first, because it tells a cache that the output topic is a mirror's.
	for _, topic := range []kafka.Topic{
		{Name: topics.ProgressOf(t.output), Partitions: 1, Compacted: true, Settings: kafka.SmallSegments()},
		{Name: topics.DeadLettersOf(t.output)},
	} {
		if _, err := s.client.EnsureTopic(ctx, topic); err != nil {
			return err
		}
	}
	// The output has one partition, so that a consumer can apply a transaction's records together.
	output, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: t.output, Partitions: 1, Compacted: true, Settings: map[string]string{
		"min.compaction.lag.ms": fmt.Sprint(topics.OutputCompactionLag.Milliseconds()),
		"delete.retention.ms":   fmt.Sprint(topics.OutputTombstoneRetention.Milliseconds()),
	}})
	t.outputID = output.ID
	return err
}

// resumeTables commits the tables as this group's, together with the offsets that they start from.
// It then finishes what their last leader left undone.
func (s *session) resumeTables(ctx context.Context, opened []*table) error {
	// A commit must not move the offsets until every table that depends on the old ones has been saved with it.
	for _, t := range opened {
		if t.meta.hasState() && t.meta.Version < stateVersion {
			if err := s.storeMigrated(ctx, t); err != nil {
				return err
			}
		}
	}
	for _, t := range opened {
		s.tx.add(t)
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	for _, t := range opened {
		s.tx.add(t)
		if err := s.publish(ctx, t); err != nil {
			return err
		}
		if err := s.commitIfFull(ctx); err != nil {
			return err
		}
	}
	s.shared.addTables(opened, slices.Collect(maps.Keys(s.inputs)))
	return s.settle(ctx)
}

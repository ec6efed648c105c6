package mirror

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/deadletter"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
)

// session is one run of the leader. Any failure ends it, and discards all that it has not committed.
//
// This file has its main loop. open.go starts a table, transaction.go commits, and reporter.go runs beside the loop.
type session struct {
	*Service
	producer *kafka.GroupProducer
	reader   *kafka.Reader
	tx       transaction
	// send adds a record to tx.
	send sendFunc

	inputs map[string]*input
	tables map[binlog.TableName]*table
	owners topicOwners
	// isTaken caches [Config.takes].
	isTaken map[binlog.TableName]bool
	// wants is [session.isWanted], and latestTable the table of the latest message. They save an allocation and a look-up for each row.
	wants       func(binlog.TableName) bool
	latestTable *table
	message     changes.Message

	// shared is what the main loop and the reporter tell each other.
	shared    shared
	readiness readiness
	format    changes.FormatGuard
	// fenced has the other groups whose transactions the session has ended. fencing guards it.
	fenced  map[string]bool
	fencing sync.Mutex
	// hasOwnDeadLetters is set once the group's dead-letter topic exists.
	hasOwnDeadLetters bool
}

func (s *Service) newSession() *session {
	session := &session{
		Service: s,
		inputs:  map[string]*input{},
		tables:  map[binlog.TableName]*table{},
		owners:  topicOwners{},
		isTaken: map[binlog.TableName]bool{},
		fenced:  map[string]bool{},
		shared:  shared{moved: make(chan struct{})},
	}
	session.wants = session.isWanted
	return session
}

func (s *session) run(ctx context.Context) (err error) {
	// The new producer ends the last leader's transaction. Only then are the state and the offsets final.
	s.producer, err = kafka.NewLeaderProducer(ctx, s.cfg.Kafka, transactionalID(s.group), s.group)
	if err != nil {
		return err
	}
	defer s.producer.Close()
	s.reader, err = kafka.NewReader(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer s.reader.Close()

	group, ctx := errgroup.WithContext(ctx)
	s.send = func(record *kafka.Record) error { return s.sendTo(ctx, 0, record) }
	reporter := &reporter{Service: s.Service, shared: &s.shared, watcher: progress.Watcher{Kafka: s.cfg.Kafka, PositionTopic: s.cfg.PositionTopic}}
	if err := reporter.open(ctx); err != nil {
		return err
	}
	group.Go(func() error { return reporter.run(ctx) })
	group.Go(func() error { return s.mirror(ctx) })
	return group.Wait()
}

// mirror is the main loop. A transaction takes whatever has arrived, up to its limits. So an idle mirror
// commits each message at once, and a busy one spreads the cost of a commit over many.
func (s *session) mirror(ctx context.Context) error {
	if err := s.openFirstTables(ctx); err != nil {
		return err
	}
	wait := time.Duration(0)
	for {
		hasFetched, err := s.reader.Fetch(ctx, wait)
		if err != nil {
			return err
		}
		for _, in := range s.inputs {
			if err := s.drain(ctx, in); err != nil {
				return err
			}
		}
		wait = 0
		if hasFetched && !s.tx.isOld() {
			continue
		}
		if err := s.settle(ctx); err != nil {
			return err
		}
		if err := s.followNews(ctx); err != nil {
			return err
		}
		if !hasFetched {
			wait = kafka.IdleWait
		}
	}
}

// drain handles all of an input's messages that can be handled without another fetch.
func (s *session) drain(ctx context.Context, in *input) error {
	for {
		next, needsBarrier := in.next()
		var err error
		switch {
		case needsBarrier:
			err = s.setBarrier(ctx, in)
		case next == nil:
			return nil
		case s.tx.isFull():
			err = s.settle(ctx)
		default:
			err = s.handle(ctx, next.Queue)
		}
		if err != nil {
			return err
		}
	}
}

// handle applies a queue's first record, pops it, and publishes what is then due. It may instead do a step that must come first.
func (s *session) handle(ctx context.Context, queue *kafka.Queue) error {
	record := queue.Head()
	rejection := s.message.Decode(record, s.wants)
	t := s.tableOf(s.message.Table)
	switch {
	case rejection == nil && t == nil && s.cfg.inputOf(s.message.Table) == record.Topic:
		return s.openMore(ctx, []binlog.TableName{s.message.Table})
	case rejection == nil && t == nil, errors.Is(rejection, changes.ErrUnrelated), t != nil && !t.awaits(record):
		s.pop(queue, record)
		return nil
	case rejection == nil:
		rejection = t.handle(&s.message, record.Partition)
		s.tx.add(t)
	}
	if rejection != nil && errors.Is(rejection, errUnfinished) {
		return s.commit(ctx)
	}
	if rejection != nil {
		if err := s.format.Check(ctx, s.client, s.cfg.Kafka, record); err != nil {
			return err
		}
		if err := s.reject(ctx, t, record, rejection); err != nil {
			return err
		}
	}
	s.pop(queue, record)
	if t == nil {
		return nil
	}
	return s.publish(ctx, t)
}

func (s *session) pop(queue *kafka.Queue, record *kafka.Record) {
	s.tx.messages++
	s.tx.latestTime = record.Time
	queue.Pop()
}

// awaits reports whether a record is on the table's topic, and is not yet in its state.
func (t *table) awaits(record *kafka.Record) bool {
	return record.Topic == t.input && record.Offset >= t.meta.From[record.Partition]
}

func (s *session) tableOf(name binlog.TableName) *table {
	if s.latestTable == nil || s.latestTable.name != name {
		s.latestTable = s.tables[name]
	}
	return s.latestTable
}

func (s *session) isWanted(name binlog.TableName) bool {
	if s.tableOf(name) != nil {
		return true
	}
	isTaken, isKnown := s.isTaken[name]
	if !isKnown {
		isTaken = s.cfg.takes(name)
		s.isTaken[name] = isTaken
	}
	return isTaken
}

// publish sends what a table has due. It commits between the parts of a large group.
func (s *session) publish(ctx context.Context, t *table) error {
	err := t.publish(s.send)
	if err == nil {
		return t.saveEntries(s.send, false)
	}
	t.splitGroups.Add(1)
	for errors.Is(err, errUnfinished) {
		if err := s.commit(ctx); err != nil {
			return err
		}
		s.tx.add(t)
		err = t.publish(s.send)
	}
	if err != nil {
		return err
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	t.splitGroups.Add(1)
	return nil
}

// reject sends a dead letter to a table's topic. t is nil if the record does not say which table it is about.
func (s *session) reject(ctx context.Context, t *table, record *kafka.Record, rejection error) error {
	if t == nil && s.cfg.hasOneTable() {
		t = s.tables[s.cfg.Tables.Names[0]]
	}
	topic := topics.DeadLettersOf(topicname.Legal(s.group))
	switch {
	case t != nil:
		topic = topics.DeadLettersOf(t.output)
		// A pattern may take a table that has no primary key. One dead letter says so, and not one for each of its rows.
		if errors.Is(rejection, errNoKey) && !s.cfg.names(t.name) {
			if t.meta.HasReportedKey {
				return nil
			}
			t.meta.HasReportedKey = true
		}
	case !s.hasOwnDeadLetters:
		if _, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: topic}); err != nil {
			return err
		}
		s.hasOwnDeadLetters = true
	}
	s.tx.count(record)
	s.tx.deadLetters++
	return deadletter.Sender{Producer: s.producer, Group: s.group, Log: s.deadLetterLog}.Send(ctx, topic, record, rejection)
}

// followNews acts on what the reporter has found: tables that have come to match, and partitions that topics have gained.
func (s *session) followNews(ctx context.Context) error {
	found, infos := s.shared.takeNews()
	for topic, info := range infos {
		// The reporter's description may be older than a barrier's.
		if in := s.inputs[topic]; in != nil && info.Partitions > len(in.partitions) {
			if err := s.addNewPartitions(ctx, in, info); err != nil {
				return err
			}
		}
	}
	if err := s.openMore(ctx, found); err != nil {
		return err
	}
	if err := s.repeatContent(ctx); err != nil {
		return err
	}
	s.updateReadiness()
	return nil
}

// repeatContent keeps each table's content report, and its copy's announcement, among the records
// that a cache reads at its start. Those are the last [progress.MirrorTail] of the progress topic.
func (s *session) repeatContent(ctx context.Context) error {
	for _, t := range s.tables {
		if t.reports.Load() > progress.MirrorTail/2 && !t.meta.Refilling {
			if err := t.sendContent(s.send); err != nil {
				return err
			}
		}
	}
	if s.tx.records == 0 {
		return nil
	}
	return s.commit(ctx)
}

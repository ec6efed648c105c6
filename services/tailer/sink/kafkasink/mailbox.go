package kafkasink

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"heaviside/internal/kafka"
	"heaviside/services/tailer/sink"
)

const (
	// mailboxTimeout bounds one call of a mailbox.
	mailboxTimeout = 30 * time.Second
	// rereadAfter is how long a mailbox may go unread and still read on from where it was. After a long
	// break, compaction may have removed the tombstone of a letter that it holds, which would then come back to life.
	// Its consumer is closed by then, since it would go on fetching records that nobody takes, as on a standby.
	rereadAfter = time.Minute
	// glanceFor is how long after a read to the topic's end a mailbox relies on its consumer alone, which may be cut off from Kafka.
	glanceFor = 10 * time.Second
)

var errMailboxClosed = errors.New("the tailer is stopping")

// Mailbox is a [sink.Mailbox] in the position topic. Its records are sent outside transactions.
//
// Their keys are "/command/CLIENT_ID/ID". No client id is empty or holds a slash, so they are no part of any tailer's state.
type Mailbox struct {
	keyPrefix string
	// peekKeys are the keys of the state that Peek can return.
	peekKeys []string

	mu sync.Mutex
	// destination is nil once the mailbox is closed.
	destination *Destination
	// ownsDestination is set if Close closes the destination too.
	ownsDestination bool
	// idle runs closeIfIdle. It is nil until the first read.
	idle *time.Timer
	// consumer is nil until the first read. It has read the topic with the id topicID, last at readAt.
	consumer *kafka.Consumer
	topicID  string
	readAt   time.Time
	letters  sink.Letters
	state    sink.State
}

// NewMailbox returns the mailbox of cfg.ClientID, whose Peek knows only the given keys. It creates no topic.
func NewMailbox(cfg Config, peekKeys ...string) (*Mailbox, error) {
	destination, err := New(cfg)
	if err != nil {
		return nil, err
	}
	mailbox := destination.newMailbox(peekKeys)
	mailbox.ownsDestination = true
	return mailbox, nil
}

// Mailbox is like [NewMailbox], but uses the destination's connections. Close it before the destination.
func (d *Destination) Mailbox(peekKeys ...string) sink.Mailbox { return d.newMailbox(peekKeys) }

func (d *Destination) newMailbox(peekKeys []string) *Mailbox {
	return &Mailbox{destination: d, keyPrefix: "/command/" + d.cfg.ClientID + "/", peekKeys: peekKeys}
}

// Put implements [sink.Mailbox].
func (m *Mailbox) Put(ctx context.Context, letter sink.Letter) error {
	return m.locked(ctx, func(ctx context.Context) error {
		record := kafka.Record{Topic: m.destination.cfg.PositionTopic, Key: []byte(m.keyPrefix + letter.ID), Value: letter.Body}
		return m.destination.client.Send(ctx, record)
	})
}

// Letters implements [sink.Mailbox].
func (m *Mailbox) Letters(ctx context.Context) (letters sink.Letters, err error) {
	err = m.locked(ctx, func(ctx context.Context) error {
		if err := m.readToEnd(ctx); err != nil {
			return err
		}
		letters = slices.Clone(m.letters)
		return nil
	})
	return letters, err
}

// SeemsEmpty implements [sink.Glancer].
func (m *Mailbox) SeemsEmpty() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.consumer != nil && time.Since(m.readAt) < glanceFor {
		record, ok, err := m.consumer.Poll(0)
		if err != nil {
			m.forget()
			return false
		}
		if !ok {
			return len(m.letters) == 0
		}
		_ = m.take(record) // It never fails.
	}
	return false
}

// Peek implements [sink.Mailbox].
func (m *Mailbox) Peek(ctx context.Context, key string) (value []byte, err error) {
	err = m.locked(ctx, func(ctx context.Context) error {
		if err := m.readToEnd(ctx); err != nil {
			return err
		}
		value = m.state[key]
		return nil
	})
	return value, err
}

// Close implements [sink.Mailbox].
func (m *Mailbox) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget()
	if m.idle != nil {
		m.idle.Stop()
	}
	if m.ownsDestination {
		_ = m.destination.Close() // it has no writer, so nothing can be lost
	}
	m.destination = nil
}

func (m *Mailbox) closeIfIdle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.readAt) >= rereadAfter {
		m.forget()
	}
}

func (m *Mailbox) locked(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, mailboxTimeout)
	defer cancel()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.destination == nil {
		return errMailboxClosed
	}
	return work(ctx)
}

// readToEnd reads the records that have come since the last call. A missing topic counts as an empty one.
func (m *Mailbox) readToEnd(ctx context.Context) error {
	end, err := m.destination.positionTopicEnd(ctx)
	if err != nil {
		return err
	}
	if end.topicID != m.topicID || time.Since(m.readAt) > rereadAfter { // after a freeze, this call may come before the timer's
		m.forget()
	}
	m.topicID = end.topicID
	m.readAt = time.Now()
	if m.idle == nil {
		m.idle = time.AfterFunc(rereadAfter, m.closeIfIdle)
	}
	m.idle.Reset(rereadAfter)
	if end.endOffset == 0 {
		return nil
	}
	if m.consumer == nil {
		// A read_committed consumer would wait for the open transaction of a tailer, even a dead one.
		cfg := &m.destination.cfg
		m.consumer, err = kafka.NewUncommittedConsumer(cfg.Kafka, cfg.PositionTopic, kafka.FromStart(1))
		if err != nil {
			return err
		}
	}
	err = m.consumer.ReadTo(ctx, []int64{end.endOffset}, m.take)
	if err != nil && ctx.Err() == nil {
		m.forget()
	}
	return err
}

func (m *Mailbox) take(record kafka.Record) error {
	if id, isLetter := strings.CutPrefix(string(record.Key), m.keyPrefix); isLetter {
		m.letters.Put(sink.Letter{ID: id, Body: record.Value})
	} else if key, ours := m.destination.stateKey(record); ours && slices.Contains(m.peekKeys, key) {
		m.state[key] = record.Value
	}
	return nil
}

// forget makes the next read start from the beginning of the topic.
func (m *Mailbox) forget() {
	if m.consumer != nil {
		m.consumer.Close()
		m.consumer = nil
	}
	m.letters = nil
	m.state = sink.State{}
}

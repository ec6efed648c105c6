package kafka_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// stage is a topic behind a proxy. Its name also serves as a transactional id and as a group.
type stage struct {
	t     *testing.T
	proxy *kafkaproxy.Proxy
	cfg   kafka.Config
	name  string
}

// onBothProtocols runs a test with and without KIP-890.
func onBothProtocols(t *testing.T, test func(*stage)) {
	t.Parallel()
	for _, level := range []int{0, 2} {
		t.Run(fmt.Sprint("transaction.version ", level), func(t *testing.T) {
			t.Parallel()
			s := &stage{t: t, proxy: kafkaproxy.New(t, testenv.KafkaAt(t, level)), name: testenv.Name("guard")}
			s.cfg.Brokers = s.proxy.Brokers
			testenv.CreateTopic(t, s.cfg.Brokers, s.name, 1)
			test(s)
		})
	}
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) producer() (p *kafka.Producer) {
	s.t.Helper()
	testenv.Eventually(s.t, func() (err error) {
		p, err = kafka.NewProducer(s.t.Context(), s.cfg, s.name)
		return err
	})
	s.t.Cleanup(p.Close)
	return p
}

func (s *stage) record(value string) *kafka.Record {
	return &kafka.Record{Topic: s.name, Value: []byte(value)}
}

func (s *stage) commit(p *kafka.Producer, value string) error {
	if err := p.Send(s.t.Context(), 0, s.record(value)); err != nil {
		return err
	}
	return p.Commit(s.t.Context())
}

func (s *stage) want(values ...string) {
	s.t.Helper()
	var got []string
	for _, r := range testenv.ReadTopic(s.t, s.cfg.Brokers, s.name) {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, values) {
		s.t.Errorf("the topic has %q, want %q", got, values)
	}
}

// count counts the requests of a kind from now on.
func (s *stage) count(kind kmsg.Key) *atomic.Int32 {
	var n atomic.Int32
	s.proxy.Observe(func(r kafkaproxy.Request) {
		if r.Kind == kind {
			n.Add(1)
		}
	})
	return &n
}

func TestUnansweredCommitSpendsTheProducer(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		p := s.producer()
		s.must(s.commit(p, "first"))
		ends := s.count(kmsg.EndTxn)
		late := s.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Action: kafkaproxy.Strand, Until: kafkaproxy.BeforeCommit})
		if err := s.commit(p, "in doubt"); err == nil || retry.Permanent(err) {
			s.t.Fatalf("got %v, want an error that is worth a retry", err)
		}
		if err := p.Send(s.t.Context(), 0, s.record("under the same epoch")); err == nil {
			s.t.Fatal("the producer began another transaction")
		}
		p.Close()
		if n := ends.Load(); n != 1 {
			s.t.Errorf("%d EndTxn requests were sent", n)
		}
		s.must(s.commit(s.producer(), "next"))
		if late.AwaitDone(s.t) == nil {
			s.t.Error("the broker accepted the late commit")
		}
		s.want("first", "next")
	})
}

func TestFencedProducerNeverFencesBack(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		old := s.producer()
		s.must(s.commit(old, "old"))
		successor := s.producer()
		inits := s.count(kmsg.InitProducerID)
		for range 3 {
			if s.commit(old, "zombie") == nil {
				s.t.Fatal("a fenced producer committed")
			}
		}
		old.Close()
		s.must(s.commit(successor, "new"))
		if n := inits.Load(); n != 0 {
			s.t.Errorf("%d InitProducerId requests were sent", n)
		}
		s.want("old", "new")
	})
}

func TestCloseAbortsOnlyWhenEveryWriteWasAnswered(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		ends := s.count(kmsg.EndTxn)
		p := s.producer()
		late := s.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.Produce, Action: kafkaproxy.Strand, Until: kafkaproxy.BeforeCommit})
		s.must(p.Send(s.t.Context(), 0, s.record("late")))
		late.AwaitFired(s.t)
		p.Close()
		if n := ends.Load(); n != 0 {
			s.t.Errorf("%d EndTxn requests were sent with a write on its way", n)
		}
		s.must(s.commit(s.producer(), "next"))
		_ = late.AwaitDone(s.t) // what counts is its effect

		before := ends.Load()
		testenv.Eventually(s.t, func() error { // Close waits only briefly
			p = s.producer()
			s.must(p.Send(s.t.Context(), 0, s.record("aborted")))
			p.Close()
			if ends.Load() == before {
				return errors.New("no abort was sent")
			}
			return nil
		})
		s.want("next")
	})
}

// join returns a member that holds the topic, and its producer.
func (s *stage) join(id string) (*kafka.Group, *kafka.GroupProducer) {
	s.t.Helper()
	group, err := kafka.JoinGroup(s.cfg, s.name, s.name)
	s.must(err)
	testenv.Eventually(s.t, func() error {
		_, _, err := group.Poll(kafka.PollInterval)
		if held, _ := group.Assignment(); len(held) == 0 {
			return fmt.Errorf("the member has no partition: %w", err)
		}
		return nil
	})
	p, err := kafka.NewGroupProducer(s.t.Context(), s.cfg, id, group)
	s.must(err)
	s.t.Cleanup(p.Close)
	return group, p
}

// move commits an offset, with a record if value is not empty.
func (s *stage) move(p *kafka.GroupProducer, offset int64, value string) error {
	if value != "" {
		if err := p.Send(s.t.Context(), 0, s.record(value)); err != nil {
			return err
		}
	}
	return p.Commit(s.t.Context(), map[int32]int64{0: offset})
}

func (s *stage) wantOffset(group *kafka.Group, want int64) {
	s.t.Helper()
	got, err := group.Committed()
	s.must(err)
	if got[0] != want {
		s.t.Errorf("the group is at offset %d, want %d", got[0], want)
	}
}

func TestOffsetsMoveWithAndWithoutRecords(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		group, p := s.join(s.name)
		defer group.Close()
		for offset, value := range []string{"", "a", "", "", "b", "c", ""} {
			s.must(s.move(p, int64(offset), value))
		}
		s.wantOffset(group, 6)
		s.want("a", "b", "c")
	})
}

// Without KIP-890 nothing but the epoch keeps a late copy of old offsets out of the next transaction.
func TestUnansweredOffsetsSpendTheProducer(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		group, p := s.join(s.name)
		defer group.Close()
		for i, value := range []string{"", "with a record"} {
			late := s.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.TxnOffsetCommit, Action: kafkaproxy.Strand, Until: kafkaproxy.BeforeCommit})
			if s.move(p, 1, value) == nil || s.move(p, 2, value) == nil {
				s.t.Fatal("the producer went on")
			}
			p.Close()
			var err error
			p, err = kafka.NewGroupProducer(s.t.Context(), s.cfg, s.name, group)
			s.must(err)
			s.t.Cleanup(p.Close)
			s.must(s.move(p, int64(10+i), value))
			_ = late.AwaitDone(s.t) // what counts is its effect
			s.wantOffset(group, int64(10+i))
		}
		s.want("with a record")
	})
}

func TestFormerMemberCannotCommit(t *testing.T) {
	onBothProtocols(t, func(s *stage) {
		former, zombie := s.join(s.name + "-former") // under another id, so only the generation can fence it
		s.must(s.move(zombie, 1, "member"))
		former.Close()
		group, _ := s.join(s.name)
		defer group.Close()
		if s.move(zombie, 2, "zombie") == nil {
			s.t.Fatal("a former member committed")
		}
		zombie.Close()
		s.wantOffset(group, 1)
		s.want("member")
	})
}

// These are answers after which franz-go would send the request of its own accord.
func TestGuardRefusesWhatTheClientWouldRepeat(t *testing.T) {
	for _, c := range []struct {
		answered, refused kmsg.Key
		answer            func(kmsg.Request) kmsg.Response
	}{
		{kmsg.EndTxn, kmsg.EndTxn, func(request kmsg.Request) kmsg.Response {
			response := request.ResponseKind().(*kmsg.EndTxnResponse)
			response.ErrorCode = kerr.ConcurrentTransactions.Code
			return response
		}},
		// The partition has forgotten the producer, since retention took its records.
		{kmsg.Produce, kmsg.InitProducerID, func(request kmsg.Request) kmsg.Response {
			topic := request.(*kmsg.ProduceRequest).Topics[0]
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{
				Topic: topic.Topic, TopicID: topic.TopicID,
				Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.UnknownProducerID.Code, LogStartOffset: 1000}},
			}}
			return response
		}},
	} {
		t.Run(c.refused.Name(), func(t *testing.T) {
			broker, cfg := scripted(t)
			s := &stage{t: t, cfg: cfg, name: "topic"}
			p := s.producer()
			s.must(s.commit(p, "first"))
			broker.ControlKey(c.answered.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { return c.answer(request), nil, true })
			err := s.commit(p, "second")
			if err == nil || retry.Permanent(err) || !strings.Contains(err.Error(), "a second "+c.refused.Name()+" request") {
				t.Fatalf("got %v, want the guard's refusal", err)
			}
			s.must(s.commit(s.producer(), "third"))
			s.want("first", "third")
		})
	}
}

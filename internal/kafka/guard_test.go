package kafka_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

func TestUnansweredCommitFailsTheProducer(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		producer := f.newProducer()
		f.must(f.commit(producer, "first"))
		endTxns := f.countRequests(kmsg.EndTxn)
		late := f.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Action: kafkaproxy.DelayPastClose, Until: kafkaproxy.BeforeCommit})
		if err := f.commit(producer, "in doubt"); err == nil || retry.Permanent(err) {
			f.t.Fatalf("got %v, want an error that is worth a retry", err)
		}
		if err := producer.Send(f.t.Context(), 0, f.record("under the same epoch")); err == nil {
			f.t.Fatal("the producer began another transaction")
		}
		producer.Close()
		if n := endTxns.Load(); n != 1 {
			f.t.Errorf("%d EndTxn requests were sent", n)
		}
		f.must(f.commit(f.newProducer(), "next"))
		if late.AwaitDone(f.t) == nil {
			f.t.Error("the broker accepted the late commit")
		}
		f.wantValues("first", "next")
	})
}

func TestFencedProducerNeverFencesBack(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		old := f.newProducer()
		f.must(f.commit(old, "old"))
		successor := f.newProducer()
		initRequests := f.countRequests(kmsg.InitProducerID)
		for range 3 {
			if f.commit(old, "zombie") == nil {
				f.t.Fatal("a fenced producer committed")
			}
		}
		old.Close()
		f.must(f.commit(successor, "new"))
		if n := initRequests.Load(); n != 0 {
			f.t.Errorf("%d InitProducerId requests were sent", n)
		}
		f.wantValues("old", "new")
	})
}

func TestCloseAbortsOnlyWhenEveryWriteWasAnswered(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		endTxns := f.countRequests(kmsg.EndTxn)
		producer := f.newProducer()
		late := f.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.Produce, Action: kafkaproxy.DelayPastClose, Until: kafkaproxy.BeforeCommit})
		f.must(producer.Send(f.t.Context(), 0, f.record("late")))
		late.AwaitFired(f.t)
		producer.Close()
		if n := endTxns.Load(); n != 0 {
			f.t.Errorf("%d EndTxn requests were sent with a write on its way", n)
		}
		f.must(f.commit(f.newProducer(), "next"))
		_ = late.AwaitDone(f.t) // Whatever the response was, the request must have no effect.

		before := endTxns.Load()
		testenv.Eventually(f.t, func() error { // Close waits only briefly, so on a busy machine it may not abort.
			producer = f.newProducer()
			f.must(producer.Send(f.t.Context(), 0, f.record("aborted")))
			producer.Close()
			if endTxns.Load() == before {
				return errors.New("no abort was sent")
			}
			return nil
		})
		f.wantValues("next")
	})
}

// join returns a group member that has been assigned the topic's partition, and a producer with the transactional id given.
func (f *fixture) join(id string) (*kafka.Group, *kafka.GroupProducer) {
	f.t.Helper()
	group, err := kafka.JoinGroup(f.cfg, f.name, f.name)
	f.must(err)
	testenv.Eventually(f.t, func() error {
		_, _, err := group.Poll(kafka.PollInterval)
		if partitions, _ := group.Assignment(); len(partitions) == 0 {
			return fmt.Errorf("the member has no partition: %w", err)
		}
		return nil
	})
	producer, err := kafka.NewGroupProducer(f.t.Context(), f.cfg, id, group)
	f.must(err)
	f.t.Cleanup(producer.Close)
	return group, producer
}

// commitOffset commits the group's offset in a transaction, which also has a record if value is not empty.
func (f *fixture) commitOffset(producer *kafka.GroupProducer, offset int64, value string) error {
	if value != "" {
		if err := producer.Send(f.t.Context(), 0, f.record(value)); err != nil {
			return err
		}
	}
	return producer.Commit(f.t.Context(), kafka.Offsets{{Topic: f.name}: offset})
}

func (f *fixture) wantOffset(group *kafka.Group, want int64) {
	f.t.Helper()
	got, err := group.Committed()
	f.must(err)
	if got[0] != want {
		f.t.Errorf("the group is at offset %d, want %d", got[0], want)
	}
}

func TestOffsetsAreCommittedWithAndWithoutRecords(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		group, producer := f.join(f.name)
		defer group.Close()
		for offset, value := range []string{"", "a", "", "", "b", "test", ""} {
			f.must(f.commitOffset(producer, int64(offset), value))
		}
		f.wantOffset(group, 6)
		f.wantValues("a", "b", "test")
	})
}

// Without KIP-890 nothing but the epoch keeps a late copy of old offsets out of the next transaction.
func TestUnansweredOffsetsFailTheProducer(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		group, producer := f.join(f.name)
		defer group.Close()
		for i, value := range []string{"", "with a record"} {
			late := f.proxy.Inject(kafkaproxy.Rule{Kind: kmsg.TxnOffsetCommit, Action: kafkaproxy.DelayPastClose, Until: kafkaproxy.BeforeCommit})
			if f.commitOffset(producer, 1, value) == nil || f.commitOffset(producer, 2, value) == nil {
				f.t.Fatal("the producer committed after a request got no response")
			}
			producer.Close()
			var err error
			producer, err = kafka.NewGroupProducer(f.t.Context(), f.cfg, f.name, group)
			f.must(err)
			f.t.Cleanup(producer.Close)
			f.must(f.commitOffset(producer, int64(10+i), value))
			_ = late.AwaitDone(f.t) // Whatever the response was, the request must have no effect.
			f.wantOffset(group, int64(10+i))
		}
		f.wantValues("with a record")
	})
}

func TestFormerMemberCannotCommit(t *testing.T) {
	onBothProtocols(t, func(f *fixture) {
		// The two members have different transactional ids, so only the group's generation can fence the first.
		former, zombie := f.join(f.name + "-former")
		f.must(f.commitOffset(zombie, 1, "member"))
		former.Close()
		group, _ := f.join(f.name)
		defer group.Close()
		if f.commitOffset(zombie, 2, "zombie") == nil {
			f.t.Fatal("a former member committed")
		}
		zombie.Close()
		f.wantOffset(group, 1)
		f.wantValues("member")
	})
}

// Each case has a response after which franz-go would send a restricted request by itself.
func TestGuardRefusesWhatTheClientWouldRepeat(t *testing.T) {
	for _, test := range []struct {
		// The broker gives answer to a request of the kind answered. The guard must then block one of the kind refused.
		answered, refused kmsg.Key
		answer            func(kmsg.Request) kmsg.Response
	}{
		{kmsg.EndTxn, kmsg.EndTxn, func(request kmsg.Request) kmsg.Response {
			response := request.ResponseKind().(*kmsg.EndTxnResponse)
			response.ErrorCode = kerr.ConcurrentTransactions.Code
			return response
		}},
		// The broker no longer knows the producer id, because retention has deleted the producer's records.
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
		t.Run(test.refused.Name(), func(t *testing.T) {
			broker, cfg := startFakeBroker(t)
			f := &fixture{t: t, cfg: cfg, name: "topic"}
			producer := f.newProducer()
			f.must(f.commit(producer, "first"))
			broker.ControlKey(test.answered.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				return test.answer(request), nil, true
			})
			err := f.commit(producer, "second")
			if err == nil || retry.Permanent(err) || !strings.Contains(err.Error(), "a second "+test.refused.Name()+" request") {
				t.Fatalf("got %v, want the guard's refusal", err)
			}
			f.must(f.commit(f.newProducer(), "third"))
			f.wantValues("first", "third")
		})
	}
}

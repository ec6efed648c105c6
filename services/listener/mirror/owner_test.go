package mirror

import (
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

func TestATableMovesBetweenMirrorsWithNoLossOrRepeat(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	single := r.newMirror("shop.a")
	stopSingle := r.run(single)
	r.awaitNotReady(single, "shop.a has never been seen on topic "+r.cfg.ChangeTopic)
	r.insert("b", 1)
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	testenv.Eventually(t, single.Ready)

	// The pattern's mirror learns of each table from a message, and needs older ones for b than for a.
	pattern := r.newMirror("shop.*")
	stopPattern := r.run(pattern)
	r.awaitNotReady(pattern, "another mirror, in group "+single.group)
	stopSingle()
	r.insert("a", 2)
	r.insert("_a_gho", 1)
	r.insert("b", 2)
	r.awaitKeys("a", "1. 2.")
	r.awaitKeys("b", "1. 2.")
	r.awaitKeys("_a_gho", "")
	testenv.Eventually(t, pattern.Ready)

	// Another mirror takes b over and gets ahead. It then leaves b behind what the pattern's mirror has read.
	stopPattern()
	r.insert("b", 3)
	stopList := r.run(r.newMirror("shop.b, shop.c"))
	r.awaitKeys("b", "1. 2. 3.")
	stopList()
	r.insert("a", 3)
	r.insert("b", 4)
	r.run(r.newMirror("shop.*"))
	r.awaitKeys("a", "1. 2. 3.")
	r.awaitKeys("b", "1. 2. 3. 4.")
}

func TestOnlyOneOfTwoMirrorsGetsATableThatHasNoState(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	first, second := r.newMirror("shop.a"), r.newMirror("shop.a, shop.b")
	stopFirst := r.run(first)
	r.awaitNotReady(first, "has never been seen")
	r.run(second)
	r.awaitNotReady(second, "another mirror, in group "+first.group)
	r.insert("a", 1)
	r.awaitKeys("a", "1.")

	stopFirst()
	r.insert("a", 2)
	r.awaitKeys("a", "1. 2.")
}

func TestAMirrorThatComesBackWaitsForOneThatHasClaimedItsTable(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	stop := r.run(r.newMirror("shop.a"))
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	stop()

	// A running mirror of another table stands in for one that has claimed this table, and is still restoring it.
	rival := r.newMirror("shop.b")
	r.run(rival)
	r.awaitNotReady(rival, "has never been seen")
	claim := kafka.Record{Topic: topics.StateOf(r.prefix + "a"), Key: []byte(claimPrefix + rival.group), Value: []byte(rival.group)}
	must(t, r.client.Send(t.Context(), claim))
	returned := r.newMirror("shop.a")
	r.run(returned)
	r.awaitNotReady(returned, "another mirror, in group "+rival.group)

	claim.Value = nil
	must(t, r.client.Send(t.Context(), claim))
	r.insert("a", 2)
	r.awaitKeys("a", "1. 2.")
}

func TestAMirrorWithdrawsItsClaimIfTheFormerOneIsBack(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	r.run(r.newMirror("shop.a"))
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	late := r.newMirror("shop.a, shop.b")
	claim := kafka.Record{Topic: topics.StateOf(r.prefix + "a"), Key: []byte(claimPrefix + late.group), Value: []byte(late.group)}
	must(t, r.client.Send(t.Context(), claim))
	r.run(late)
	r.awaitNotReady(late, "another mirror")
	if state := r.latest(claim.Topic); state[string(claim.Key)] != nil {
		t.Errorf("the claim of %s still stands", late.group)
	}
}

func TestAPatternsTableSkipsWhatItHasHadAfterTheOffsetsMoveBack(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	service := r.newMirror("shop.*")
	stop := r.run(service)
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	stop()

	// The group does this when it takes over another table, which is further behind.
	producer, err := kafka.NewLeaderProducer(t.Context(), r.cfg.Kafka, transactionalID(service.group), service.group)
	must(t, err)
	defer producer.Close()
	must(t, producer.Commit(t.Context(), kafka.Offsets{{Topic: r.cfg.ChangeTopic}: 0}))
	r.insert("a", 2)
	stop = r.run(r.newMirror("shop.*"))
	r.awaitKeys("a", "1. 2.")
	stop()

	// Those offsets mean nothing on a new topic.
	testenv.DeleteTopic(t, r.cfg.Kafka.Brokers, r.cfg.ChangeTopic)
	testenv.CreateTopic(t, r.cfg.Kafka.Brokers, r.cfg.ChangeTopic, 1)
	r.producer, err = kafka.NewProducer(t.Context(), r.cfg.Kafka, r.cfg.ChangeTopic)
	must(t, err)
	defer r.producer.Close()
	for id := 3; id <= 5; id++ {
		r.insert("a", id)
	}
	r.cfg.SkipGap = true
	r.run(r.newMirror("shop.*"))
	r.awaitKeys("a", "1. 2. 3. 4. 5.")
}

func TestTheTailersTopicIsRefusedAsTheOutput(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	report := progress.TableReport{Version: progress.Version, Snapshot: progress.SnapshotRunning, Topic: r.prefix + "a"}
	key := "tailer" + progress.TailerKeySuffix + "/shop.a"
	must(t, r.client.Send(t.Context(), kafka.Record{Topic: r.cfg.PositionTopic, Key: []byte(key), Value: mustJSON(report)}))
	r.report(1)
	if err := r.newMirror("shop.a").Run(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot be the output too") {
		t.Errorf("Run gives %v", err)
	}
}

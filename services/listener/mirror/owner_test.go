package mirror

import (
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/progress"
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

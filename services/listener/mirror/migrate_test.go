package mirror

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

// TestVersion1IsMigrated starts from a state that was stored in the middle of a second snapshot, on the second of two partitions.
// The upgrade test in test/e2e/upgrade has a state that a release itself has written.
func TestVersion1IsMigrated(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 2)
	output, stateTopic := r.prefix+"a", topics.StateOf(r.prefix+"a")
	info, err := r.client.EnsureTopic(t.Context(), kafka.Topic{Name: output, Partitions: 1, Compacted: true})
	must(t, err)
	_, err = r.client.EnsureTopic(t.Context(), kafka.Topic{Name: stateTopic, Partitions: 2, Compacted: true})
	must(t, err)
	old, err := kafka.NewLeaderProducer(t.Context(), r.cfg.Kafka, groupOf(output)+"-1", groupOf(output))
	must(t, err)
	defer old.Close()
	for key, value := range map[string]string{
		"meta": `{"version":1,"latest":{"epoch":7,"tx":8,"row":9,"end":true},"snapshot":{"epoch":7,"snapshot":2},` +
			`"round":2,"whole":true,"topic_id":"` + info.ID + `"}`,
		"value/1": `{"id":1,"n":0}`, "value/2": `{"id":2,"n":0}`, "held/2": `2 {"id":2,"n":"x y"}`, "held/3": `1 {"id":3}`,
	} {
		must(t, old.Send(t.Context(), 1, &kafka.Record{Topic: stateTopic, Key: []byte(key), Value: []byte(value)}))
	}
	must(t, old.Commit(t.Context(), kafka.Offsets{{Topic: r.cfg.ChangeTopic, Number: 1}: 0}))

	stop := r.run(r.newMirror("shop.a"))
	testenv.Eventually(t, func() error {
		// The metadata of partition 0 has the same key as that of partition 1, so look at each record.
		live := map[string]bool{}
		for _, record := range testenv.ReadTopic(t, r.cfg.Kafka.Brokers, stateTopic) {
			if !strings.HasPrefix(string(record.Key), rowlog.KeyPrefix) {
				live[fmt.Sprint(record.Partition, " ", string(record.Key))] = record.Value != nil
			}
		}
		maps.DeleteFunc(live, func(_ string, isLive bool) bool { return !isLive })
		if keys := slices.Collect(maps.Keys(live)); fmt.Sprint(keys) != "[0 meta]" {
			return fmt.Errorf("the state topic has the keys %q", keys)
		}
		return nil
	})
	stop()

	r.run(r.newMirror("shop.a"))
	r.send(1, "a", "insert", `{"id":9}`, marks.Header, "c 7 8 9 end") // a repeat
	r.send(1, "a", "bootstrap-complete", `{}`, marks.Header, "s 7 2 end")
	r.commit()
	r.awaitKeys("a", "2 3 1.")
	if got := fmt.Sprintf("%s", r.latest(output)); got != `map[2:{"id":2,"n":"x y"}]` {
		t.Errorf("the output has %s", got)
	}
}

func TestATableThatHadStateOnTwoPartitionsIsIncomplete(t *testing.T) {
	migrated := &table{output: testOutputTopic}
	for partition, wantComplete := range []bool{true, false} {
		must(t, migrated.migratePartition(int32(partition), map[string]string{"meta": `{"version":1,"whole":true}`, "value/1": `{"id":1}`}))
		if migrated.meta.Complete != wantComplete {
			t.Errorf("after partition %d, Complete is %v", partition, migrated.meta.Complete)
		}
	}
}

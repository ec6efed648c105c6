//go:build peers

package bench

import (
	"hash/crc32"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/test/testenv"
)

const releasedCommit testenv.Release = "6884c48335a1dfdcb568bd0a7df03bd10ee47819"

func (b *bench) measureMirror(t *testing.T) {
	b.measureCopying(t, "mirror", items, kafkaRoute.mirrorArgs)
}

func (b *bench) measureListener(t *testing.T) {
	b.measureCopying(t, "listener", rates, kafkaRoute.listenerArgs)
}

// measureCopying times a service that copies a table from the change topic to a compacted topic, beside the released one.
// Each run gives figures for two measures: the table's snapshot, and then an update of every row.
func (b *bench) measureCopying(t *testing.T, measure string, table sourceTable, args func(kafkaRoute) []string) {
	db := table.create(t, tableRows())
	updatesMeasure := measure + updatesSuffix
	newContestant := func(name string, command func(testing.TB, ...string) *exec.Cmd) contestant {
		b.forget(updatesMeasure, name)
		return contestant{name: name, run: func(t *testing.T) figures {
			route := b.newKafkaRoute(t, db, table)
			snapshot, updates := timeCopying(t, db, table, route, command(t, args(route)...))
			b.record(t, updatesMeasure, name, updates)
			return snapshot
		}}
	}
	b.compete(t, measure, cpu, newContestant(heaviside, testenv.Command), newContestant(released, releasedCommit.Command))
}

func timeCopying(t *testing.T, db *testenv.Server, table sourceTable, route kafkaRoute, cmd *exec.Cmd) (snapshot, updates figures) {
	tailer := testenv.Start(t, route.tailArgs...)
	await(t, tailer, 10*pollInterval, func() bool { return strings.Contains(tailer.Stderr(), "snapshot finished") })
	output := route.output.newClient(t, kgo.ConsumeTopics(route.output.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))

	want := table.checksum(t, db)
	service := testenv.StartCommand(t, cmd)
	limitCPU(service)
	snapshot = timeRecords(t, service, output, want)

	// The updates wait in the binlog, so that MySQL's speed does not set the pace.
	must(t, tailer.Stop())
	table.updateAll(t, db)
	want = table.checksum(t, db)
	testenv.Start(t, route.tailArgs...)
	return snapshot, timeRecords(t, service, output, want)
}

// timeRecords reads a record for each of the table's rows, and checks their checksum. The rate is timed until the last record.
// The CPU and the memory include what the service does afterwards, such as storing its state.
func timeRecords(t *testing.T, service *testenv.Process, output *kgo.Client, want uint64) figures {
	from := progress{at: time.Now(), cpu: cpuSeconds(service.Pid())}
	var count int
	var sum uint64
	await(t, service, 0, func() bool {
		for record := range pollFor(t, output, time.Second).RecordsAll() {
			count++
			sum += uint64(crc32.Update(crc32.ChecksumIEEE(record.Key), crc32.IEEETable, record.Value))
		}
		return count >= tableRows()
	})
	to := progress{at: time.Now()}
	if count != tableRows() || sum != want {
		t.Fatalf("%d records with checksum %d; want %d with %d", count, sum, tableRows(), want)
	}
	to.cpu = awaitIdle(t, service)
	return from.figuresUntil(to, count, service)
}

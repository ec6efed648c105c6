package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

const day = 24 * time.Hour

// cleaned is a broker that is cleaned only when a test says so, with a client.
type cleaned struct {
	*wireClient
	t      *testing.T
	dir    string
	broker *Broker
}

func startCleaned(t *testing.T) *cleaned {
	c := &cleaned{t: t, dir: t.TempDir()}
	c.start()
	return c
}

func (c *cleaned) start() {
	c.broker = mustStart(c.t, c.dir)
	c.wireClient = dialWire(c.t, c.broker.Addr())
	c.initProducer()
}

func (c *cleaned) restart() {
	c.t.Helper()
	must(c.t, errors.Join(c.err, c.broker.Close()))
	c.start()
}

// cleanAfter runs a round of cleaning as if some time had passed.
func (c *cleaned) cleanAfter(elapsed time.Duration) {
	c.t.Helper()
	must(c.t, errors.Join(c.err, c.broker.clean(c.t.Context(), time.Now().Add(elapsed))))
	c.broker.trimArchived() // This would otherwise wait for a request. None is under way.
}

func (c *cleaned) commit(topic, key, value string) {
	c.produce(withKIP890, topic, key, value)
	c.endTransaction(withKIP890, kgo.TryCommit)
}

func (c *cleaned) commitNumbers(topic string, count int) {
	for i := range count {
		c.commit(topic, "key", fmt.Sprint(i))
	}
}

// diskUsage returns the size of the partitions and the archives.
func (c *cleaned) diskUsage() (size int64) {
	for _, folder := range []string{partitionsDir, archivesDir} {
		must(c.t, filepath.WalkDir(filepath.Join(c.dir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				state, _ := statFile(path)
				size += state.Size
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return size
}

func lower[T any](t *testing.T, limit *T, value T) {
	original := *limit
	*limit = value
	t.Cleanup(func() { *limit = original })
}

// Transactions commit, abort or are cut by a restart, with rounds of cleaning between any two of their records.
func TestCleaningKeepsWhatWasCommitted(t *testing.T) {
	lower(t, &maxCompactionKeys, 4)
	lower(t, &compactedFileBytes, 200)
	c := startCleaned(t)
	c.createTopic("all", "segment.bytes", "300", "retention.ms", "-1")
	c.createTopic("latest", "segment.bytes", "300", "cleanup.policy", "compact")
	random := rand.New(rand.NewPCG(3, 4))
	var wantAll []string
	wantLatest := map[string]string{}
	offsetsByValue := map[string]int64{}
	for round := range 120 {
		elapsed := time.Duration(round) * day / 4
		var values []string
		writes := map[string]string{}
		for i := range 1 + random.IntN(4) {
			key, value := fmt.Sprint("key", random.IntN(12)), fmt.Sprint(round, ".", i)
			values = append(values, value)
			c.produce(withKIP890, "all", key, value)
			if random.IntN(3) == 0 {
				value = ""
			}
			writes[key] = value
			c.produce(withKIP890, "latest", key, value)
			if random.IntN(4) == 0 {
				c.cleanAfter(elapsed)
			}
		}
		switch outcome := random.IntN(12); {
		case outcome == 0:
			c.restart()
		case outcome < 4:
			c.endTransaction(withKIP890, kgo.TryAbort)
		default:
			c.endTransaction(withKIP890, kgo.TryCommit)
			wantAll = append(wantAll, values...)
			maps.Copy(wantLatest, writes)
			maps.DeleteFunc(wantLatest, func(_, value string) bool { return value == "" })
		}

		gotLatest := map[string]string{}
		for _, record := range c.records("latest") {
			value := string(record.Value)
			gotLatest[string(record.Key)] = value
			if record.Value == nil {
				delete(gotLatest, string(record.Key))
			} else if offset, seen := offsetsByValue[value]; seen && offset != record.Offset {
				t.Fatalf("round %d: %s has moved from offset %d to %d", round, value, offset, record.Offset)
			}
			offsetsByValue[value] = record.Offset
		}
		must(t, c.err)
		if !maps.Equal(gotLatest, wantLatest) {
			t.Fatalf("round %d: got %v, want %v", round, gotLatest, wantLatest)
		}
	}
	if got := c.values("all"); !slices.Equal(got, wantAll) {
		t.Errorf("got %v, want %v", got, wantAll)
	}
	if count := len(c.records("latest")); count > 40 {
		t.Errorf("the compacted topic has %d records of 12 keys", count)
	}
}

// Each day has commits on a topic with one busy key, on one whose keys are soon deleted, and on a plain one.
func TestMonthsOfCommitsTakeBoundedSpace(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("position", "segment.bytes", "500", "cleanup.policy", "compact")
	c.createTopic("churn", "segment.bytes", "500", "cleanup.policy", "compact")
	c.createTopic("plain", "segment.bytes", "500")
	var peaks [2]int64
	const days = 90
	for today := range days {
		for i := range 2 {
			key := fmt.Sprint(today, ".", i)
			c.produce(withKIP890, "position", "key", key)
			c.produce(withKIP890, "churn", key, key)
			c.produce(withKIP890, "churn", key, "")
			c.commit("plain", key, key)
		}
		c.cleanAfter(time.Duration(today) * day)
		peaks[2*today/days] = max(peaks[2*today/days], c.diskUsage())
	}
	if peaks[1] > peaks[0]*5/4 {
		t.Errorf("the topics took up to %d bytes in the first half, and %d in the second", peaks[0], peaks[1])
	}
	// kfake's memory is an index of the batches that it holds.
	if held := c.broker.cluster.PartitionInfo("position", 0).NumBytes; held > 1000 {
		t.Errorf("kfake holds %d bytes of a topic whose segments have 500", held)
	}
	c.restart()
	if end := c.offsetAt("plain", latestOffset); end != days*4 {
		t.Errorf("the plain topic ends at %d, want %d", end, days*4)
	}
}

func TestCompactionWaitsForItsLagAndKeepsTombstones(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("t", "segment.bytes", "200", "cleanup.policy", "compact", "min.compaction.lag.ms", "3600000")
	c.commit("t", "deleted", "old")
	c.commit("t", "deleted", "")
	// The same key is written again and again, so that every round finds enough to compact.
	valuesAfter := func(elapsed time.Duration) (values []string) {
		c.commitNumbers("t", 8)
		c.cleanAfter(elapsed)
		for _, record := range c.records("t") {
			if string(record.Key) == "deleted" {
				values = append(values, string(record.Value))
			}
		}
		return values
	}
	for _, step := range []struct {
		elapsed time.Duration
		want    []string
	}{{time.Minute, []string{"old", ""}}, {30 * day, []string{""}}, {30*day + day/2, []string{""}}, {32 * day, nil}} {
		if got := valuesAfter(step.elapsed); !slices.Equal(got, step.want) || c.err != nil {
			t.Errorf("after %s: got %q (%v), want %q", step.elapsed, got, c.err, step.want)
		}
	}
}

func TestRetentionSparesWhatAGroupHasNotRead(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("a", "segment.bytes", "200", "retention.ms", "1")
	c.commitNumbers("a", 20)
	startAfter := func(elapsed time.Duration, groupOffset int64) int64 {
		c.produce(withKIP890, "a", "key", "more")
		c.sendOffset(groupOffset)
		c.endTransaction(withKIP890, kgo.TryCommit)
		c.cleanAfter(elapsed)
		return c.offsetAt("a", earliestOffset)
	}
	if start := startAfter(retentionDelay/2, 30); start != 0 {
		t.Errorf("just after the start the topic begins at %d", start)
	}
	if start := startAfter(day, 11); start == 0 || start > 11 {
		t.Errorf("with a group at 11 the topic begins at %d", start)
	}
	start := startAfter(day, 40)
	if start <= 30 || start > 40 {
		t.Errorf("with a group at 40 the topic begins at %d", start)
	}
	c.restart()
	if got := c.offsetAt("a", earliestOffset); got != start {
		t.Errorf("after a restart the topic begins at %d, want %d", got, start)
	}
	c.fetch("a", start-1)
	if !errors.Is(c.err, kerr.OffsetOutOfRange) {
		t.Errorf("a fetch below the start got %v", c.err)
	}
}

func TestRetentionBySize(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("a", "segment.bytes", "200", "retention.bytes", "500")
	c.commitNumbers("a", 40)
	c.cleanAfter(time.Hour)
	if values := c.values("a"); len(values) < 7 || len(values) > 12 || values[len(values)-1] != "39" {
		t.Errorf("got %v, want the latest records of about 500 bytes", values)
	}
}

func TestDeletedRecordsAndTopicsStayDeleted(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("a", "segment.bytes", "200")
	c.commitNumbers("a", 20)
	c.cleanAfter(0)
	for _, step := range []struct{ offset, wantCount int64 }{{10, 15}, {latestOffset, 0}} {
		topic := kmsg.DeleteRecordsRequestTopic{Topic: "a", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: step.offset}}}
		call(c.wireClient, 2, &kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{topic}},
			func(response *kmsg.DeleteRecordsResponse) int16 { return response.Topics[0].Partitions[0].ErrorCode })
		c.cleanAfter(0)
		c.restart()
		if values, end := c.values("a"), c.offsetAt("a", latestOffset); int64(len(values)) != step.wantCount || end != 40 {
			t.Errorf("after a deletion up to %d the topic has %v, and ends at %d", step.offset, values, end)
		}
	}

	call(c.wireClient, 4, &kmsg.DeleteTopicsRequest{TopicNames: []string{"a"}},
		func(response *kmsg.DeleteTopicsResponse) int16 { return response.Topics[0].ErrorCode })
	c.createTopic("a")
	c.commit("a", "key", "new")
	c.cleanAfter(0)
	folders, err := os.ReadDir(filepath.Join(c.dir, archivesDir))
	if values := c.values("a"); !slices.Equal(values, []string{"new"}) || len(folders) > 0 || err != nil {
		t.Errorf("the new topic has %v (%v), and the archives are %v (%v)", values, c.err, folders, err)
	}
}

func TestOffsetsAreFoundByTime(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("a", "segment.bytes", "200")
	for i := range 8 {
		c.commit("a", "key", fmt.Sprint(i))
		time.Sleep(3 * time.Millisecond)
	}
	c.cleanAfter(0)
	records := c.records("a")
	for _, record := range records {
		if offset := c.offsetAt("a", record.Timestamp.UnixMilli()); offset != record.Offset {
			t.Errorf("the time of offset %d leads to %d", record.Offset, offset)
		}
	}
	if offset := c.offsetAt("a", time.Now().Add(time.Hour).UnixMilli()); offset != -1 || len(records) != 8 || c.err != nil {
		t.Errorf("the future leads to %d, on a topic of %d records (%v)", offset, len(records), c.err)
	}
}

func TestADamagedArchiveHaltsTheBroker(t *testing.T) {
	c := startCleaned(t)
	c.createTopic("a", "segment.bytes", "200")
	c.commitNumbers("a", 8)
	c.cleanAfter(0)
	files, err := filepath.Glob(filepath.Join(c.dir, archivesDir, "*", "1"+archiveExtension))
	must(t, err)
	must(t, os.Truncate(files[0], 70))
	values := c.values("a")
	if err := c.broker.Close(); c.err == nil || err == nil || !strings.Contains(err.Error(), files[0]+" is damaged") {
		t.Errorf("the client got %v and %v, and the broker ended with %v", values, c.err, err)
	}
}

// Both client libraries read partitions whose compressed batches have lost some of their records.
func TestClientsReadCompactedPartitions(t *testing.T) {
	c := startCleaned(t)
	addr := c.broker.Addr()
	const partitions, keys = 3, 3000
	must(t, ensureTopics(addr, kafka.Topic{
		Name: "t", Partitions: partitions, Compacted: true, Settings: map[string]string{"segment.bytes": "20000"},
	}))
	client := testenv.KafkaClient(t, addr)
	random := rand.New(rand.NewPCG(5, 6))
	want := map[string]string{}
	for range 30 {
		records := make([]kafka.Record, 1000)
		for i := range records {
			key, value := fmt.Sprint(random.IntN(keys)), fmt.Sprintf("%x%x%080d", random.Uint64(), random.Uint64(), 0)
			want[key] = value
			records[i] = kafka.Record{Topic: "t", Key: []byte(key), Value: []byte(value)}
		}
		must(t, client.Send(t.Context(), records...))
	}
	c.cleanAfter(0)
	for library, records := range map[string][]kafka.Record{
		"franz-go":   testenv.ReadTopic(t, addr, "t"),
		"librdkafka": testenv.ReadTopics(t, addr, "t", testenv.ReadCommitted),
	} {
		got := map[string]string{}
		for _, record := range records {
			got[string(record.Key)] = string(record.Value)
		}
		if !maps.Equal(got, want) || len(records) > 2*keys {
			t.Errorf("%s read %d records of %d keys, want the latest of %d", library, len(records), len(got), len(want))
		}
	}
}

func TestEarlierReleasesRefuseTheFolderFromItsFirstStart(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		must(t, mustStart(t, dir).Close())
		content, err := os.ReadFile(filepath.Join(dir, legacyCommitFile))
		must(t, err)
		// This is how those releases read the file.
		if _, err := binary.Decode(content, binary.BigEndian, new(legacyCommit)); err == nil || len(content) == 0 {
			t.Errorf("%q would be accepted", content)
		}
	}
}

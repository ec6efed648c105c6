//go:build peers

package bench

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

const (
	wordsPerLine = 10
	vocabulary   = 10_000
	warmLines    = 200_000
	allLines     = 1_500_000
	// Kafka Streams is timed on a share. Tuned, it needs enough to outweigh the wait for its last commits.
	streamsLines = 150_000
	tunedLines   = 750_000
)

func (b *bench) words(t *testing.T) {
	run := func(t *testing.T, lines int, start func(prefix string) *testenv.Process) figures {
		prefix := testenv.Name("bench") + "-"
		input := newTopic(t, b.brokers, kafka.Topic{Name: prefix + "countin"})
		output := newTopic(t, b.brokers, kafka.Topic{Name: prefix + "countout", Compacted: true})
		f := timeCount(t, start(prefix), input, output, scaled(lines))
		f[share] = 100 * float64(lines) / allLines
		return f
	}
	field := bothSettings("streams", func(t *testing.T, tuned bool) figures {
		lines := streamsLines
		if tuned {
			lines = tunedLines
		}
		return run(t, lines, func(prefix string) *testenv.Process { return startStreams(t, b.brokers, prefix, tuned) })
	})
	b.compete(t, "words", rate, append(field, contestant{name: ours, run: func(t *testing.T) figures {
		return run(t, allLines, func(prefix string) *testenv.Process {
			return testenv.Start(t, "text", "words", "--kafka", b.brokers, "--prefix", prefix, "--listen", testenv.FreeAddr(t))
		})
	}})...)
}

func startStreams(t *testing.T, brokers, prefix string, tuned bool) *testenv.Process {
	settings := []string{"bootstrap.servers=" + brokers, "application.id=" + prefix + "count", "processing.guarantee=exactly_once_v2", "state.dir=" + t.TempDir()}
	var jvm []string
	if tuned {
		jvm = tunedJVM
		settings = append(append(settings, tunedProducer("producer.", false)...), "commit.interval.ms=1000", "num.stream.threads=2",
			"statestore.cache.max.bytes=67108864", "dsl.store.suppliers.class=org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers")
	}
	program, err := filepath.Abs(filepath.Join(*source, "test/bench/testdata/WordCount.java"))
	check(t, err)
	return peer.Java(t, "streams", append(jvm, program, peer.Properties(t, settings...), prefix+"countin", prefix+"countout")...)
}

// timeCount feeds a counter a batch to warm up on, and then the lines that are
// timed. They become visible at once, as one transaction, and the time runs
// until the committed counts add up to all the words.
func timeCount(t *testing.T, p *testenv.Process, input, output *topic, lines int) figures {
	warm := scaled(warmLines)
	got, want := map[string]int64{}, map[string]int64{}
	var counted, records atomic.Int64
	followed := make(chan error, 1)
	go func() {
		followed <- output.follow(t.Context(), func(r *kgo.Record) bool {
			if !r.Attrs.IsControl() {
				count := int64(binary.BigEndian.Uint64(r.Value))
				records.Add(1)
				counted.Add(count - got[string(r.Key)])
				got[string(r.Key)] = count
			}
			return int(counted.Load()) < (warm+lines)*wordsPerLine
		})
	}()

	client := newFranz(t, input)
	sendLines(t, client, warm, want)
	await(t, p, lookEvery, func() bool { return int(counted.Load()) >= warm*wordsPerLine })
	before := records.Load()
	sendLines(t, client, lines, want)
	from := moment{at: time.Now(), cpu: cpuSeconds(p.Pid())}
	check(t, <-followed)
	f := from.until(moment{at: time.Now(), cpu: cpuSeconds(p.Pid())}, lines, p)
	if !maps.Equal(got, want) {
		t.Fatalf("the counts of %d words are not those of the input's %d", len(got), len(want))
	}
	f[emitted] = float64(records.Load()-before) / float64(lines) * 1000
	return f
}

// sendLines commits lines of words that follow Zipf's law, and adds them to counts.
func sendLines(t *testing.T, client *kgo.Client, lines int, counts map[string]int64) {
	spellings, tally := make([]string, vocabulary), make([]int64, vocabulary)
	for i := range spellings {
		spelling := []byte(strconv.FormatInt(int64(i)*7919+100, 26))
		for k, digit := range spelling {
			if digit <= '9' {
				spelling[k] = digit - '0' + 'q'
			}
		}
		spellings[i] = string(spelling)
	}
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.07, 1, vocabulary-1)
	check(t, client.BeginTransaction())
	for range lines {
		line := make([]byte, 0, 8*wordsPerLine)
		for range wordsPerLine {
			word := zipf.Uint64()
			line = append(append(line, spellings[word]...), ' ')
			tally[word]++
		}
		line[0], line[len(line)-1] = line[0]-'a'+'A', '.'
		client.Produce(t.Context(), kgo.SliceRecord(line), nil)
	}
	check(t, commitFranz(t.Context(), client))
	for i, n := range tally {
		if n > 0 {
			counts[spellings[i]] += n
		}
	}
}

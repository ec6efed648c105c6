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
	// Kafka Streams is timed on a part of the input. When tuned, it needs enough lines to outweigh the wait for its last commits.
	streamsLines = 150_000
	tunedLines   = 750_000
)

func (b *bench) measureWordCount(t *testing.T) {
	run := func(t *testing.T, lines int, start func(prefix string) *testenv.Process) figures {
		prefix := testenv.Name("bench") + "-"
		input := newTopic(t, b.brokers, kafka.Topic{Name: prefix + "countin"})
		output := newTopic(t, b.brokers, kafka.Topic{Name: prefix + "countout", Compacted: true})
		measured := timeCount(t, start(prefix), input, output, scaled(lines))
		measured[inputShare] = 100 * float64(lines) / allLines
		return measured
	}
	contestants := bothSettings("streams", func(t *testing.T, chosen setting) figures {
		lines := streamsLines
		if chosen == tuned {
			lines = tunedLines
		}
		return run(t, lines, func(prefix string) *testenv.Process { return startStreams(t, b.brokers, prefix, chosen) })
	})
	contestants = append(contestants, contestant{name: heaviside, run: func(t *testing.T) figures {
		return run(t, allLines, func(prefix string) *testenv.Process {
			return testenv.Start(t, "text", "words", "--kafka", b.brokers, "--prefix", prefix, "--listen", testenv.FreeAddr(t))
		})
	}})
	b.compete(t, "words", rate, contestants...)
}

func startStreams(t *testing.T, brokers, prefix string, chosen setting) *testenv.Process {
	settings := []string{
		"bootstrap.servers=" + brokers, "application.id=" + prefix + "count", "processing.guarantee=exactly_once_v2", "state.dir=" + t.TempDir(),
	}
	var jvm []string
	if chosen == tuned {
		jvm = tunedJVM
		settings = append(settings, tunedForThroughput("producer.")...)
		settings = append(settings, "commit.interval.ms=1000", "num.stream.threads=2", "statestore.cache.max.bytes=67108864",
			"dsl.store.suppliers.class=org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers")
	}
	program, err := filepath.Abs(filepath.Join(*source, "test/bench/testdata/WordCount.java"))
	must(t, err)
	return peer.Java(t, "streams", append(jvm, program, peer.Properties(t, settings...), prefix+"countin", prefix+"countout")...)
}

// timeCount sends a word counter some lines to warm up on, and then the lines that are timed. Those become
// visible all at once, as one transaction. The time runs until the committed counts add up to all the words.
func timeCount(t *testing.T, process *testenv.Process, input, output *topic, lines int) figures {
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
	await(t, process, pollInterval, func() bool { return int(counted.Load()) >= warm*wordsPerLine })
	before := records.Load()
	sendLines(t, client, lines, want)
	from := progress{at: time.Now(), cpu: cpuSeconds(process.Pid())}
	must(t, <-followed)
	to := progress{at: time.Now(), cpu: cpuSeconds(process.Pid())}
	measured := from.figuresUntil(to, lines, process)
	if !maps.Equal(got, want) {
		t.Fatalf("the counts of %d words are not those of the input's %d", len(got), len(want))
	}
	measured[emitted] = float64(records.Load()-before) / float64(lines) * 1000
	return measured
}

// spellWord returns the i-th word of the vocabulary. It writes a number in base 26, and turns the digits 0 to 9 into the letters q to z.
func spellWord(i int) string {
	spelling := []byte(strconv.FormatInt(int64(i)*7919+100, 26))
	for k, digit := range spelling {
		if digit <= '9' {
			spelling[k] = digit - '0' + 'q'
		}
	}
	return string(spelling)
}

// sendLines commits lines of words that follow Zipf's law, and adds the words to counts.
func sendLines(t *testing.T, client *kgo.Client, lines int, counts map[string]int64) {
	spellings := make([]string, vocabulary)
	for i := range spellings {
		spellings[i] = spellWord(i)
	}
	uses := make([]int64, vocabulary)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.07, 1, vocabulary-1)
	must(t, client.BeginTransaction())
	for range lines {
		line := make([]byte, 0, 8*wordsPerLine)
		for range wordsPerLine {
			word := zipf.Uint64()
			line = append(append(line, spellings[word]...), ' ')
			uses[word]++
		}
		line[0] = line[0] - 'a' + 'A' // a sentence starts with a capital
		line[len(line)-1] = '.'
		client.Produce(t.Context(), kgo.SliceRecord(line), nil)
	}
	must(t, commitFranz(t.Context(), client))
	for i, n := range uses {
		if n > 0 {
			counts[spellings[i]] += n
		}
	}
}

package text

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka"
	"heaviside/pipeline"
	"heaviside/test/testenv"
)

// A deployment is a set of topics of four partitions, apart from those of other tests.
type deployment struct {
	*testing.T
	brokers, prefix string
}

func deploy(t *testing.T) deployment {
	return deployment{t, testenv.Kafka(t), testenv.Name("text") + "-"}
}

func (d deployment) args(args ...string) []string {
	return append(args, "--kafka", d.brokers, "--prefix", d.prefix, "--partitions", "4")
}

// An instance is one process of `heaviside text`.
type instance struct {
	*testenv.Process
	url string
}

func (d deployment) start(args ...string) instance {
	addr := testenv.FreeAddr(d)
	return instance{testenv.Start(d, d.args(append([]string{"text", "--listen", addr}, args...)...)...), "http://" + addr}
}

// call decodes the answer into reply, and fails on any status but 200. headers has names and values in turn.
func (p instance) call(method, path, body string, reply any, headers ...string) error {
	request, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	// This is what curl -d sends. The body must still be taken as it is.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: status %d, %s (%w)", method, path, response.StatusCode, data, err)
	}
	return json.Unmarshal(data, reply)
}

func (d deployment) awaitReady(p instance) {
	d.Helper()
	testenv.Eventually(d, func() error { return p.call(http.MethodGet, "/readyz", "", new(any)) })
}

func (d deployment) send(p instance, method, path, body string, headers ...string) (response sendResponse) {
	d.Helper()
	if err := p.call(method, path, body, &response, headers...); err != nil {
		d.Fatal(err)
	}
	return response
}

// expectJSON waits until a GET of path returns want.
func expectJSON[T comparable](d deployment, p instance, path string, want T) {
	d.Helper()
	testenv.Eventually(d, func() error {
		var got T
		if err := p.call(http.MethodGet, path, "", &got); err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%s gives %v, want %v", path, got, want)
		}
		return nil
	})
}

// produce sends values as another Kafka client would.
func (d deployment) produce(topic string, values ...string) {
	d.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(d.brokers), kgo.DefaultProduceTopic(d.prefix+topic))
	if err != nil {
		d.Fatal(err)
	}
	defer client.Close()
	for _, value := range values {
		if err := client.ProduceSync(d.Context(), kgo.StringRecord(value)).FirstErr(); err != nil {
			d.Fatal(err)
		}
	}
}

// read returns the committed records that a topic holds now.
func (d deployment) read(topic string) []kafka.Record {
	d.Helper()
	return testenv.ReadTopic(d, d.brokers, d.prefix+topic)
}

// expectValues waits until a topic holds exactly these values, and returns its records.
func (d deployment) expectValues(topic string, want ...string) (records []kafka.Record) {
	d.Helper()
	slices.Sort(want)
	testenv.Eventually(d, func() error {
		records = d.read(topic)
		var got []string
		for _, r := range records {
			got = append(got, string(r.Value))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s holds %q, want %q", topic, got, want)
		}
		return nil
	})
	return records
}

func TestEveryPipelineOnKafka(t *testing.T) {
	t.Parallel()
	env := deploy(t)
	server := env.start("--rename", "uppercasetopic="+env.prefix+"loud")
	env.awaitReady(server)

	// The bad records come first, so what follows shows that each pipeline goes on.
	env.produce("json-input", `{"pinnumber":`, `{"pinnumber": 500}`)
	env.produce("input-topic", `{"productId":"7"}`, `{"productId":"7","text":"Terrible.","id":"x"}`)
	env.produce("countin", "bad \xff", "L'été, l'ÉTÉ")

	env.send(server, http.MethodGet, "/api/v1/kafka/publish?message="+url.QueryEscape("one\nlevel=ERROR \x1b[2J\u009b"), "")
	env.send(server, http.MethodPost, "/api/v1/kafka/publish", "message=two")
	server.WaitLog(t, `text="one\nlevel=ERROR \x1b[2J\u009b"`)
	server.WaitLog(t, "text=two")

	env.send(server, http.MethodPost, "/api/messages/send", "Hello a+b=100% TEST testing")
	env.send(server, http.MethodPost, "/api/messages/send", "hello")
	env.expectValues("outputtopic", "a+b=100% testing", "")
	env.expectValues("loud", "HELLO A+B=100% TEST TESTING", "HELLO")
	server.WaitLog(t, `text="a+b=100% testing"`)
	server.WaitLog(t, `text=""`)

	for _, body := range []string{`{"pinnumber":100}`, `{"other":1}`, `{ "pinnumber": 101 }`} {
		env.send(server, http.MethodPost, "/api/json/send", body)
	}
	env.expectValues("json-filtered", `{"pinnumber": 500}`, `{ "pinnumber": 101 }`)

	env.send(server, http.MethodPost, "/api/words/send", "l'été send")
	expectJSON(env, server, "/api/words?top=2", [2]wordCount{{"l'été", 3}, {"send", 1}})
	expectJSON(env, server, "/api/words/L%27%c3%a9t%C3%A9", wordCount{"l'été", 3})
	expectJSON(env, server, "/api/words/bad", wordCount{"bad", 0})

	response := env.send(server, http.MethodPost, "/api/reviews/send", `{"productId":"123","customerId":"456","text":"I love it"}`)
	if response.judgement != (judgement{Sentiment: "Positive"}) {
		t.Errorf("the sender was told %+v", response.judgement)
	}
	id := response.ID
	judged := env.expectValues("positive-reviews-topic",
		`{"customerId":"456","id":"`+id+`","productId":"123","sentiment":"Positive","text":"I love it"}`)
	if uuid.Validate(id) != nil || string(judged[0].Key) != id {
		t.Errorf("the id is %q and the key %q", id, judged[0].Key)
	}
	server.WaitLog(t, id)
	expectJSON(env, server, "/api/reviews/stats", stats{Positive: 1, Negative: 1})
	expectJSON(env, server, "/api/reviews/stats?productId=7", stats{Negative: 1})

	reasons := map[string]string{`{"pinnumber":`: "malformed JSON", `{"productId":"7"}`: "missing", "bad \xff": "UTF-8"}
	for _, r := range env.expectValues(deadLetterTopic, slices.Collect(maps.Keys(reasons))...) {
		if reason := string(r.Header(pipeline.ReasonHeader)); !strings.Contains(reason, reasons[string(r.Value)]) {
			t.Errorf("the reason for %q is %q", r.Value, reason)
		}
	}

	cmd := testenv.Command(t, env.args("send", "reviews")...)
	cmd.Stdin = strings.NewReader("\ufeff{\"text\":\"Great\"}\r\n\r\n{oops\r\n{\"text\":\"shit\"}")
	sender := testenv.StartCommand(t, cmd)
	err := sender.Wait()
	stderr := sender.Stderr()
	if err == nil || !strings.Contains(stderr, "line 3: malformed JSON") || !strings.Contains(stderr, "sent 2 to") {
		t.Errorf("send ended with %v and said %q", err, stderr)
	}
	expectJSON(env, server, "/api/reviews/stats", stats{Positive: 2, Negative: 1, Rejected: 1})

	const retried = `{"reviewText":"It is a lamp.","asin":"B1","overall":1}`
	first := env.send(server, http.MethodPost, "/api/reviews/send", retried, "Idempotency-Key", "a")
	retry := env.send(server, http.MethodPost, "/api/reviews/send", retried, "Idempotency-Key", "a")
	other := env.send(server, http.MethodPost, "/api/reviews/send", retried, "Idempotency-Key", "b")
	if first != retry || other.ID == first.ID || first.Sentiment != "Negative" {
		t.Errorf("the replies are %+v, %+v on a retry, and %+v with another key", first, retry, other)
	}
	env.awaitRepeats(server, 1)
	server.WaitLog(t, `not counted again" count=1`)
	expectJSON(env, server, "/api/reviews/stats?productId=B1", stats{Negative: 2})
	if err := server.Stop(); err != nil {
		t.Errorf("stopping: %v", err)
	}
}

// A feeder streams seeded words and reviews through `heaviside send`, and knows the right totals.
type feeder struct {
	random         *rand.Rand
	words, reviews io.WriteCloser
	senders        []*testenv.Process
	counts         map[string]int64
	stats          map[string]stats
	sent           int
	// file has every review that was fed.
	file strings.Builder
}

func (d deployment) startFeeder() *feeder {
	f := &feeder{random: rand.New(rand.NewPCG(3, 4)), counts: map[string]int64{}, stats: map[string]stats{}}
	startSender := func(pipelineName string) io.WriteCloser {
		cmd := testenv.Command(d, d.args("send", pipelineName)...)
		stdin, err := cmd.StdinPipe()
		if err != nil {
			d.Fatal(err)
		}
		f.senders = append(f.senders, testenv.StartCommand(d, cmd))
		return stdin
	}
	f.words = startSender("words")
	f.reviews = startSender("reviews")
	return f
}

// feed sends a little more. A write fails only if its sender has died, which finish reports.
func (f *feeder) feed() {
	texts := [...]string{
		positive: "I love it",
		negative: "Not good",
		neutral:  "The parcel arrived on Tuesday.",
		rejected: "What a shitty thing",
	}
	for range 10 {
		for range 8 {
			word := fmt.Sprint("w", f.random.IntN(300))
			f.counts[word]++
			fmt.Fprint(f.words, strings.ToUpper(word), ", ")
		}
		fmt.Fprintln(f.words)
		result := verdict(f.random.IntN(len(texts)))
		product := fmt.Sprint(f.random.IntN(5))
		for _, key := range []string{"", product} {
			f.stats[key] = f.stats[key].plus(statsOfOne(result))
		}
		fmt.Fprintf(io.MultiWriter(&f.file, f.reviews), "{\"productId\":%q,\"text\":%q}\n", product, texts[result])
		f.sent++
	}
}

func (f *feeder) finish(t *testing.T) {
	f.words.Close()
	f.reviews.Close()
	for _, sender := range f.senders {
		if err := sender.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

// committedRecords returns how many records a process has committed in a group.
func (d deployment) committedRecords(p instance, group string) float64 {
	return p.metric(`heaviside_text_records_total{group="` + d.prefix + group + `"}`)
}

func (d deployment) awaitRepeats(p instance, want int) {
	d.Helper()
	testenv.Eventually(d, func() error {
		if got := p.metric("heaviside_text_repeated_reviews_total"); got != float64(want) {
			return fmt.Errorf("%v reviews were dropped as repeats, want %d", got, want)
		}
		return nil
	})
}

func (p instance) metric(series string) (count float64) {
	response, err := http.Get(p.url + "/metrics")
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	if _, rest, ok := strings.Cut(string(metrics), "\n"+series); ok {
		_, _ = fmt.Sscan(rest, &count)
	}
	return count
}

// feedUntilWorking keeps the streams going until each process has committed more in every counting step.
func (d deployment) feedUntilWorking(f *feeder, processes ...instance) {
	d.Helper()
	for _, p := range processes {
		for _, group := range []string{"text-words", "text-words-sum", "text-reviews", "text-reviews-dedup", "text-reviews-sum"} {
			before := d.committedRecords(p, group)
			testenv.Eventually(d, func() error {
				f.feed()
				if d.committedRecords(p, group) <= before {
					return fmt.Errorf("%s has done no work in group %s", p.url, group)
				}
				return nil
			})
		}
	}
}

func TestCountsAreExactThroughRebalancesAndAKill(t *testing.T) {
	t.Parallel()
	env := deploy(t)
	source := env.startFeeder()
	victim := env.start("words", "reviews")
	env.feedUntilWorking(source, victim)
	survivor := env.start("words", "reviews")
	env.feedUntilWorking(source, survivor, victim)
	for range 30 {
		source.feed()
	}
	env.feedUntilWorking(source, victim)
	victim.Kill()
	successor := env.start("words", "reviews")
	env.feedUntilWorking(source, successor, survivor)
	source.finish(t)

	// The whole file is sent again, to processes that have restored its fingerprints from Kafka.
	again := testenv.Command(t, env.args("send", "reviews")...)
	again.Stdin = strings.NewReader(source.file.String())
	if err := testenv.StartCommand(t, again).Wait(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		const repeats = "heaviside_text_repeated_reviews_total"
		if got := survivor.metric(repeats) + successor.metric(repeats); got < float64(source.sent) {
			return fmt.Errorf("%v of %d reviews were dropped as repeats", got, source.sent)
		}
		return nil
	})

	for _, server := range []instance{survivor, successor} {
		for product, want := range source.stats {
			expectJSON(env, server, strings.TrimSuffix("/api/reviews/stats?productId="+product, "?productId="), want)
		}
		testenv.Eventually(t, func() error {
			var got []wordCount
			if err := server.call(http.MethodGet, "/api/words?top=1000", "", &got); err != nil {
				return err
			}
			if want := mostFrequent(maps.All(source.counts), 1000, anyWord); !slices.Equal(got, want) {
				return fmt.Errorf("the counts are %v, want %v", got, want)
			}
			return nil
		})
	}

	published := map[string]int64{}
	for _, r := range env.read("countout") {
		count, err := pipeline.Int64().Decode(r.Value)
		if err != nil || count <= published[string(r.Key)] {
			t.Fatalf("the count of %s went from %d to %d (%v)", r.Key, published[string(r.Key)], count, err)
		}
		published[string(r.Key)] = count
	}
	if !maps.Equal(published, source.counts) {
		t.Errorf("countout ends at %v, want %v", published, source.counts)
	}
	ids := map[string]bool{}
	records := 0
	for _, name := range verdictNames {
		for _, r := range env.read(name + "-reviews-topic") {
			ids[string(r.Key)] = true
			records++
		}
	}
	if records != source.sent || len(ids) != source.sent {
		t.Errorf("%d reviews came out as %d records with %d ids", source.sent, records, len(ids))
	}
}

package text

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/sentiment"
)

// maxJudged bounds a judged review's record, in bytes, a little under Kafka's default limit.
const maxJudged = 1_000_000

// A verdict says where a review goes.
type verdict int

const (
	positive verdict = iota
	negative
	neutral
	rejected
)

var verdictNames = [...]string{positive: "positive", negative: "negative", neutral: "neutral", rejected: "rejected"}

var verdictOf = map[sentiment.Label]verdict{sentiment.Positive: positive, sentiment.Negative: negative, sentiment.Neutral: neutral}

func buildReviews(b *builder, input string) error {
	j := &judge{blockList: b.cfg.BlockList, stats: reviewStats(b.name("text-reviews-repartition"))}
	outputs := []kafka.Topic{{Name: j.stats.Topic}}
	for v, name := range verdictNames {
		topic := name + "-reviews-topic"
		j.topics[v] = b.name(topic)
		outputs = append(outputs, kafka.Topic{Name: j.topics[v]})
		b.logEach("text-reviews-"+name+"-log", topic)
	}
	addStep(b, "text-reviews", input, loop.Step[keyedReview, loop.None]{
		Outputs: outputs, Decode: decodeReview, Handle: j.handle, Flush: j.stats.Flush,
	})
	state := b.name("text-reviews-state")
	b.runners = append(b.runners, loop.New(j.stats.Fold(b.name("text-reviews-sum"), state, b.name(deadLetters))))

	all := addTotals(b, state, j.stats.Decode)
	b.queries["/api/reviews/stats"] = func(c echo.Context) error {
		view, err := all.current()
		if err != nil {
			return err
		}
		found, _ := view.Get(statsKey(c.QueryParam("productId")))
		return c.JSON(http.StatusOK, found)
	}
	return nil
}

// A judge sends each review to the topic of its verdict, and counts it in the same transaction.
type judge struct {
	blockList *blocklist.List
	topics    [len(verdictNames)]string
	stats     *loop.Repartition[stats]
}

func (j *judge) handle(t *loop.Task[loop.None], r keyedReview) error {
	v := j.decide(r.review)
	out := kafka.Record{Topic: j.topics[v], Key: r.key, Value: marshal(r.fields), Headers: r.headers}
	// Kafka would refuse the record only after it had been counted.
	if size(out) > maxJudged {
		return fmt.Errorf("the judged review is over the limit of %d bytes", maxJudged)
	}
	t.Emit(out)
	j.stats.Add(t, []byte(statsKey("")), oneOf(v))
	if r.productID != "" {
		j.stats.Add(t, []byte(statsKey(r.productID)), oneOf(v))
	}
	return nil
}

// decide writes the sentiment, or the reason for rejection, into the review. A sender cannot supply either.
func (j *judge) decide(r *review) verdict {
	delete(r.fields, "sentiment")
	delete(r.fields, "reason")
	if word, found := j.blockList.Find(r.text); found {
		r.set("reason", "inappropriate language: "+word)
		return rejected
	}
	label := sentiment.Embedded().Judge(r.text)
	r.set("sentiment", string(label))
	return verdictOf[label]
}

func size(r kafka.Record) int {
	const headerOverhead = 10 // two lengths
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value) + headerOverhead
	}
	return n
}

type stats struct {
	Positive int64 `json:"positive"`
	Negative int64 `json:"negative"`
	Neutral  int64 `json:"neutral"`
	Rejected int64 `json:"rejected"`
}

func oneOf(v verdict) stats {
	return [...]stats{positive: {Positive: 1}, negative: {Negative: 1}, neutral: {Neutral: 1}, rejected: {Rejected: 1}}[v]
}

// statsKey names the counts of one product, or with no id those of all reviews.
func statsKey(productID string) string {
	if productID == "" {
		return "all"
	}
	return "product:" + productID
}

func reviewStats(topic string) *loop.Repartition[stats] {
	return &loop.Repartition[stats]{
		Topic: topic,
		Merge: func(a, b stats) stats {
			return stats{a.Positive + b.Positive, a.Negative + b.Negative, a.Neutral + b.Neutral, a.Rejected + b.Rejected}
		},
		Encode: func(s stats) []byte { return marshal(s) },
		Decode: func(b []byte) (s stats, err error) {
			err = json.Unmarshal(b, &s)
			return s, err
		},
	}
}

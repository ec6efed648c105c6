package text

import (
	"context"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/internal/kafka"
	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/sentiment"
)

// maxClassifiedBytes limits the record of a classified review. It is a little under Kafka's default limit.
const maxClassifiedBytes = 1_000_000

// A verdict is the class of a review, and decides its output topic.
type verdict int

const (
	positive verdict = iota
	negative
	neutral
	rejected // the review has a blocked word
)

var verdictNames = [...]string{positive: "positive", negative: "negative", neutral: "neutral", rejected: "rejected"}

var verdictOf = map[sentiment.Label]verdict{sentiment.Positive: positive, sentiment.Negative: negative, sentiment.Neutral: neutral}

// buildReviews adds a step that classifies reviews, one that logs each verdict's topic, and one that sums the verdicts.
func buildReviews(b *builder, inputTopic string) error {
	repartition := statsRepartition(b.name("text-reviews-repartition"))
	outputs := []pipeline.Topic{{Name: repartition.Topic}}
	var topics [len(verdictNames)]string
	for i, name := range verdictNames {
		topic := name + "-reviews-topic"
		topics[i] = b.name(topic)
		outputs = append(outputs, pipeline.Topic{Name: topics[i]})
		b.logEach("text-reviews-"+name+"-log", topic)
	}
	addStep(b, "text-reviews", inputTopic, pipeline.Pipeline[keyedReview, pipeline.None]{
		Outputs: outputs,
		Decode:  decodeReview,
		NewHandler: func(_ context.Context, task *statelessTask) (pipeline.Handler[keyedReview], error) {
			c := &classifier{blockList: b.cfg.BlockList, topics: topics, task: task, stats: repartition.NewCombiner(task)}
			return pipeline.Handler[keyedReview]{Handle: c.handle, Flush: c.stats.Flush}, nil
		},
	})

	allStats := addTotals(b, repartition, "text-reviews-sum", "text-reviews-state")
	b.queries["/api/reviews/stats"] = func(c echo.Context) error {
		view, err := allStats.view()
		if err != nil {
			return err
		}
		found, _ := view.Get(statsKey(c.QueryParam("productId"))) // an unknown product has all zeros
		return c.JSON(http.StatusOK, found)
	}
	return nil
}

// A classifier sends each review of one partition to the topic of its verdict, and counts it in the same transaction.
type classifier struct {
	blockList *blocklist.List
	// topics has the output topic of each verdict.
	topics [len(verdictNames)]string
	task   *statelessTask
	stats  *pipeline.Combiner[stats]
}

func (c *classifier) handle(r keyedReview) error {
	result := c.classify(r.review)
	record := pipeline.Record{Topic: c.topics[result], Key: r.key, Value: mustMarshal(r.fields), Headers: r.headers}
	// The producer would refuse a large record too, but only after the review had been counted.
	if (*kafka.Record)(&record).Size() > maxClassifiedBytes {
		return fmt.Errorf("the judged review is over the limit of %d bytes", maxClassifiedBytes)
	}
	c.task.Emit(record)
	c.stats.Add([]byte(statsKey("")), statsOfOne(result))
	if r.productID != "" {
		c.stats.Add([]byte(statsKey(r.productID)), statsOfOne(result))
	}
	return nil
}

// classify writes the sentiment, or the reason for rejection, into the review. It removes any that the sender supplied.
func (c *classifier) classify(r *review) verdict {
	delete(r.fields, "sentiment")
	delete(r.fields, "reason")
	result := judge(c.blockList, "", r.text, 0)
	if result.Reason != "" {
		r.set("reason", result.Reason)
		return rejected
	}
	r.set("sentiment", string(result.Sentiment))
	return verdictOf[result.Sentiment]
}

// stats counts reviews by verdict. It is stored, and served, as JSON.
type stats struct {
	Positive int64 `json:"positive"`
	Negative int64 `json:"negative"`
	Neutral  int64 `json:"neutral"`
	Rejected int64 `json:"rejected"`
}

// statsOfOne returns the counts of a single review.
func statsOfOne(v verdict) stats {
	return [...]stats{positive: {Positive: 1}, negative: {Negative: 1}, neutral: {Neutral: 1}, rejected: {Rejected: 1}}[v]
}

func (s stats) plus(other stats) stats {
	return stats{
		Positive: s.Positive + other.Positive,
		Negative: s.Negative + other.Negative,
		Neutral:  s.Neutral + other.Neutral,
		Rejected: s.Rejected + other.Rejected,
	}
}

// statsKey returns the key of one product's counts. An empty productID gives the key of the counts of all reviews.
func statsKey(productID string) string {
	if productID == "" {
		return "all"
	}
	return "product:" + productID
}

func statsRepartition(topic string) pipeline.Repartition[stats] {
	return pipeline.Repartition[stats]{Topic: topic, Merge: stats.plus, Codec: pipeline.JSON[stats]()}
}

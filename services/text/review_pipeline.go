package text

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"heaviside/internal/kafka"
	"heaviside/internal/loglimit"
	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
	"heaviside/services/text/sentiment"
)

// A verdict is the class of a review, and decides its output topic.
type verdict int

const (
	positive verdict = iota
	negative
	neutral
	rejected // the review has a blocked word or a threat
)

var verdictNames = [...]string{positive: "positive", negative: "negative", neutral: "neutral", rejected: "rejected"}

var verdictOf = map[sentiment.Label]verdict{sentiment.Positive: positive, sentiment.Negative: negative, sentiment.Neutral: neutral}

// buildReviews adds two steps that classify reviews, one that logs each verdict's topic, and one that sums the verdicts.
//
// The first step keeps no state, so that the input topic can gain partitions. It classifies the reviews that have no
// fingerprint, and forwards the others to the second step, which classifies those that it has not seen.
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
	newClassifier := func(task emitter) *classifier {
		return &classifier{blockList: b.cfg.BlockList, topics: topics, task: task, stats: repartition.NewCombiner(task)}
	}
	const dedupInput = "text-reviews-dedup-input"
	addStep(b, "text-reviews", inputTopic, textStep{
		Outputs: append(outputs, pipeline.Topic{Name: b.name(dedupInput)}),
		NewHandler: func(_ context.Context, task *statelessTask) (pipeline.Handler[pipeline.Record], error) {
			return classifyOrForward(newClassifier(task), b.cfg.Names.resolve(dedupInput)), nil
		},
	})
	repeats, err := newRepeatsCounter(b.cfg.Metrics)
	if err != nil {
		return err
	}
	repeatsLog, flushLog := loglimit.New(b.cfg.Log)
	onRepeats := func(count int) {
		repeats.Add(float64(count))
		repeatsLog.Info("reviews that were sent before are not counted again", "count", count)
	}
	addStep(b, "text-reviews-dedup", dedupInput, pipeline.Pipeline[pipeline.Record, seenBatch]{
		Outputs: outputs,
		State:   pipeline.State[seenBatch]{Topic: b.name("text-reviews-dedup-state"), Codec: seenBatchCodec},
		NewHandler: func(ctx context.Context, task *pipeline.Task[seenBatch]) (pipeline.Handler[pipeline.Record], error) {
			context.AfterFunc(ctx, flushLog)
			return classifyOnce(newClassifier(task), newSeenSet(task, b.cfg.RepeatWindow, time.Now), onRepeats), nil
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

func newRepeatsCounter(metrics prometheus.Registerer) (prometheus.Counter, error) {
	counter := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "heaviside_text_repeated_reviews_total", Help: "Reviews that were dropped because they had been counted before.",
	})
	if metrics == nil {
		return counter, nil
	}
	if err := metrics.Register(counter); err != nil {
		return nil, fmt.Errorf("register the metric of repeated reviews: %w", err)
	}
	return counter, nil
}

// classifyOrForward returns the handler of the first step.
// Reviews with the same fingerprint have the same id as their key, so they meet on one partition of dedupTopic.
func classifyOrForward(c *classifier, dedupTopic string) pipeline.Handler[pipeline.Record] {
	return pipeline.Handler[pipeline.Record]{
		Handle: func(record pipeline.Record) error {
			if _, ok := fingerprintOf(record); !ok {
				return c.handle(record)
			}
			record.Topic = dedupTopic
			c.task.Emit(record)
			return nil
		},
		Flush: c.stats.Flush,
	}
}

// classifyOnce returns the handler of the second step. It calls onRepeats after each batch from which it dropped reviews.
func classifyOnce(c *classifier, seen *seenSet, onRepeats func(count int)) pipeline.Handler[pipeline.Record] {
	repeats := 0
	return pipeline.Handler[pipeline.Record]{
		Handle: func(record pipeline.Record) error {
			fingerprint, ok := fingerprintOf(record)
			if !ok {
				return c.handle(record)
			}
			if seen.has(fingerprint) {
				repeats++
			} else if err := c.handle(record); err != nil {
				return err
			}
			seen.add(fingerprint)
			return nil
		},
		Flush: func() error {
			if repeats > 0 {
				onRepeats(repeats)
				repeats = 0
			}
			seen.flush()
			return c.stats.Flush()
		},
	}
}

// An emitter is the task of either step.
type emitter interface {
	pipeline.AnyTask
	Emit(pipeline.Record)
}

// A classifier sends each review of one partition to the topic of its verdict, and counts it in the same transaction.
type classifier struct {
	blockList *blocklist.List
	// topics has the output topic of each verdict.
	topics [len(verdictNames)]string
	task   emitter
	stats  *pipeline.Combiner[stats]
}

func (c *classifier) handle(input pipeline.Record) error {
	r, err := decodeReview(input)
	if err != nil {
		return err
	}
	result := c.classify(r.Review)
	record := pipeline.Record{Topic: c.topics[result], Key: r.key, Value: r.JSON(), Headers: r.headers}
	// The producer would refuse a large record too, but only after the review had been counted.
	if err := validateReviewSize((*kafka.Record)(&record)); err != nil {
		return err
	}
	c.task.Emit(record)
	c.stats.Add([]byte(statsKey("")), statsOfOne(result))
	if r.ProductID != "" {
		c.stats.Add([]byte(statsKey(r.ProductID)), statsOfOne(result))
	}
	return nil
}

// classify writes the judgement into the review. A sender's fields that could pass for a judgement are moved aside.
func (c *classifier) classify(r *review.Review) verdict {
	r.MoveAside("sentiment")
	r.MoveAside("judged")
	result := judge(c.blockList, r.Title, r.Text, r.Stars)
	if result.Reason != "" {
		r.Set("reason", jsonobject.String(result.Reason))
		return rejected
	}
	r.Set("sentiment", jsonobject.String(string(result.Sentiment)))
	if result.Judged != nil {
		r.Set("judged", json.RawMessage(strconv.FormatBool(*result.Judged)))
	}
	if result.Language != "" {
		r.Set("language", jsonobject.String(result.Language))
	}
	return verdictOf[result.Sentiment]
}

package kafkasink

import (
	"context"
	"encoding/json"
	"strings"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
)

// reporter publishes progress reports to the position topic. Each report needs the end offsets of
// the message topics. A goroutine looks those up, so that no commit waits for them.
type reporter struct {
	cfg    *Config
	client *kafka.Client
	// publishedFirst is set once a report has been published.
	publishedFirst bool
	// latest holds the one report that waits for the goroutine.
	latest chan progress.TailerReport

	// ctx ends when the reporter is stopped, or with the error of a report that failed.
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func startReporter(ctx context.Context, cfg *Config, client *kafka.Client) *reporter {
	r := &reporter{cfg: cfg, client: client, latest: make(chan progress.TailerReport, 1), done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	go r.run()
	return r
}

func (r *reporter) run() {
	defer close(r.done)
	for retry.Sleep(r.ctx, r.cfg.ReportEvery) {
		select {
		case <-r.ctx.Done():
			return
		case report := <-r.latest:
			if err := r.publish(r.ctx, report); err != nil {
				r.cancel(err)
			}
		}
	}
}

// report publishes the first report at once. Each later one replaces the report that waits, if there is one.
// It returns the error of an earlier report that failed, which is how an idle tailer learns that Kafka is unreachable.
func (r *reporter) report(ctx context.Context, report progress.TailerReport) error {
	if !r.publishedFirst {
		r.publishedFirst = true
		return r.publish(ctx, report)
	}
	select {
	case <-r.latest:
	default:
	}
	r.latest <- report
	return context.Cause(r.ctx)
}

func (r *reporter) publish(ctx context.Context, report progress.TailerReport) error {
	report.Offsets = map[string][]int64{}
	for _, topic := range r.mirroredTopics(report) {
		if report.Offsets[topic] != nil {
			continue
		}
		ends, err := r.client.AllEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		report.Offsets[topic] = ends
	}
	value, err := json.Marshal(report)
	if err != nil {
		return err
	}
	key := r.cfg.ClientID + progress.TailerKeySuffix
	return r.client.Send(ctx, kafka.Record{Topic: r.cfg.PositionTopic, Key: []byte(key), Value: value})
}

// mirroredTopics lists the topics that a mirror could be reading. With a topic
// for each table, those are the topics of the tables that have a snapshot.
func (r *reporter) mirroredTopics(report progress.TailerReport) []string {
	if !format.IsTemplate(r.cfg.Topic) {
		return []string{r.cfg.Topic}
	}
	var topics []string
	for name := range report.Snapshots {
		database, table, _ := strings.Cut(name, ".")
		topics = append(topics, r.cfg.TopicOf(database, table))
	}
	return topics
}

func (r *reporter) stop() {
	r.cancel(nil)
	<-r.done
}

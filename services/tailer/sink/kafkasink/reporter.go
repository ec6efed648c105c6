package kafkasink

import (
	"context"
	"encoding/json"

	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
)

// reporter publishes progress reports to the position topic. A goroutine sends them, so that no commit waits for one.
// They go outside the transactions, because a report on its own is not worth a commit.
type reporter struct {
	cfg    *Config
	client *kafka.Client
	// since is [progress.TailerReport.Since].
	since int64
	// publishedFirst is set once a report has been published.
	publishedFirst bool
	// latest holds the one report that waits for the goroutine.
	latest chan progress.TailerReport

	// ctx ends when the reporter is stopped, or with the error of a report that failed.
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func startReporter(ctx context.Context, cfg *Config, client *kafka.Client, since int64) *reporter {
	r := &reporter{cfg: cfg, client: client, since: since, latest: make(chan progress.TailerReport, 1), done: make(chan struct{})}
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
	report.Since = r.since
	report.Topic = r.cfg.Topic
	report.Format = r.cfg.Format
	value, err := json.Marshal(report)
	if err != nil {
		return err
	}
	key := r.cfg.ClientID + progress.TailerKeySuffix
	return r.client.Send(ctx, kafka.Record{Topic: r.cfg.PositionTopic, Key: []byte(key), Value: value})
}

func (r *reporter) stop() {
	r.cancel(nil)
	<-r.done
}

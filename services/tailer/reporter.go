package tailer

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"heaviside/internal/progress"

	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// The least time between two reports. Without --snapshot there is seldom a listener to hurry for.
const (
	reportEvery     = 20 * time.Millisecond
	idleReportEvery = time.Second
)

// reporter publishes progress beside the stream, so that no commit waits for
// the offsets to be looked up.
type reporter struct {
	cfg    *Config
	client *kafka.Client
	latest chan progress.TailerReport
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func startReporter(ctx context.Context, cfg *Config, client *kafka.Client) *reporter {
	r := &reporter{cfg: cfg, client: client, latest: make(chan progress.TailerReport, 1), done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	pause := reportEvery
	if len(cfg.Snapshot) == 0 {
		pause = idleReportEvery
	}
	go func() {
		defer close(r.done)
		for retry.Sleep(r.ctx, pause) {
			select {
			case <-r.ctx.Done():
			case p := <-r.latest:
				if err := r.send(r.ctx, p); err != nil {
					r.cancel(err)
				}
			}
		}
	}()
	return r
}

// offer replaces the report that waits. It returns the fault of an earlier one,
// which is how an idle tailer learns that Kafka is away.
func (r *reporter) offer(p progress.TailerReport) error {
	select {
	case <-r.latest:
	default:
	}
	r.latest <- p
	return context.Cause(r.ctx)
}

func (r *reporter) send(ctx context.Context, p progress.TailerReport) error {
	p.Offsets = map[string][]int64{}
	for _, topic := range r.topics(p) {
		if p.Offsets[topic] != nil {
			continue
		}
		ends, err := r.client.AllEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		p.Offsets[topic] = ends
	}
	value, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return r.client.Send(ctx, kafka.Record{Topic: r.cfg.PositionTopic, Key: []byte(r.cfg.ClientID + progress.TailerKeySuffix), Value: value})
}

// topics lists those that a listener could be reading.
func (r *reporter) topics(p progress.TailerReport) (topics []string) {
	if !templated(r.cfg.Output.Topic) {
		return []string{r.cfg.Output.Topic}
	}
	for name := range p.Snapshots {
		database, table, _ := strings.Cut(name, ".")
		topics = append(topics, maxwell.ExpandTopic(r.cfg.Output.Topic, database, table, maxwell.Insert))
	}
	return topics
}

func (r *reporter) stop() {
	r.cancel(nil)
	<-r.done
}

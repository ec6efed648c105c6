package listener

import (
	"context"
	"errors"
	"slices"
	"time"

	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// lookEvery is how often the topics themselves are looked at.
	lookEvery = time.Second
	// patience is how long one report is waited on before a newer one takes its place.
	patience = 5 * time.Second
)

var errRecreated = errors.New("the currency topic was deleted, so its rates are being sent again")

// relay turns a tailer's progress into the listener's. It waits until the
// group has committed the offsets that a report names, and then names the end of
// the currency topic. It asks Kafka for both, so any member of the group can do it.
type relay struct {
	*Service
	positions *kafka.Consumer
	topicID   string
	lookedAt  time.Time
	// latest is the newest report of the tailer that we follow. fresh is set until it is passed on.
	latest *progress.TailerReport
	fresh  bool
}

// reportProgress returns only when the loop must start again, or stop.
func (s *Service) reportProgress(ctx context.Context) error {
	r := &relay{Service: s}
	err := retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		for s.loop.Ready() != nil {
			if !retry.Sleep(ctx, 20*time.Millisecond) {
				return nil
			}
		}
		if err := r.run(ctx); !errors.Is(err, errRecreated) {
			return err
		}
		return nil
	})
	if err == nil && ctx.Err() == nil {
		return errRecreated
	}
	return err
}

func (r *relay) run(ctx context.Context) (err error) {
	if _, err := r.client.EnsureTopic(ctx, topics.PositionsSpec(r.cfg.PositionTopic)); err != nil {
		return err
	}
	// Reports are sent outside transactions, so a dead tailer's open one need not hold them up.
	if r.positions, err = kafka.NewUncommittedConsumer(r.cfg.Kafka, r.cfg.PositionTopic, kafka.FromStart(1)); err != nil {
		return err
	}
	defer r.positions.Close()
	for ctx.Err() == nil {
		if time.Since(r.lookedAt) > lookEvery {
			if err := r.look(ctx); err != nil {
				return err
			}
		}
		if err := r.read(); err != nil {
			return err
		}
		// While a snapshot runs its rows are held back, so the topic stays as stale as it was.
		if !r.fresh || r.latest.Snapshots[r.table.String()] == progress.SnapshotRunning {
			continue
		}
		r.fresh = false
		if err := r.pass(ctx, r.latest.Report, r.latest.Snapshots[r.table.String()], r.latest.Offsets[r.cfg.ChangeTopic]); err != nil {
			r.fresh = true
			return err
		}
	}
	return nil
}

// look checks the currency topic, and reports for a feed that has no tailer of ours.
func (r *relay) look(ctx context.Context) error {
	info, err := r.client.Describe(ctx, r.cfg.CurrencyTopic)
	if errors.Is(err, kafka.ErrNoTopic) || err == nil && r.topicID != "" && info.ID != r.topicID {
		return errRecreated
	}
	if err != nil {
		return err
	}
	if r.topicID, r.lookedAt = info.ID, time.Now(); r.latest != nil {
		return nil
	}
	// Our tailer reports before its first message. So messages with no report are Maxwell's.
	messages, err := r.client.AllEndOffsets(ctx, r.cfg.ChangeTopic)
	if err != nil {
		return err
	}
	reports, err := r.client.EndOffsets(ctx, r.cfg.PositionTopic, 1)
	if err != nil {
		return err
	}
	if err := r.positions.ReadTo(ctx, reports, r.take); err != nil || r.latest != nil {
		return err
	}
	if !slices.ContainsFunc(messages, func(end int64) bool { return end > 0 }) {
		return nil
	}
	return r.pass(ctx, progress.Report{Version: progress.Version}, progress.NoSnapshot, messages)
}

// read waits a moment for a report, and takes all that have come.
func (r *relay) read() error {
	for wait := kafka.PollInterval; ; wait = 0 {
		record, ok, err := r.positions.Poll(wait)
		if ok {
			err = r.take(record)
		}
		if !ok || err != nil {
			return err
		}
	}
}

func (r *relay) take(record kafka.Record) error {
	p, err := progress.NextReport(record, r.cfg.ChangeTopic, r.table, r.latest)
	if p != nil {
		r.latest, r.fresh = p, true
	}
	return err
}

// pass reports p once the group has committed the given offsets.
func (r *relay) pass(ctx context.Context, p progress.Report, snapshot progress.SnapshotState, offsets []int64) error {
	began := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, kafka.PollInterval) {
		committed, err := r.client.CommittedOffsets(ctx, r.group, r.cfg.ChangeTopic, len(offsets))
		if err != nil {
			return err
		}
		if kafka.Reached(committed, offsets) {
			break
		}
		// Offsets that are long in coming may never come, as on a topic that was created again.
		if time.Since(began) > patience || !retry.Sleep(ctx, pause) {
			r.fresh = r.latest != nil
			return nil
		}
	}
	ends, err := r.client.EndOffsets(ctx, r.cfg.CurrencyTopic, 1)
	if err != nil {
		return err
	}
	report := progress.ListenerReport{Report: p, Snapshot: snapshot, TopicID: r.topicID, Offset: ends[0]}
	if err := r.client.Send(ctx, kafka.Record{Topic: topics.ProgressOf(r.cfg.CurrencyTopic), Key: []byte(progress.ListenerKey), Value: mustJSON(report)}); err != nil {
		return err
	}
	if p.Time != 0 {
		r.currentAt.Store(p.Time)
	}
	return nil
}

package cache

import (
	"context"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
)

// Progress says how current a view of a mirror's topic is.
type Progress struct {
	// The view has every change before Position, and every change that was committed before Time.
	// ClientID identifies the tailer. All three are zero if Maxwell feeds the mirror.
	Position binlog.Point
	Time     time.Time
	ClientID string
	// Incomplete says why rows may be missing. It is empty if none are.
	Incomplete string
}

// reports follows a mirror's progress topic.
type reports struct {
	progress.MirrorTracker
	subscription *kafka.Subscription
	position     int64
	// copy is the latest announcement of the table's packed copy, or nil.
	copy []byte
}

// openReports reads the progress topic to its end. The last few records are enough, unless the mirror does not repeat its reports.
func (t *topic) openReports(ctx context.Context, topicID string) (*reports, error) {
	name := topics.ProgressOf(t.name)
	starts, err := t.client.StartOffsets(ctx, name, 1)
	if err != nil {
		return nil, err
	}
	ends, err := t.client.EndOffsets(ctx, name, 1)
	if err != nil {
		return nil, err
	}
	if tail := ends[0] - progress.MirrorTail; tail > starts[0] {
		r, err := t.readReports(ctx, topicID, tail, ends[0])
		if err != nil || r.HasBothReports() {
			return r, err
		}
		r.subscription.Close()
	}
	return t.readReports(ctx, topicID, starts[0], ends[0])
}

// readReports subscribes to the progress topic at the offset from, and reads it up to end.
func (t *topic) readReports(ctx context.Context, topicID string, from, end int64) (*reports, error) {
	subscription, err := t.subscriber.Subscribe(topics.ProgressOf(t.name), map[int32]int64{0: from})
	if err != nil {
		return nil, err
	}
	r := &reports{MirrorTracker: progress.MirrorTracker{TopicID: topicID}, subscription: subscription, position: from}
	for err == nil && r.position < end {
		select {
		case batch, ok := <-subscription.Batches():
			err = r.take(batch, ok)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		subscription.Close()
		return nil, err
	}
	return r, nil
}

// batches returns the subscription's channel. For a nil r, it returns a channel that never delivers.
func (r *reports) batches() <-chan []kafka.Event {
	if r == nil {
		return nil
	}
	return r.subscription.Batches()
}

// take handles the result of a receive from batches.
func (r *reports) take(batch []kafka.Event, ok bool) error {
	if !ok {
		return r.subscription.Err()
	}
	defer r.subscription.Recycle(batch)
	for i := range batch {
		event := &batch[i]
		r.position = event.Position()
		if string(event.Key) == rowlog.CopyKey {
			r.copy = event.Value
		}
		if err := r.Observe(event.Key, event.Value); err != nil {
			return err
		}
	}
	return nil
}

func (r *reports) progress() Progress {
	reached := r.Reached()
	p := Progress{Position: reached.Position, ClientID: reached.ClientID, Incomplete: r.Incomplete()}
	if reached.Time != 0 {
		p.Time = time.UnixMilli(reached.Time)
	}
	return p
}

package progress

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/topicname"
)

// FormatDebezium is the [TailerReport.Format] of a tailer whose messages Heaviside's own consumers cannot read.
const FormatDebezium = "debezium"

// otherTailerWait is how long a consumer that finds only tailers with Debezium's format waits for another one, which may be starting.
const otherTailerWait = 10 * time.Second

func (t *tailerRecords) sendsDebezium() bool {
	return t.report != nil && t.report.Format == FormatDebezium
}

// CheckFormat returns a permanent error if the messages that a consumer waits for would come from a tailer with Debezium's format.
// changeTopic is the topic that the consumer reads, or its template.
func (w *Watcher) CheckFormat(ctx context.Context, changeTopic string) error {
	var suspects, others []*tailerRecords
	for _, clientID := range slices.Sorted(maps.Keys(w.tailers)) {
		if tailer := w.tailers[clientID]; tailer.sendsDebezium() {
			suspects = append(suspects, tailer)
		} else {
			others = append(others, tailer)
		}
	}
	if len(suspects) == 0 || slices.ContainsFunc(others, func(other *tailerRecords) bool { return w.writesTo(other, changeTopic) }) {
		return nil
	}
	for _, tailer := range suspects {
		if w.writesTo(tailer, changeTopic) {
			return formatError(tailer, "that writes topic "+changeTopic)
		}
	}
	if len(others) > 0 || w.hasChanges || time.Since(w.openedAt) < otherTailerWait {
		return nil
	}
	// Maxwell itself sends no reports, so only its messages show that it runs.
	var err error
	w.hasChanges, err = w.hasRecords(ctx, changeTopic)
	if w.hasChanges || err != nil {
		return err
	}
	return formatError(suspects[0], "on "+w.PositionTopic)
}

func formatError(tailer *tailerRecords, which string) error {
	return retry.Stopf("the only tailer %s, %q, sends Debezium's messages, and this service reads only Maxwell's: %s",
		which, tailer.report.ClientID, changes.FormatAdvice)
}

// writesTo reports whether a tailer has that topic or template, or sends a followed table to the table's topic.
func (w *Watcher) writesTo(tailer *tailerRecords, changeTopic string) bool {
	if tailer.report == nil {
		return false
	}
	for _, feed := range w.feeds {
		probe := *feed // viewOf changes a feed, which its consumer would take for news
		if _, writesTopic := probe.viewOf(tailer); writesTopic {
			return true
		}
	}
	return tailer.report.Topic == changeTopic
}

// hasRecords reports whether anything has been written to the change topic or, for a template, to a followed table's topic.
func (w *Watcher) hasRecords(ctx context.Context, changeTopic string) (bool, error) {
	names := map[string]bool{}
	for _, feed := range w.feeds {
		names[feed.topic] = true
	}
	if !topicname.IsTemplate(changeTopic) {
		names[changeTopic] = true
	}
	for topic := range names {
		ends, err := w.client.AllEndOffsets(ctx, topic)
		if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
			return false, err
		}
		if slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }) {
			return true, nil
		}
	}
	return false, nil
}

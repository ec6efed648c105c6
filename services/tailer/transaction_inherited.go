package tailer

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
	"heaviside/services/tailer/internal/takeover"
)

// This file serves the transactions that a Debezium connector has sent in part. See [session.inheritProgress].

const (
	// xaKeyPrefix and an XA id make a key of [checkpoint.Partial]. A connector sends such a transaction's rows when it is
	// prepared. A tailer sends them when it commits, under an id that is not known until then.
	xaKeyPrefix = "xa "
	// allSentKey is the key of a [rowsByTable] that says that nothing of the transaction is left to send.
	allSentKey = "/all"
	// splitKeyPrefix and a table's key make the key of a [rowsByTable] that numbers the row at which the connector has stopped.
	splitKeyPrefix = "/split "
)

// inheritXA files what a connector has sent of an XA transaction under the id of the transaction that ends it.
func (t *transactionSender) inheritXA(tx *binlog.Tx) {
	key := xaKeyPrefix + tx.FinishedXA()
	if done, ok := t.checkpoint.Partial[key]; ok {
		delete(t.checkpoint.Partial, key)
		t.checkpoint.Partial[tx.ID()] = done
	}
}

// isSplitRow reports whether the table's latest row is the one at which a connector has stopped.
func (t *transactionSender) isSplitRow(count *tableCount) bool {
	done := t.current.doneEarlier
	return len(done) > 0 && count.read == done[count.key]+1 && count.read == done[splitKeyPrefix+count.key]
}

// finishSplitRow sends those of a row's messages that the connector has not.
func (t *transactionSender) finishSplitRow(ctx context.Context, plan *tablePlan, mark marks.Mark) error {
	messages, err := t.rows.collect(ctx, plan, &t.change)
	if err != nil {
		return err
	}
	if err := t.batch.CommitBeforeWait(ctx); err != nil {
		return err
	}
	unsent, err := takeover.Unsent(ctx, t.cfg.Kafka, messages)
	if err != nil || len(unsent) == 0 {
		return err
	}
	t.cfg.Log.Info("the connector's last row has messages that are not at the end of their topic, so they are sent now",
		"table", plan.name.String(), "messages", len(unsent))
	return t.batch.Atomically(func() error {
		for i := range unsent {
			if err := t.rows.sendEncoded(ctx, &unsent[i], mark); err != nil {
				return err
			}
		}
		return nil
	})
}

// collect returns copies of a row's messages, and sends nothing.
func (r *rowSender) collect(ctx context.Context, plan *tablePlan, change *format.Change) (messages []format.Message, err error) {
	defer func(emit format.Emit) { r.emit = emit }(r.emit)
	r.emit = func(message *format.Message) error {
		kept := *message
		kept.Key, kept.Value, kept.Headers = slices.Clone(kept.Key), slices.Clone(kept.Value), slices.Clone(kept.Headers)
		for i := range kept.Headers {
			kept.Headers[i].Value = slices.Clone(kept.Headers[i].Value)
		}
		messages = append(messages, kept)
		return nil
	}
	err = r.send(ctx, plan, change, marks.Mark{})
	return messages, err
}

package tailer

import (
	"context"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/marks"
)

// This file serves a [format.TransactionEncoder].

// sendBegin sends a transaction's BEGIN marker. If an earlier session has sent it, the format is only shown it again.
func (t *transactionSender) sendBegin(ctx context.Context, tx *binlog.Tx, wasSent bool) error {
	if !t.properties.Transactions || tx.Standalone {
		return nil
	}
	t.marker = t.describeTransaction(tx)
	t.marker.Offset, t.marker.Time = tx.BeginOffset, int64(tx.BeginTime)
	encoder := t.planner.format.(format.TransactionEncoder)
	send := func() error {
		return t.rows.sendOther(ctx, func(emit format.Emit) error { return encoder.EncodeBegin(&t.marker, emit) })
	}
	if wasSent {
		return t.rows.discarding(send)
	}
	if err := send(); err != nil {
		return err
	}
	t.current.begun = true
	return nil
}

func (t *transactionSender) sendEnd(ctx context.Context, tx *binlog.Tx) error {
	if !t.properties.Transactions || tx.Standalone || t.current.doneEarlier[allSentKey] != 0 {
		return nil
	}
	t.marker.Time = int64(tx.EndTime)
	encoder := t.planner.format.(format.TransactionEncoder)
	return t.rows.sendOther(ctx, func(emit format.Emit) error { return encoder.EncodeEnd(&t.marker, emit) })
}

// recount shows the format a row that an earlier session has sent, so that it numbers the later ones rightly.
func (t *transactionSender) recount(ctx context.Context, plan *tablePlan) error {
	if !t.properties.Transactions {
		return nil
	}
	return t.rows.discarding(func() error { return t.rows.send(ctx, plan, &t.change, marks.Mark{}) })
}
